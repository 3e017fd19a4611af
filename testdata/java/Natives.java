import java.io.File;
import java.io.FileInputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;
import java.util.concurrent.ThreadLocalRandom;

/** Calls testdata/native/natives.c. Arguments: the library, what to do, and the seconds to run. */
public class Natives {
    /** Computes in C, then calls back. */
    static native void compute(int steps);

    /** Makes one blocking call of a kind that SA_RESTART does not repeat. Returns what went wrong, or null. */
    static native String block(int kind);

    /** Computes on a thread that the JVM does not know. Returns its CPU time. */
    static native long computeApart(int millis);

    static native void blockTraps();

    /** Starts a thread that loads and unloads a library without end. */
    static native void keepLoading();

    static void callback(int steps) {
        Work.spin(steps);
    }

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        long end = Work.after(Double.parseDouble(args[2]));
        switch (args[1]) {
            case "deleted":
                new File(args[0]).delete();
                computeUntil(end);
                break;
            case "compute":
                computeUntil(end);
                break;
            case "masked":
                blockTraps();
                Behaviour.faults(end);
                break;
            case "loading":
                keepLoading();
                Service.main(new String[] {"first"});
                break;
            case "apart":
                Work.add("apart", computeApart((int) (Double.parseDouble(args[2]) * 1000)));
                break;
            default:
                blockUntil(end);
        }
        Work.report();
    }

    static void computeUntil(long end) {
        while (Work.before(end)) {
            compute(1_000_000);
        }
    }

    static void blockUntil(long end) throws Exception {
        ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 20);
        Work.add("faults", 0);
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                Selector selector = Selector.open();
                FileInputStream zeros = new FileInputStream("/dev/zero")) {
            server.setSoTimeout(2);
            for (int round = 0; Work.before(end); round++) {
                Work.spin(ThreadLocalRandom.current().nextInt(200_000));
                long start = System.nanoTime();
                String fault = null;
                if (round % 16 == 0) {
                    try {
                        server.accept().close();
                    } catch (SocketTimeoutException e) {
                        fault = System.nanoTime() - start < 1_000_000 ? "accept timed out early" : null;
                    }
                } else if (round % 16 == 1) {
                    selector.select(2);
                    fault = System.nanoTime() - start < 1_000_000 ? "select timed out early" : null;
                } else if (round % 2 == 0) {
                    fault = zeros.getChannel().read(buffer.duplicate()) != buffer.capacity() ? "short read" : null;
                } else {
                    fault = block(round / 2);
                }
                Work.add("calls", 1);
                if (fault != null) {
                    System.out.println(fault);
                    Work.add("faults", 1);
                }
            }
        }
    }
}
