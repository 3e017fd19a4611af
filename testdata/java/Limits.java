import java.io.File;
import java.io.FileInputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Computes for a moment. With the argument "greedy", it first takes every thread and descriptor that it can get. */
public class Limits {
    static final List<FileInputStream> FILES = new ArrayList<>();
    static final Runnable PARK = () -> {
        while (true) {
            LockSupport.park();
        }
    };

    public static void main(String[] args) {
        Work.add("threads", new File("/proc/self/task").list().length);
        if (args.length == 0) {
            work();
            return;
        }
        work(); // no class can be loaded later
        Behaviour.opens(FILES);
        startDaemon(() -> {
            while (true) {
                while (startDaemon(PARK) | Behaviour.opens(FILES)) {
                    continue;
                }
                LockSupport.parkNanos(1_000_000);
            }
        });
        long start = Work.cpu();
        starved();
        System.out.println("truth starved " + Long.toString(Work.cpu() - start));
    }

    static boolean startDaemon(Runnable body) {
        try {
            Thread thread = new Thread(body);
            thread.setDaemon(true);
            thread.start();
            return true;
        } catch (OutOfMemoryError e) {
            return false;
        }
    }

    static void work() {
        Work.measure("work", () -> spin(200));
        Work.report();
    }

    /** Lasts past the first checkpoint. */
    static void starved() {
        spin(1200);
    }

    static void spin(long millis) {
        for (long end = Work.cpu() + millis * 1_000_000; Work.cpu() < end; ) {
            Work.spin(1_000_000);
        }
    }
}
