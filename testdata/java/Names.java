import java.util.function.IntSupplier;

/** Computes under names that are hard to keep: of lambdas, beyond 16 bits, and changing. */
public class Names {
    static final String ODD = "odd \uD83D\uDE00;\n\u0000\u00e9";

    public static void main(String[] args) {
        // Another number of earlier lambdas gives the later ones other serial numbers.
        if (args.length > 0) {
            IntSupplier earlier = () -> 1;
            Work.sink = earlier.getAsInt();
        }
        Work.join(Work.start(ODD, () -> new Inner().\uD835\uDC9Cb(new long[0], "")));
        Work.join(Work.start("before", () -> {
            spin();
            Thread.currentThread().setName("renamed at length, caf\u00e9");
            spin();
        }));
    }

    /** Before JDK 10, only a loop over a long has a safepoint. */
    static void spin() {
        for (long i = 0; i < 1000; i++) {
            Work.spin(100_000);
        }
    }

    static class Inner {
        void \uD835\uDC9Cb(long[] numbers, String text) {
            spin(); // the test looks for this line
        }
    }
}
