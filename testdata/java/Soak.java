import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Does all that is hard on a profiler, at once, until a file named exit appears. It fails if any part
 * stands still for a minute. Arguments: the number of platform threads, and of virtual ones.
 */
public class Soak {
    static final Map<String, AtomicLong> LAST_STEP = new ConcurrentHashMap<>();
    static final ReentrantLock LOCK = new ReentrantLock();
    static final Object[] KEPT = new Object[1 << 14];
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(3);
        });
        changeCode();
        AtomicLong serial = new AtomicLong();
        Work.start("starter", forever("starting", 5, () -> Work.start("brief-" + serial.incrementAndGet(), Soak::serve)));
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            Work.start("pool-" + i, forever("platform threads", 20_000, Soak::serve));
        }
        for (int i = Integer.parseInt(args[1]); i > 0; i--) {
            Virtual.start("request-" + i, forever("virtual threads", 60_000, Soak::serve));
        }
        System.out.println("ready");
        while (!new File("exit").exists()) {
            Work.sleep(100);
            LAST_STEP.forEach((part, at) -> {
                if (!Work.before(at.get() + 60_000_000_000L)) {
                    throw new IllegalStateException(part + " stands still");
                }
            });
        }
        System.exit(0);
    }

    /** Redefining Calls deoptimises the frames that are running it. */
    static void changeCode() throws IOException, ReflectiveOperationException {
        byte[] a = Churn.copy("_A");
        byte[] b = Churn.copy("_B");
        Runnable kept = new Churn.Loader().define(a);
        byte[] calls = Files.readAllBytes(Paths.get(System.getProperty("java.class.path").split(":")[0], "Calls.class"));
        Work.start("calls", forever("calls", 20, () -> Calls.main(new String[] {"0.01"})));
        Work.start("churn", forever("unloading", 4, () -> {
            Churn.viaA(kept);
            Churn.viaA(new Churn.Loader().define(a));
            Churn.viaB(new Churn.Loader().define(b));
        }));
        Work.start("redefiner", forever("redefinition", 3000, () ->
                instrumentation.redefineClasses(new ClassDefinition(kept.getClass(), a), new ClassDefinition(Calls.class, calls))));
        Work.start("collector", forever("collection", 10_000, System::gc));
    }

    static Runnable forever(String part, int longestPause, Work.Action step) {
        AtomicLong last = LAST_STEP.computeIfAbsent(part, k -> new AtomicLong(System.nanoTime()));
        return () -> {
            while (true) {
                Work.sleep(ThreadLocalRandom.current().nextInt(longestPause));
                Work.unchecked(step);
                last.set(System.nanoTime());
            }
        };
    }

    static void serve() {
        ThreadLocalRandom random = ThreadLocalRandom.current();
        branch(random.nextLong(), 12);
        synchronized (KEPT) {
            KEPT[random.nextInt(KEPT.length)] = new byte[random.nextInt(8192)];
        }
        LOCK.lock();
        Work.spin(2000);
        LOCK.unlock();
    }

    /** Each path is a context of its own. */
    static void branch(long path, int depth) {
        if (depth == 0) {
            Work.spin(10_000);
        } else if ((path & 1) == 0) {
            branch(path >> 1, depth - 1);
        } else {
            branch(path >>> 1, depth - 1);
        }
    }
}
