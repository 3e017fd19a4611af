import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Does one thing that a profiler samples, and prints its CPU time in nanoseconds. Argument: "idle" for
 * a second of a process with 2,000 parked threads; "alloc" for 64 KiB of allocations; "monitor" or
 * "lock" for one contended acquisition. The last three are under 60 frames.
 */
public class Costs {
    static final Object MONITOR = new Object();
    static final ReentrantLock LOCK = new ReentrantLock();
    static Object sink;
    static volatile int held;
    static volatile int taken;

    public static void main(String[] args) throws IOException {
        if (args[0].equals("idle")) {
            Pause.idle(2000);
            Work.sleep(3000);
            long start = process();
            Work.sleep(5000);
            System.out.println((process() - start) / 5);
        } else if (args[0].equals("alloc")) {
            System.out.println(median(2000, Costs::allocate) / 64);
        } else {
            contend(args[0].equals("monitor"));
        }
    }

    /** The JVM's own figure counts in hundredths of a second. This leaves out the thread that reads it. */
    static long process() throws IOException {
        long sum = 0;
        for (File task : new File("/proc/self/task").listFiles()) {
            sum += Long.parseLong(Files.readString(task.toPath().resolve("schedstat")).split(" ")[0]);
        }
        return sum - Work.cpu();
    }

    interface Part {
        long cost(int round);
    }

    /** The first half of the rounds warm up. */
    static long median(int rounds, Part part) {
        long[] costs = new long[rounds];
        for (int i = 0; i < rounds; i++) {
            costs[i] = descend(56, part, i + 1);
        }
        Arrays.sort(costs, rounds / 2, rounds);
        return costs[3 * rounds / 4];
    }

    static long descend(int depth, Part part, int round) {
        return depth == 0 ? part.cost(round) : descend(depth - 1, part, round);
    }

    static long allocate(int round) {
        long start = Work.cpu();
        for (int i = 0; i < 64 * 64; i++) {
            sink = new byte[1024 - 16];
        }
        return Work.cpu() - start;
    }

    static void locked(boolean monitor, Runnable body) {
        if (monitor) {
            synchronized (MONITOR) {
                body.run();
            }
        } else {
            LOCK.lock();
            body.run();
            LOCK.unlock();
        }
    }

    static void contend(boolean monitor) {
        int rounds = 6000;
        Work.start("holder", () -> {
            while (held < rounds) {
                locked(monitor, () -> {
                    held++;
                    Shares.until(Work.after(200e-6));
                });
                while (taken < held) {
                    Thread.onSpinWait();
                }
            }
        });
        System.out.println(median(rounds, round -> {
            while (held < round) {
                Thread.onSpinWait();
            }
            long start = Work.cpu();
            locked(monitor, () -> {});
            long cost = Work.cpu() - start;
            taken = round;
            return cost;
        }));
    }
}
