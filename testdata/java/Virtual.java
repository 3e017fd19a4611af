import java.lang.reflect.Method;

/**
 * Virtual threads that recurse, park and then compute, so that their callers are frozen on the heap.
 * Arguments: the depth, the seconds to run, and "gc" to collect all the while.
 */
public class Virtual {
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        int depth = Integer.parseInt(args[0]);
        long end = Work.after(Double.parseDouble(args[1]));
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = start("request-" + i, () -> {
                while (Work.before(end)) {
                    caller(depth);
                }
            });
        }
        while (args.length > 2 && Work.before(end)) {
            System.gc();
            Work.sleep(100);
        }
        Work.join(threads);
    }

    /** Reflection lets this file compile on every JDK. */
    static Thread start(String name, Runnable body) throws ReflectiveOperationException {
        Class<?> type = Class.forName("java.lang.Thread$Builder");
        Method start = type.getMethod("start", Runnable.class);
        Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
        return (Thread) start.invoke(type.getMethod("name", String.class).invoke(builder, name), body);
    }

    static void caller(int depth) {
        descend(depth);
    }

    static int descend(int depth) {
        if (depth % 50 == 0) {
            Thread.yield();
        }
        if (depth > 1) {
            return descend(depth - 1) + 1;
        }
        Work.sleep(1);
        compute();
        return 1;
    }

    static void compute() {
        for (int i = 0; i < 100; i++) {
            garbage = new byte[1024];
            Work.spin(20_000);
        }
    }
}
