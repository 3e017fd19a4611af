import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** The cases at the edges of tracing. The argument picks one. */
public final class Hard {
    static volatile Object sink;

    static final class Box {
        int value;
    }

    static Box used() { return new Box(); }
    static Box unused() { return new Box(); }
    static Box held() { return new Box(); }
    static void tick() {}

    static void touch() {
        used().value++;
        sink = unused();
        Thread.yield();
        tick();
    }

    /** Collections come while compiled code allocates, and survivors move again and again. */
    static void churn() {
        Box[] kept = new Box[5000];
        for (int i = 0; i < 100_000; i++) {
            int at = i % kept.length;
            if (kept[at] != null && at % 2 == 0) kept[at].value++;
            kept[at] = held();
            sink = new byte[400];
        }
    }

    static int recurse(int n) {
        synchronized (Hard.class) {
            return recurse(n + 1) + used().value;
        }
    }

    public static final class Isolated implements Runnable {
        @Override public void run() { tick(); }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
        case "churn":
            Thread other = new Thread(Hard::churn);
            other.start();
            churn();
            other.join();
            break;
        case "threads":
            for (int i = 0; i < 200; i++) {
                Thread t = new Thread(Hard::touch);
                t.start();
                t.join();
                if (i == 100) System.gc();
            }
            CountDownLatch idle = new CountDownLatch(1);
            Thread daemon = new Thread(() -> {
                touch();
                idle.countDown();
                while (true) java.util.concurrent.locks.LockSupport.park();
            });
            daemon.setDaemon(true);
            daemon.start();
            idle.await();
            URL[] path = {new File(System.getProperty("java.class.path")).toURI().toURL()};
            ((Runnable) new URLClassLoader(path, null).loadClass("Hard$Isolated").getConstructor().newInstance()).run();
            break;
        case "virtual":
            ExecutorService pool = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
            for (int i = 0; i < 20_000; i++) {
                pool.execute(Hard::touch);
                if (i == 10_000) System.gc();
            }
            pool.shutdown();
            pool.awaitTermination(1, TimeUnit.DAYS);
            break;
        case "errors":
            try {
                recurse(0);
            } catch (StackOverflowError e) {
                System.out.println("overflow");
            }
            List<Object> all = new ArrayList<>();
            try {
                while (true) all.add(new long[1000]);
            } catch (OutOfMemoryError e) {
                all = null;
                System.out.println("full");
            }
            touch();
            break;
        case "wait":
            for (int round = 1; round <= 2; round++) {
                for (int i = 0; i < 10; i++) touch();
                System.out.println("round " + round);
                System.in.read();
            }
            break;
        default:
            for (int i = 0; i < 3_000_000; i++) sink = sink;
            System.out.println("done");
        }
    }
}
