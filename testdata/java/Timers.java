import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;

/** Does what makes CPU timers hard. Arguments: the library of testdata/native/timers.c, what to do, and the seconds to run. */
public class Timers {
    /** Computes on a new thread that the JVM does not know. Returns its CPU time. */
    static native long inNewThread(long nanoseconds);

    /** Installs a handler, which ends the process if it is fatal. */
    static native void takeSignal(int number, boolean fatal);

    /** Sleeps or reads, and reports whether the call failed or returned short. */
    static native boolean isDisturbed(boolean sleep);

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        long end = Work.after(Double.parseDouble(args[2]));
        switch (args[1]) {
            case "threads":
                threads(end);
                break;
            case "calls":
                calls(end);
                break;
            case "fatal":
            case "taken":
                takeSignal(Integer.parseInt(args[3]), args[1].equals("fatal"));
                Work.measure("first", () -> Shares.first(() -> Shares.spinUntil(end)));
                break;
            case "idle":
                for (int i = 0; i < 200; i++) {
                    Thread thread = new Thread(() -> Work.sleep(Long.MAX_VALUE));
                    thread.setDaemon(true);
                    thread.start();
                }
                System.out.println("ready");
                Work.sleep((end - System.nanoTime()) / 1_000_000);
                break;
            default:
                throw new IllegalArgumentException(args[1]);
        }
        Work.report();
    }

    /** Native threads of a millisecond come and go, and workers compute in bursts, rest and end. */
    static void threads(long end) {
        Thread[] workers = new Thread[3];
        for (int i = 0; i < workers.length; i++) {
            String name = "worker-" + i;
            workers[i] = Work.start(name, () -> {
                while (Work.before(end)) {
                    Shares.spin(1_000_000);
                    LockSupport.parkNanos(ThreadLocalRandom.current().nextInt(20_000_000));
                }
                Work.add(name, Work.cpu());
            });
        }
        while (Work.before(end)) {
            Work.add("brief", inNewThread(1_000_000));
        }
        Work.join(workers);
    }

    static void calls(long end) {
        for (int call = 0; Work.before(end); call++) {
            Work.add("calls", 1);
            Work.add("disturbed", isDisturbed(call % 20 == 0) ? 1 : 0);
        }
    }
}
