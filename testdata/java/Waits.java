import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** Waits in every way, and measures how long. Arguments: what to do, "platform" or "virtual", and the seconds to run. */
public class Waits {
    static final class Ledger {}

    static final Ledger MONITOR = new Ledger();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final List<Thread> THREADS = new ArrayList<>();
    static boolean virtual;
    static long end;

    public static void main(String[] args) throws Exception {
        virtual = args[1].equals("virtual");
        Work.add("warm", 0);
        end = Work.after(Double.parseDouble(args[2]));
        switch (args[0]) {
            case "states":
                states();
                break;
            case "locks":
                // The pause keeps one thread from taking the lock again and again.
                repeat(virtual ? 100 : 4, "monitor", () -> {
                    enter(2);
                    Work.sleep(1);
                });
                repeat(virtual ? 100 : 4, "lock", () -> {
                    lock(2);
                    Work.sleep(1);
                });
                break;
            case "brief":
                repeat(4, "lock", () -> lock(0));
                break;
            default:
                service();
        }
        Work.join(THREADS.toArray(new Thread[0]));
        Work.report();
        System.exit(0);
    }

    static void start(String name, Runnable body) {
        Work.unchecked(() -> THREADS.add(virtual ? Virtual.start(name, body) : Work.start(name, body)));
    }

    static void repeat(int threads, String name, Runnable part) {
        for (int i = 0; i < threads; i++) {
            start(name + "-" + i, () -> {
                while (Work.before(end)) {
                    part.run();
                }
            });
        }
    }

    static void timed(String name, Runnable part) {
        long start = System.nanoTime();
        part.run();
        Work.add(name, System.nanoTime() - start);
    }

    static int about(int millis) {
        return ThreadLocalRandom.current().nextInt(millis / 2, 3 * millis / 2 + 1);
    }

    static void states() throws Exception {
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
        InputStream in = server.accept().getInputStream();
        // The first wait for a socket loads classes and starts threads, and that is not I/O.
        start("warm", () -> Work.unchecked(in::read));
        Work.sleep(20);
        client.getOutputStream().write(0);
        Work.join(THREADS.toArray(new Thread[0]));
        // The two sleeps differ only in their callers.
        repeat(8, "sleeper", () -> {
            timed("shortSleep", Waits::shortSleep);
            timed("longSleep", Waits::longSleep);
        });
        repeat(4, "parker", () -> timed("park", Waits::park));
        repeat(1, "spinner", () -> timed("compute", Waits::compute));
        repeat(3, "monitor", () -> enter(10));
        repeat(3, "lock", () -> lock(10));
        start("reader", () -> timed("read", () -> read(in)));
        start("writer", () -> {
            Work.sleep((end - System.nanoTime()) / 1_000_000);
            Work.unchecked(client::close);
        });
        // This one is still waiting when the JVM exits.
        start("forever", () -> Work.unchecked(new CountDownLatch(1)::await));
        THREADS.remove(THREADS.size() - 1);
        start("clock", () -> timed("forever", () -> Work.sleep((end - System.nanoTime()) / 1_000_000)));
    }

    static void shortSleep() {
        Work.sleep(about(10));
    }

    static void longSleep() {
        Work.sleep(about(30));
    }

    static void park() {
        LockSupport.parkNanos(about(20) * 1_000_000L);
    }

    static void compute() {
        Work.spin(1_000_000);
    }

    static void read(InputStream in) {
        Work.unchecked(in::read);
    }

    static void hold(int millis) {
        if (millis > 0) {
            Work.sleep(millis);
        } else {
            Work.spin(10_000);
        }
    }

    static void enter(int millis) {
        long start = System.nanoTime();
        synchronized (MONITOR) {
            Work.add("enter", System.nanoTime() - start);
            hold(millis);
        }
    }

    static void lock(int millis) {
        long start = System.nanoTime();
        LOCK.lock();
        try {
            Work.add("lock", System.nanoTime() - start);
            hold(millis);
        } finally {
            LOCK.unlock();
        }
    }

    /** Eight workers are busy, mostly with one slow call, and 200 are idle. */
    static void service() {
        ExecutorService pool = Executors.newFixedThreadPool(208);
        for (int i = 0; i < 208; i++) {
            boolean busy = i < 8;
            pool.execute(() -> {
                while (busy && Work.before(end)) {
                    compute();
                    queryDatabase();
                }
            });
        }
        Work.sleep((end - System.nanoTime()) / 1_000_000);
    }

    static void queryDatabase() {
        try {
            Thread.sleep(about(30));
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}
