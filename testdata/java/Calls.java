import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Spends its time between frames: in prologues, stubs, adapters, barriers and exception dispatch.
 * A method levelN calls only methods of level N + 1, so a skipped or invented frame shows.
 */
public class Calls {
    interface Shape {
        int level3(int x);
    }

    abstract static class Base implements Shape {
        abstract int level3Virtual(int x);
    }

    static class Copies extends Base {
        final Object[] from = new Object[24];
        final Object[] to = new Object[24];

        public int level3(int x) {
            System.arraycopy(from, 0, to, 0, 8 + (x & 15));
            return level4(x);
        }

        int level3Virtual(int x) {
            from[x & 15] = new int[x & 31];
            return level4Wide(x, x, x, x, x, x, x, x, x, 1.0);
        }
    }

    static class Throws extends Base {
        static final RuntimeException FAILURE = new IllegalStateException();

        public int level3(int x) {
            return level4Throwing(x);
        }

        synchronized int level3Virtual(int x) {
            return level4(x) + (int) System.nanoTime();
        }
    }

    static class Computes extends Base {
        public int level3(int x) {
            return level4Interpreted(x) + (int) Math.sin(x);
        }

        int level3Virtual(int x) {
            try {
                return (int) HANDLES[x & 1].invokeExact(x);
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        }
    }

    static final Base[] SHAPES = {new Copies(), new Throws(), new Computes()};
    static final MethodHandle[] HANDLES = {handle("level4"), handle("level4Interpreted")};

    static MethodHandle handle(String name) {
        try {
            return MethodHandles.lookup().findStatic(Calls.class, name, MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) {
        long end = Work.after(Double.parseDouble(args[0]));
        for (int round = 0; Work.before(end); round++) {
            Work.sink += round % 8 == 0 ? level1Interpreted(round) : level1(round);
        }
    }

    static int level1(int x) {
        int sum = 0;
        for (int i = 0; i < 100; i++) {
            sum += i % 10 == 0 ? level2Interpreted(x + i) : level2(x + i);
        }
        return sum;
    }

    static int level1Interpreted(int x) {
        try {
            return level2(x) + level2Interpreted(x);
        } catch (IllegalStateException e) {
            return 0;
        }
    }

    static int level2(int x) {
        Base base = SHAPES[x % 3];
        Shape shape = SHAPES[(x + 1) % 3];
        try {
            return base.level3Virtual(x) + shape.level3(x);
        } catch (IllegalStateException e) {
            return 0;
        }
    }

    static int level2Interpreted(int x) {
        try {
            return SHAPES[x % 3].level3(x) + SHAPES[x % 3].level3Virtual(x);
        } catch (IllegalStateException e) {
            return 0;
        }
    }

    static int level4(int x) {
        return level5(x) + 1;
    }

    static int level4Wide(int a, int b, int c, int d, int e, int f, int g, int h, int i, double j) {
        return level5InterpretedWide(a, b, c, d, e, f, g, h, i, j);
    }

    static int level4Interpreted(int x) {
        return level5(x) + level5Wide(x, x, x, x, x, x, x, x, x, 2.0) + (int) Math.cos(x);
    }

    static int level4Throwing(int x) {
        return x % 16 == 0 ? level5InterpretedThrowing() : x % 16 == 1 ? level5Throwing() : x;
    }

    static int level5(int x) {
        return x * 31;
    }

    static int level5Wide(int a, int b, int c, int d, int e, int f, int g, int h, int i, double j) {
        return a + b + c + d + e + f + g + h + i + (int) j;
    }

    static int level5InterpretedWide(int a, int b, int c, int d, int e, int f, int g, int h, int i, double j) {
        return a ^ b ^ c ^ d ^ e ^ f ^ g ^ h ^ i ^ (int) j;
    }

    static int level5Throwing() {
        throw Throws.FAILURE;
    }

    static int level5InterpretedThrowing() {
        throw Throws.FAILURE;
    }
}
