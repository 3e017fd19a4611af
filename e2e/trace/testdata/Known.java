import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;

/** Has a known answer for every module. Each of THREADS threads does all of it, with collections in between. */
public final class Known {
    static final int THREADS = 3, N = 1000;
    static volatile Object sink;

    static class Cell {
        int value;
        Cell next;
        Cell(int value) { this.value = value; }
        int get() { return value; }
    }

    static final class Sub extends Cell {
        final long wide = System.nanoTime();
        Sub(int value) { super(check(value)); }
        static int check(int value) {
            if (value < 0) throw new IllegalArgumentException();
            return value;
        }
    }

    static final class Late {
        static int ready = Sub.check(1);
        static void ignore(Cell c, double d, Cell e) {}
    }

    // lazy

    static Cell[] neverUsed() {
        Cell[] all = new Cell[N];
        for (int i = 0; i < N; i++) all[i] = new Cell(i);
        return all;
    }

    static Cell[] halfUsed() {
        Cell[] all = new Cell[N];
        for (int i = 0; i < N; i++) all[i] = new Sub(i);
        return all;
    }

    static void passedToTraced() { Late.ignore(new Cell(1), 2, new Cell(3)); }
    static void passedToJDK(List<Object> list) { list.add(new Cell(1)); }
    static void inArrayToJDK() { sink = Arrays.asList(new Cell(1), new Cell(2)); }
    static void untouchedList() { sink = new ArrayList<Object>(); }
    static Object returnedToJDK() { return new Cell(1); }
    static void grid() { sink = new int[3][4]; }
    static Cell handedOver() { return new Cell(7); }

    static int lagging() {
        Cell c = new Cell(1);
        sink = new byte[10_000];
        return c.value;
    }

    // deps

    static int carried(int[] a) {
        for (int i = 1; i < N; i++) a[i] = a[i - 1] + 1;
        return a[N - 1];
    }

    static long independent(long[] a) {
        long sum = 0;
        for (int i = 0; i < N; i++) {
            a[i] = i;
            sum += a[i];
        }
        return sum;
    }

    static void accumulate(Sub sub) {
        Cell same = sub;
        for (int i = 0; i < N; i++) {
            int old = sub.value;
            if (i == N / 2) System.gc();
            same.value = old + 1;
        }
    }

    static void thrownOut(int[] a) {
        for (int round = 0; round < 10; round++) {
            try {
                for (int i = 0; ; i++) a[i] = round;
            } catch (ArrayIndexOutOfBoundsException e) {
                sink = null;
            }
        }
    }

    // values and points-to

    static double scale = 2.5;

    static double constant(Cell same) {
        double sum = 0;
        for (int i = 0; i < N; i++) sum += scale * same.value;
        return sum;
    }

    static int reach(Cell c) { return c.value; }
    static Cell left() { return new Cell(1); }
    static Cell right() { return new Sub(2); }

    // lifetime

    static int temporary() {
        int sum = 0;
        for (int i = 0; i < N; i++) sum += new Cell(i).get();
        return sum;
    }

    static int acrossIterations() {
        Cell last = null;
        int sum = 0;
        for (int i = 0; i < N; i++) {
            if (last != null) sum += last.get();
            last = new Cell(i);
        }
        return sum + last.get();
    }

    // calls

    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    static void calledBack(int i) {}
    static void afterFailure() {}
    static int hot(int i) { return i & 1; }

    static void calls() {
        fib(15);
        IntConsumer back = Known::calledBack;
        for (int i = 0; i < N; i++) {
            back.accept(i);
            try {
                new Sub(-1);
            } catch (IllegalArgumentException e) {
                afterFailure();
            }
        }
        for (int i = 0; i < 600_000; i++) hot(i);
    }

    static void work(Cell fromMain) {
        Cell[] unused = neverUsed(), half = halfUsed();
        System.gc();
        int sum = fromMain.value;
        for (int i = 0; i < N; i += 2) sum += half[i].value;
        passedToTraced();
        passedToJDK(new ArrayList<>());
        inArrayToJDK();
        untouchedList();
        java.util.Optional.empty().orElseGet(Known::returnedToJDK);
        grid();
        carried(new int[N]);
        independent(new long[N]);
        accumulate(new Sub(0));
        thrownOut(new int[5]);
        constant(new Cell(42));
        for (int i = 0; i < 10; i++) sum += reach(i < 3 ? left() : right());
        System.out.println(sum + temporary() + acrossIterations() + unused.length);
        calls();
    }

    /** What the probes must not change. */
    static void behave() {
        Cell c = new Cell(1);
        try {
            c.next.next.value = 1;
        } catch (NullPointerException e) {
            System.out.println(e.getMessage() + Arrays.toString(e.getStackTrace()));
        }
        try {
            c.next.equals(c);
        } catch (NullPointerException e) {
            System.out.println(e.getMessage());
        }
        Object[] holder = {c};
        WeakReference<Object> weak = new WeakReference<>(c);
        Late.ignore(c, 0, c);
        holder[0] = c = null;
        System.gc();
        System.out.println("collected " + (weak.get() == null) + ", fields " + Cell.class.getDeclaredFields().length);
    }

    public static void main(String[] args) throws Exception {
        lagging();
        Thread[] threads = new Thread[THREADS];
        for (int i = 0; i < THREADS; i++) {
            Cell c = handedOver();
            sink = new Sub(0).next = c;
            threads[i] = new Thread(new Worker(c), "worker");
        }
        for (Thread t : threads) t.start();
        for (Thread t : threads) t.join();
        behave();
    }

    static final class Worker implements Runnable {
        private final Cell cell;
        Worker(Cell cell) { this.cell = cell; }
        @Override public void run() { work(cell); }
    }
}
