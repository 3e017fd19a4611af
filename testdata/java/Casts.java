/** Casts numbers that are out of range, which compiled code passes to a stub on the stack. Argument: the seconds to run. */
public class Casts {
    static final double[] NUMBERS = {Double.NaN, 1.5, 1e300};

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
        return (int) NUMBERS[i % 3] + (long) NUMBERS[(i + 1) % 3] + (int) (float) NUMBERS[i & 1];
    }
}
