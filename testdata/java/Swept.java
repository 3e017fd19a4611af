import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;

/**
 * Takes turns at two methods with the same instructions, and has the VM discard their compiled code after
 * each turn. So each is compiled into the place of the other. The argument is the seconds to run.
 */
public class Swept {
    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 0));
    static final MethodHandle[] TARGETS = {MethodHandles.constant(int.class, 1), MethodHandles.constant(int.class, 2)};
    static volatile long sink;

    public static void main(String[] args) {
        long end = Work.after(Double.parseDouble(args[0]));
        for (int turn = 0; Work.before(end); turn++) {
            boolean first = Math.random() < 0.5;
            for (int i = 0; i < 1000; i++) {
                sink = first ? viaA(i, i < 300 ? 1 : 8000) : viaB(i, i < 300 ? 1 : 8000);
            }
            SITE.setTarget(TARGETS[turn % 2]);
        }
    }

    static long viaA(long x, int steps) {
        return leafA(x, steps);
    }

    static long viaB(long x, int steps) {
        return leafB(x, steps);
    }

    static long leafA(long x, int steps) {
        for (int i = 0; i < steps; i++) {
            x = x * 31 + i;
        }
        return SITE.getTarget() != null ? x : 0;
    }

    static long leafB(long x, int steps) {
        for (int i = 0; i < steps; i++) {
            x = x * 31 + i;
        }
        return SITE.getTarget() != null ? x : 0;
    }
}
