import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** What the test programs share: ways to use CPU, and to measure and print their own truth. */
final class Work {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final Map<String, AtomicLong> TRUTH = new ConcurrentHashMap<>();
    static volatile long sink;

    private Work() {}

    /** The calling thread's CPU time, in nanoseconds. */
    static long cpu() {
        return THREADS.getCurrentThreadCpuTime();
    }

    /** Takes about a nanosecond for each step. */
    static void spin(int steps) {
        long x = sink | 1;
        for (int i = 0; i < steps; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
        }
        if (x == 0) {
            sink = x;
        }
    }

    static long after(double seconds) {
        return System.nanoTime() + (long) (seconds * 1e9);
    }

    static boolean before(long deadline) {
        return System.nanoTime() - deadline < 0;
    }

    static void add(String name, long amount) {
        TRUTH.computeIfAbsent(name, k -> new AtomicLong()).addAndGet(amount);
    }

    /** Adds the CPU time of part to a name. */
    static void measure(String name, Runnable part) {
        long start = cpu();
        part.run();
        add(name, cpu() - start);
    }

    static void report() {
        TRUTH.forEach((name, amount) -> System.out.println("truth " + name + " " + amount));
    }

    static Thread start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.start();
        return thread;
    }

    static void join(Thread... threads) {
        for (Thread thread : threads) {
            unchecked(thread::join);
        }
    }

    static void sleep(long millis) {
        unchecked(() -> Thread.sleep(millis));
    }

    interface Action {
        void run() throws Exception;
    }

    static void unchecked(Action action) {
        try {
            action.run();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
