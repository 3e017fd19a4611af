import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import jprof.Jprof;
import jprof.Labels;
import jprof.Scope;

/** Requests that share their code, under different labels. */
@SuppressWarnings("try")
public class Endpoints {
    private static final AtomicLong REQUESTS = new AtomicLong();
    private static final ReentrantLock LOCK = new ReentrantLock();
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "split":
                split(args[1].equals("virtual"), Double.parseDouble(args[2]), args.length > 3);
                break;
            case "kinds":
                kinds(args[1].equals("virtual"));
                break;
            case "churn":
                Work.join(Virtual.start("worker", () -> {
                    try (Scope scope = Jprof.label("job", "churn")) {
                        churn();
                    }
                }));
                break;
            case "scopes":
                scopes();
                break;
            case "control":
                control();
                break;
            default:
                // A second copy of the API, with a loader of its own.
                URL[] path = {folderOf(Work.class), folderOf(Jprof.class)};
                try (URLClassLoader loader = new URLClassLoader(path, null);
                        Scope outer = Jprof.label("loader", "application")) {
                    loader.loadClass("Endpoints").getMethod("forever").invoke(null);
                }
        }
        Work.report();
    }

    static URL folderOf(Class<?> type) {
        return type.getProtectionDomain().getCodeSource().getLocation();
    }

    static Thread start(boolean virtual, String name, Runnable body) throws Exception {
        return virtual ? Virtual.start(name, body) : Work.start(name, body);
    }

    /** One endpoint has three times the other's work. Virtual threads change carriers within a request. */
    static void split(boolean virtual, double seconds, boolean collect) throws Exception {
        long end = Work.after(seconds);
        Thread[] threads = new Thread[virtual ? 1500 : 2];
        for (int i = 0; i < threads.length; i++) {
            threads[i] = start(virtual, "worker", () -> {
                do {
                    long request = REQUESTS.incrementAndGet();
                    String endpoint = request % 2 == 0 ? "/cart" : "/search";
                    try (Scope a = Jprof.label("endpoint", endpoint);
                            Scope b = Jprof.label("trace", Long.toHexString(request * 0x9e3779b97f4a7c15L))) {
                        if (virtual) {
                            Thread.yield();
                        }
                        if (request % 2 == 0) {
                            cart();
                        } else {
                            search();
                        }
                    }
                } while (Work.before(end));
            });
        }
        while (collect && Work.before(end)) {
            System.gc();
            Work.sleep(50);
        }
        Work.join(threads);
    }

    /** These two only let a test check each sample's label against its stack. */
    static void cart() {
        handle(3);
    }

    static void search() {
        handle(1);
    }

    static void handle(int parts) {
        for (int i = 0; i < parts; i++) {
            Work.spin(30_000);
        }
    }

    static void churn() {
        Object[] kept = new Object[5000];
        for (int i = 0; i < 200_000; i++) {
            Work.spin(2000);
            kept[i % kept.length] = new byte[2000];
        }
        garbage = kept;
    }

    /** Each kind of event, under one label. The last wait outlasts the JVM. */
    static void kinds(boolean virtual) throws Exception {
        LOCK.lock();
        Thread thread = start(virtual, "worker", () -> {
            try (Scope scope = Jprof.label("endpoint", "/kinds")) {
                everything();
            }
        });
        while (!LOCK.hasQueuedThreads() || thread.getState() != Thread.State.WAITING) {
            Work.sleep(1);
        }
        Work.sleep(50);
        LOCK.unlock();
        while (REQUESTS.get() == 0 || thread.getState() != Thread.State.TIMED_WAITING) {
            Work.sleep(1);
        }
        Work.sleep(300);
        System.exit(0);
    }

    static void everything() {
        LOCK.lock();
        for (int i = 0; i < 40; i++) {
            garbage = new byte[1 << 20];
            handle(100);
        }
        REQUESTS.set(1);
        Work.sleep(1_000_000);
    }

    /** Each wait has a method of its own, whose samples must have exactly the labels that the test expects. */
    static void scopes() throws Exception {
        try (Scope a = Jprof.label("endpoint", "/outer"); Scope b = Jprof.label("state", "na\u00efve \ud83d\ude00")) {
            try (Scope c = Jprof.label(new String("endpoint"), "/inner"); Scope d = Jprof.label("state", null)) {
                inner();
            }
            outer();
            Labels labels = Jprof.labels();
            Work.join(Work.start("other", a::close));
            Work.join(Work.start("carried", labels.wrap((Runnable) Endpoints::carried)));
        }
        Scope first = Jprof.label("k", "1"), second = Jprof.label("k", "2");
        first.close();
        second.close();
        first.close();
        for (int i = 0; i < 1000; i++) {
            Jprof.label("key" + i, "v").close();
        }
        none();
        try (Scope scope = Jprof.label("long", "x" + new String(new char[300]).replace("\0", "\ud83d\ude00"))) {
            cut();
        }
        // Each way of copying, at its bounds. The seventeenth key is one too many.
        for (int size : new int[] {1, 3, 4, 5, 8, 9, 12, 13, 16, 17, 53, 54, 55, 56, 57, 61, 62}) {
            Jprof.label("" + size, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789".substring(0, size));
        }
        sizes();
    }

    static void sizes() {
        burn();
    }

    static void inner() {
        burn();
    }

    static void outer() {
        burn();
    }

    static void carried() {
        burn();
    }

    static void none() {
        burn();
    }

    static void cut() {
        burn();
    }

    static void burn() {
        for (long end = Work.cpu() + 100_000_000; Work.cpu() < end; ) {
            handle(10);
        }
    }

    static void control() {
        System.out.println("present " + Jprof.isPresent() + ", stop " + Jprof.stop() + ", bad " + Jprof.start("events=cpus"));
        none();
        System.out.println("start " + Jprof.start("interval=1ms,file=whole.pb.gz") + ", again " + Jprof.start());
        inner();
        System.out.println("dump " + Jprof.dump(Paths.get("part.pb.gz")) + ", nowhere " + Jprof.dump(Paths.get("no/such")));
        outer();
        System.out.println("stop " + Jprof.stop() + ", written " + Files.exists(Paths.get("whole.pb.gz")));
        cut();
    }

    /** Its label is set once, before any agent is there. */
    public static void forever() {
        try (Scope scope = Jprof.label("job", "nightly")) {
            System.out.println("ready");
            for (long end = Work.after(120); Work.before(end); ) {
                handle(10);
            }
        }
    }
}
