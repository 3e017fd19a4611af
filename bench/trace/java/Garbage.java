/** Makes and uses millions of objects, of which a fixed number are alive. */
public final class Garbage {
    private int value;

    private Garbage() {}

    public static void main(String[] args) {
        Garbage[] alive = new Garbage[100_000];
        for (long i = 0, n = Long.parseLong(args[0]) * 1_000_000; i < n; i++) {
            Garbage g = new Garbage();
            g.value++;
            alive[(int) (i % alive.length)] = g;
        }
    }
}
