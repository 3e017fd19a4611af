import java.io.FileInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.Pipe;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/**
 * Splits its CPU time between the methods first and second, in a way that misleads other profilers,
 * and prints the true split. Arguments: the way, and the seconds to run.
 */
public class Shares {
    public static void main(String[] args) throws Exception {
        double seconds = Double.parseDouble(args[1]);
        long end = Work.after(seconds);
        switch (args[0]) {
            case "split":
                alternate(end, () -> spin(3_000_000), () -> spin(7_000_000));
                break;
            case "crowd":
                crowd(end);
                break;
            case "chatty":
                chatty(end);
                break;
            case "queue":
                queue(end);
                break;
            case "seldom":
                seldom(seconds);
                break;
            case "short":
                alternate(end, null, () -> spin(3_000_000));
                break;
            case "periodic":
                periodic(end, Long.parseLong(args[2]) * 1000);
                break;
            case "fixed":
                Work.join(Work.start("job", () -> fixedRate(end, Long.parseLong(args[2]) * 1000)));
                break;
            case "bursts":
                bursts(end);
                break;
            case "kernel":
                try (FileInputStream in = new FileInputStream("/dev/zero")) {
                    ByteBuffer buffer = ByteBuffer.allocateDirect(32 << 20);
                    alternate(end, () -> read(in.getChannel(), buffer), () -> spin(7_000_000));
                }
                break;
            case "exceptions":
                alternate(end, () -> throwMany(2_000), () -> spin(7_000_000));
                break;
            case "intrinsics":
                alternate(end, Shares::intrinsics, () -> spin(7_000_000));
                break;
            case "clock":
                alternate(end, () -> until(Work.after(0.003)), () -> spin(7_000_000));
                break;
            default:
                throw new IllegalArgumentException(args[0]);
        }
        Work.add("main", Work.cpu());
        Work.report();
    }

    static void first(Runnable work) {
        work.run();
    }

    static void second(Runnable work) {
        work.run();
    }

    /** With no first part, that share is done in threads that live a millisecond. */
    static void alternate(long end, Runnable one, Runnable other) {
        while (Work.before(end)) {
            if (one != null) {
                Work.measure("first", () -> first(one));
            } else {
                Work.join(Work.start("short", () -> Work.measure("first", () -> first(() -> spin(1_000_000)))));
            }
            Work.measure("second", () -> second(other));
        }
    }

    /** More threads than cores, of which a quarter do only the first part. */
    static void crowd(long end) {
        Thread[] threads = new Thread[4 * Runtime.getRuntime().availableProcessors()];
        for (int i = 0; i < threads.length; i++) {
            Runnable work = () -> {
                while (Work.before(end)) {
                    spin(100_000);
                }
            };
            Runnable one = () -> Work.measure("first", () -> first(work));
            Runnable other = () -> Work.measure("second", () -> second(work));
            threads[i] = Work.start("crowd-" + i, i % 4 == 0 ? one : other);
        }
        Work.join(threads);
    }

    /** Each of 3,000 threads wakes every few seconds, for a third of a millisecond of the first part. */
    static void seldom(double seconds) {
        spinUntil(Work.after(0.1)); // the compilers would not get a core later
        CompletableFuture<Long> end = new CompletableFuture<>();
        Runnable work = () -> {
            while (sleepsUntilBefore(end.join())) {
                spin(300_000);
            }
        };
        Thread[] threads = new Thread[3000];
        Arrays.setAll(threads, i -> Work.start("seldom-" + i, () -> Work.measure("first", () -> first(work))));
        end.complete(Work.after(seconds));
        while (Work.before(end.join())) {
            Work.measure("second", () -> second(() -> spin(3_000_000)));
            Work.sleep(7);
        }
        Work.join(threads);
    }

    static boolean sleepsUntilBefore(long end) {
        int pause = ThreadLocalRandom.current().nextInt(6000);
        boolean hasTime = Work.before(end - pause * 1_000_000L);
        if (hasTime) {
            Work.sleep(pause);
        }
        return hasTime;
    }

