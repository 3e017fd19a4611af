/** Computes under a number of frames. Arguments: that number, and the seconds to run. */
public class Deep {
    public static void main(String[] args) {
        long end = Work.after(Double.parseDouble(args[1]));
        Thread thread = new Thread(null, () -> root(Integer.parseInt(args[0]), end), "deep", 256 << 20);
        thread.start();
        Work.join(thread);
    }

    static void root(int depth, long end) {
        while (Work.before(end)) {
            descend(depth);
        }
    }

    static int descend(int depth) {
        if (depth == 1) {
            leaf();
            return 1;
        }
        return descend(depth - 1) + 1;
    }

    static void leaf() {
        Work.spin(20_000_000);
    }
}
