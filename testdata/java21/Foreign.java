import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Has the C library's qsort call Java back. It needs JDK 22, or 21 with previews. Argument: the seconds to run. */
public class Foreign {
    static volatile long sink;

    @SuppressWarnings("restricted")
    public static void main(String[] args) throws Throwable {
        Linker linker = Linker.nativeLinker();
        MethodHandle qsort = linker.downcallHandle(linker.defaultLookup().find("qsort").orElseThrow(),
                FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG, ValueLayout.JAVA_LONG, ValueLayout.ADDRESS));
        FunctionDescriptor comparison = FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.JAVA_LONG, ValueLayout.JAVA_LONG);
        MethodHandle compare = MethodHandles.lookup().findStatic(Foreign.class, "compare", comparison.toMethodType());
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment callback = linker.upcallStub(compare, comparison, arena);
            MemorySegment numbers = arena.allocate(8000);
            while (System.nanoTime() < end) {
                sort(qsort, numbers, callback);
            }
        }
    }

    static void sort(MethodHandle qsort, MemorySegment numbers, MemorySegment callback) throws Throwable {
        qsort.invokeExact(numbers, 1000L, 8L, callback);
    }

    static int compare(long a, long b) {
        for (int i = 0; i < 20; i++) {
            sink += i;
        }
        return Long.compare(b, a);
    }
}
