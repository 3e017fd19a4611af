/** Computes under 40 to 60 frames. It allocates nothing, so its runs differ very little. */
final class Recursion extends Program {
    @Override
    void round() {
        for (int i = 0; i < 2000; i++) {
            descend(40 + i % 21);
        }
    }

    private static void descend(int depth) {
        if (depth == 0) {
            Work.spin(25_000);
        } else {
            descend(depth - 1);
        }
    }
}
