import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/**
 * Reads the clock in a loop, under a number of frames, and prints each gap of over a microsecond, the
 * longest first. Arguments: the frames, the idle threads beside it, and the seconds to measure.
 */
public class Pause {
    static final long[] GAPS = new long[1 << 20];
    static int count;

    public static void main(String[] args) {
        int depth = Integer.parseInt(args[0]);
        idle(Integer.parseInt(args[1]));
        for (int i = 0; i < 20_000; i++) {
            descend(20, 0);
        }
        for (int i = 0; i < 50; i++) {
            descend(depth, 10_000_000);
        }
        measured(depth, (long) (Double.parseDouble(args[2]) * 1e9));
        Arrays.sort(GAPS, 0, count);
        StringBuilder text = new StringBuilder();
        for (int i = count - 1; i >= 0; i--) {
            text.append(GAPS[i]).append('\n');
        }
        System.out.print(text);
    }

    static void idle(int threads) {
        for (int i = 0; i < threads; i++) {
            Thread thread = new Thread(() -> {
                while (true) {
                    LockSupport.park();
                }
            }, "idle-" + i);
            thread.setDaemon(true);
            thread.start();
        }
    }

    static void measured(int depth, long nanos) {
        descend(depth, nanos);
    }

    static int descend(int depth, long nanos) {
        return depth <= 4 ? watch(nanos) : descend(depth - 1, nanos) + 1;
    }

    static int watch(long nanos) {
        int n = 0;
        for (long last = System.nanoTime(), end = last + nanos; last < end;) {
            long now = System.nanoTime();
            // No branch, so that the first gap does not deoptimise the loop.
            GAPS[n & (GAPS.length - 1)] = now - last;
            n += (int) ((1000 - (now - last)) >>> 63);
            last = now;
        }
        return count = Math.min(n, GAPS.length);
    }
}
