/**
 * Sends the same events to the module values in two ways, and prints the nanoseconds for each event. Without an
 * argument it only loads a field, for the probes to report. With a library, it makes a JNI call for each load.
 */
public final class Events {
    private static final int LOADS = 1000;
    private static volatile int field = 7;

    private Events() {}

    private static native void send(int site, long value);

    private static int probed() {
        int sum = 0;
        for (int i = 0; i < LOADS; i++) {
            sum += field;
        }
        return sum;
    }

    private static int called() {
        for (int i = 0; i < LOADS; i++) {
            send(1, field);
        }
        return 0;
    }

    public static void main(String[] args) {
        if (args.length > 0) {
            System.load(args[0]);
        }
        // A round is far longer than the buffers, so it runs at the pace of the slower end.
        int batches = args.length > 0 ? 5_000 : 100_000;
        double[] rounds = new double[5];
        for (int round = 0; round < rounds.length; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < batches; i++) {
                int unused = args.length > 0 ? called() : probed();
            }
            rounds[round] = (System.nanoTime() - start) / (double) batches / LOADS;
        }
        java.util.Arrays.sort(rounds);
        System.out.println(rounds[rounds.length / 2]);
    }
}
