import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Allocates known amounts. Argument: "sizes" for equal bytes in objects of three sizes, or "leak". */
public class Allocations {
    static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final List<byte[]> KEPT = new ArrayList<>();
    static Object sink;

    static final class Point {
        final long x;

        Point(long x) {
            this.x = x;
        }
    }

    public static void main(String[] args) {
        if (args[0].equals("sizes")) {
            for (int round = 0; round < Integer.parseInt(args[1]); round++) {
                measure("small", Allocations::small);
                measure("medium", Allocations::medium);
                measure("large", Allocations::large);
                measure("removable", Allocations::removable);
            }
        } else {
            for (int mebibyte = 0; mebibyte < 100; mebibyte++) {
                leak();
                churn();
                Work.sleep(5);
            }
        }
        Work.report();
    }

    @SuppressWarnings("deprecation") // getId is the only way on JDK 8
    static void measure(String name, Runnable part) {
        long id = Thread.currentThread().getId();
        long before = THREADS.getThreadAllocatedBytes(id);
        part.run();
        Work.add(name, THREADS.getThreadAllocatedBytes(id) - before);
    }

    static void small() {
        for (int i = 0; i < 1 << 17; i++) {
            sink = new int[12];
        }
    }

    static void medium() {
        for (int i = 0; i < 32; i++) {
            sink = new long[1 << 15];
        }
    }

    static void large() {
        for (int i = 0; i < 2; i++) {
            sink = new byte[4 << 20];
        }
    }

    /** C2 removes these objects. */
    static void removable() {
        long sum = 0;
        for (int i = 0; i < 1 << 18; i++) {
            sum += new Point(i).x;
        }
        Work.sink = sum;
    }

    static void leak() {
        for (int i = 0; i < 1024; i++) {
            KEPT.add(new byte[1024 - 16]);
        }
    }

    static void churn() {
        for (int i = 0; i < 30 * 1024; i++) {
            sink = new byte[1024 - 16];
        }
    }
}
