/** Keeps frames on the stack that were entered through OSR, or deoptimised under their callees. */
public class Recompiled {
    static class Base {
        int value() {
            return 1;
        }
    }

    static final class Late extends Base {
        @Override
        int value() {
            return 2;
        }
    }

    static Base base = new Base();

    public static void main(String[] args) {
        long half = Work.after(Double.parseDouble(args[0]) / 2);
        long end = Work.after(Double.parseDouble(args[0]));
        for (long round = 0; Work.before(half); round++) {
            Work.sink += outer(0) + round;
        }
        outer(end);
    }

    static int outer(long end) {
        return base.value() + inlined(end) + base.value();
    }

    static int inlined(long end) {
        return callee(end);
    }

    /** Loading a subclass deoptimises the callers, which stay on the stack until the end. */
    static int callee(long end) {
        if (end != 0) {
            Work.unchecked(() -> Class.forName("Recompiled$Late"));
            Shares.spinUntil(end);
        }
        return 0;
    }
}
