/**
 * Runs compiled code that moves the stack pointer within a frame: casts of numbers that are out of
 * range, and String.indexOf. Argument: the seconds to run.
 */
public class Intrinsics {
    static final double[] NUMBERS = {Double.NaN, 1.5, 1e300};
    static String text = "a text that is long enough, with a needle near its end";
    static String word = "needle";

    public static void main(String[] args) {
        long end = Work.after(Double.parseDouble(args[0]));
        while (Work.before(end)) {
            Work.sink += level1();
        }
    }

    static long level1() {
        long sum = 0;
        for (int i = 0; i < 1000; i++) {
            sum += level2(i);
        }
        return sum;
    }

    static long level2(int i) {
        return level3(i) + 1;
    }

    static long level3(int i) {
        return (int) NUMBERS[i % 3] + (long) NUMBERS[(i + 1) % 3] + (int) (float) NUMBERS[i & 1]
                + text.indexOf("needle") + text.indexOf(word);
    }
}
