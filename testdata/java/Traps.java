/**
 * Deoptimises a frame at every call, under -XX:-OmitStackTraceInFastThrow. The new frames of one side
 * land on what the other side's left behind. Argument: the seconds to run.
 */
public class Traps {
    public static void main(String[] args) {
        long end = Work.after(Double.parseDouble(args[0]));
        while (Work.before(end)) {
            viaInterpretedA();
            viaInterpretedB();
        }
    }

    static void viaInterpretedA() {
        Work.sink += outerA(null);
    }

    static int outerA(int[] none) {
        return innerA(none) + 1;
    }

    static int innerA(int[] none) {
        try {
            return none.length;
        } catch (NullPointerException e) {
            return 0;
        }
    }

    static void viaInterpretedB() {
        Work.sink += outerB(null);
    }

    static int outerB(int[] none) {
        return innerB(none) + 2;
    }

    static int innerB(int[] none) {
        try {
            return none.length;
        } catch (NullPointerException e) {
            return 1;
        }
    }
}
