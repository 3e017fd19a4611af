import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;

/** Methods that cause known numbers of the kernel's events. The argument is "long", "parks", "threads" or "traps". */
public class Faults {
    private static final int PAGE = 4096;

    public static void main(String[] args) throws Exception {
        try (RandomAccessFile zeros = new RandomAccessFile("/dev/zero", "r")) {
            FileChannel channel = zeros.getChannel();
            if (args[0].equals("long")) {
                MappedByteBuffer first = map(25_000), second = map(50_000), third = map(25_000);
                before(first);
                Work.measure("touching", () -> touch(second));
                inKernel(channel, third);
                Work.measure("parking", () -> Work.unchecked(() -> switches(2000)));
            } else if (args[0].equals("parks")) {
                switches(2000);
            } else if (args[0].equals("threads")) {
                for (int i = 0; i < 500; i++) {
                    MappedByteBuffer pages = map(100);
                    Work.join(Work.start("short", () -> touch(pages)));
                }
            } else {
                traps();
            }
        }
        Files.deleteIfExists(Paths.get("pages"));
        Work.report();
    }

    /** A private page of a sparse file takes one fault when it is first written. */
    static MappedByteBuffer map(int pages) throws Exception {
        Path path = Paths.get("pages");
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            return file.getChannel().map(FileChannel.MapMode.PRIVATE, 0, (long) pages * PAGE);
        }
    }

    static void before(ByteBuffer pages) {
        for (int at = 0; at < pages.capacity(); at += PAGE) {
            pages.put(at, (byte) 1);
        }
    }

    static void touch(ByteBuffer pages) {
        for (int at = 0; at < pages.capacity(); at += PAGE) {
            pages.put(at, (byte) 1);
        }
    }

    /** One system call takes all of these faults. */
    static void inKernel(FileChannel zeros, ByteBuffer pages) throws Exception {
        while (pages.hasRemaining()) {
            zeros.read(pages);
        }
    }

    static void switches(int parks) throws Exception {
        long before = switchesSoFar();
        for (int i = 0; i < parks; i++) {
            LockSupport.parkNanos(20_000);
        }
        Work.add("switches", switchesSoFar() - before);
    }

    private static long switchesSoFar() throws Exception {
        long sum = 0;
        for (String line : Files.readAllLines(Paths.get("/proc/thread-self/status"))) {
            sum += line.contains("ctxt_switches") ? Long.parseLong(line.replaceAll("\\D", "")) : 0;
        }
        return sum;
    }

    /** The JVM's own traps are page faults too, and each must reach the JVM once. */
    static void traps() {
        for (int i = 0; i < 50; i++) {
            try {
                recurse();
            } catch (StackOverflowError expected) {
                Work.add("overflows", 1);
            }
        }
    }

    private static int recurse() {
        return recurse() + 1;
    }
}
