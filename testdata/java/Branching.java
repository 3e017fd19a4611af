import java.util.concurrent.ThreadLocalRandom;

/** Is hardly ever on the same stack twice. Argument: the seconds to run. */
public class Branching {
    public static void main(String[] args) {
        long end = Work.after(Double.parseDouble(args[0]));
        Work.measure("branching", () -> {
            while (Work.before(end)) {
                branch(ThreadLocalRandom.current().nextLong(), 60);
            }
        });
        Work.report();
    }

    static int branch(long path, int depth) {
        if (depth == 0) {
            Work.spin(2000);
            return 0;
        }
        if ((path & 1) == 0) {
            return branch(path >>> 1, depth - 1) + 1;
        }
        return branch(path >>> 1, depth - 1) - 1;
    }
}
