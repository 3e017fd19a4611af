/**
 * Four methods do 10%, 20%, 30% and 40% of a fixed amount of work. The one that is named does 10%
 * of that total on top. They take turns, so a machine that changes speed slows them all alike.
 *
 * <p>Usage: Grow ROUNDS [METHOD]
 */
public final class Grow {
    private static final int TENTH = 150_000;
    private static volatile long sink;

    private Grow() {}

    public static void main(String[] args) {
        int rounds = Integer.parseInt(args[0]);
        String grown = args.length > 1 ? args[1] : "";
        for (int round = 0; round < rounds; round++) {
            parse(grown.equals("parse") ? 2 : 1);
            check(grown.equals("check") ? 3 : 2);
            solve(grown.equals("solve") ? 4 : 3);
            write(grown.equals("write") ? 5 : 4);
        }
        System.out.println("done");
    }

    private static void parse(int tenths) {
        spin(tenths);
    }

    private static void check(int tenths) {
        spin(tenths);
    }

    private static void solve(int tenths) {
        spin(tenths);
    }

    private static void write(int tenths) {
        spin(tenths);
    }

    private static void spin(int tenths) {
        long x = sink | 1;
        for (int i = 0; i < tenths * TENTH; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        sink = x;
    }
}