    /** Threads compute briefly, and spend most of their time waiting for a monitor whose holder sleeps. */
    static void queue(long end) {
        Thread[] threads = new Thread[4];
        Arrays.setAll(threads, i -> Work.start("queue-" + i, () -> alternate(end, Shares::sleepInTurn, () -> spin(600_000))));
        Work.join(threads);
    }

    static synchronized void sleepInTurn() {
        Work.sleep(1);
    }

    /** Two threads take turns of a tenth of a millisecond or so, and wake each other through pipes. */
    static void chatty(long end) throws IOException {
        Pipe there = Pipe.open();
        Pipe back = Pipe.open();
        there.sink().write(ByteBuffer.allocate(1));
        Work.join(Work.start("server", () -> Work.measure("first", () -> first(() -> converse(end, there, 30_000, back)))),
                Work.start("client", () -> Work.measure("second", () -> second(() -> converse(end, back, 70_000, there)))));
    }

    static void converse(long end, Pipe from, int steps, Pipe to) {
        ByteBuffer token = ByteBuffer.allocateDirect(1);
        Work.unchecked(() -> {
            while (Work.before(end) && from.source().read(token.duplicate()) > 0) {
                spin(steps);
                to.sink().write(token.duplicate());
            }
            to.sink().close();
        });
    }

    /** A fifth of each period of the wall clock is the first part's. */
    static void periodic(long end, long period) {
        while (Work.before(end)) {
            long now = System.nanoTime();
            long start = now - Math.floorMod(now, period);
            Work.measure("first", () -> first(() -> spinUntil(start + period / 5)));
            Work.measure("second", () -> second(() -> spinUntil(start + period)));
        }
    }

    /** A job of a millisecond begins at an offset into every 20 ms of the wall clock. A quarter of it is the first part. */
    static void fixedRate(long end, long offset) {
        long period = 20_000_000;
        while (Work.before(end)) {
            long now = System.nanoTime();
            long start = now - Math.floorMod(now - offset, period) + period;
            while (Work.before(start)) {
                LockSupport.parkNanos(start - System.nanoTime());
            }
            Work.measure("first", () -> first(() -> spinUntil(Work.after(0.00025))));
            Work.measure("second", () -> second(() -> spinUntil(Work.after(0.00075))));
        }
    }

    /** Threads rest for a while, and then do both parts. A thread that has to give up its core does so at a system call. */
    static void bursts(long end) {
        Thread[] threads = new Thread[4];
        Arrays.setAll(threads, i -> Work.start("bursts-" + i, () -> {
            while (Work.before(end)) {
                LockSupport.parkNanos(ThreadLocalRandom.current().nextInt(8_000_000));
                Work.measure("first", () -> first(() -> Work.spin(700_000)));
                Work.measure("second", () -> second(() -> Work.spin(2_100_000)));
            }
        }));
        Work.join(threads);
    }

    static void spin(int steps) {
        Work.spin(steps / 2 + ThreadLocalRandom.current().nextInt(steps));
    }

    static void spinUntil(long deadline) {
        while (Work.before(deadline)) {
            Work.spin(200);
        }
    }

    static void until(long deadline) {
        while (Work.before(deadline)) {
            continue;
        }
    }

    static void read(FileChannel zeros, ByteBuffer buffer) {
        for (int i = 0; i < 3; i++) {
            Work.unchecked(() -> zeros.read(buffer.duplicate()));
        }
    }

    static void throwMany(int count) {
        for (int i = 0; i < count; i++) {
            try {
                fail(8);
            } catch (IllegalStateException e) {
                Work.sink = e.hashCode();
            }
        }
    }

    static void fail(int depth) {
        if (depth == 0) {
            throw new IllegalStateException();
        }
        fail(depth - 1);
    }

    private static final long[] FROM = new long[1 << 17];
    private static final long[] TO = new long[1 << 17];

    static void intrinsics() {
        double sum = 0;
        for (int i = 0; i < 40; i++) {
            System.arraycopy(FROM, 0, TO, 0, FROM.length);
            for (int j = 1; j < 1000; j++) {
                sum += Math.sin(i + j) + Math.log(j) + Math.pow(j, 1.5);
            }
        }
        Work.sink = (long) sum;
    }
}
