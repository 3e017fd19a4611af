import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Does what an agent could disturb, and prints the outcome. Arguments: what to do, and the seconds to run. */
public class Behaviour {
    static final Object[] MOSTLY_SET = new Object[4096];

    public static void main(String[] args) throws Exception {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
        long end = Work.after(Double.parseDouble(args[1]));
        switch (args[0]) {
            case "faults":
                faults(end);
                break;
            case "exit":
                faults(end);
                Work.join(Work.start("leaver", () -> System.exit(42)));
                break;
            case "wait":
                faults(Work.after(0.2));
                System.out.println("ready");
                faults(end);
                break;
            case "surroundings":
                System.out.println(System.getenv("GOMEMLIMIT") + " " + System.getenv("GOMAXPROCS"));
                new ProcessBuilder("sh", "-c", "ulimit -Sn; echo $GOMEMLIMIT; grep SigBlk /proc/self/status")
                        .inheritIO().start().waitFor();
                break;
            case "descriptors":
            case "greedy":
                descriptors(Double.parseDouble(args[1]), args[0].equals("greedy"));
                break;
            default:
                throw new IllegalArgumentException(args[0]);
        }
    }

    /** The JVM handles each of these with a signal. */
    static void faults(long end) {
        java.util.Arrays.fill(MOSTLY_SET, 1, MOSTLY_SET.length, "");
        int rounds = 0;
        int caught = 0;
        do {
            rounds++;
            for (int i = 0; i < 20 * MOSTLY_SET.length; i++) {
                try {
                    Work.sink += MOSTLY_SET[i % MOSTLY_SET.length].hashCode() + 1 / (i % 5000);
                } catch (NullPointerException | ArithmeticException e) {
                    caught++;
                }
            }
            try {
                recurse(0);
            } catch (StackOverflowError e) {
                caught++;
            }
            Work.spin(20_000_000);
        } while (Work.before(end));
        System.out.println("caught " + (double) caught / rounds + " a round");
    }

    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static boolean opens(List<FileInputStream> files) {
        try {
            return files.add(new FileInputStream("/dev/null"));
        } catch (IOException e) {
            return false;
        }
    }

    static void takeDescriptors(List<FileInputStream> files) {
        while (true) {
            opens(files);
        }
    }

    /** Starts many threads, and then computes with every descriptor in use. If greedy, it takes any that comes free. */
    static void descriptors(double seconds, boolean greedy) throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        CountDownLatch started = new CountDownLatch(400);
        for (int i = 0; i < 400; i++) {
            Work.start("idle-" + i, () -> {
                Work.spin(1_000_000);
                started.countDown();
                Work.unchecked(done::await);
            });
        }
        started.await();
        Work.measure("warm", () -> {}); // no class can be loaded later
        Runnable spin = () -> Shares.spinUntil(Work.after(seconds));
        Runnable starved = () -> Work.measure("starved", spin);
        Shares.spinUntil(0);
        List<FileInputStream> files = new ArrayList<>();
        while (opens(files)) {
            continue;
        }
        Work.add("descriptors", files.size());
        Work.join(Work.start("starved", starved));
        if (greedy) {
            Thread taker = new Thread(() -> takeDescriptors(files));
            taker.setDaemon(true);
            taker.start();
        }
        done.countDown();
        Work.report();
        Work.sink = files.size();
    }
}
