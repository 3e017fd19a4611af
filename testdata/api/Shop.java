import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import jprof.Counter;
import jprof.Group;
import jprof.Jprof;
import jprof.Library;
import jprof.Recorder;
import jprof.Scope;

/**
 * Software-defined events and regions with known values. Arguments: the kind of thread, and "wait" to do the work only
 * once the file "go" exists.
 */
@SuppressWarnings("try")
public class Shop {
    public static void main(String[] args) throws Exception {
        Library shop = Jprof.library("shop");
        Counter orders = shop.counter("orders"), refunds = shop.counter("refunds");
        Recorder latency = shop.recorder("latency");
        shop.describe("orders", "orders taken");
        shop.recorder("unused");
        shop.group("all", Group.Kind.SUM, orders, refunds);
        shop.group("most", Group.Kind.MAX, orders, refunds, shop.gauge("queue", () -> 2.5));
        shop.counter("twice", () -> 2 * refunds.value());
        shop.gauge("broken", () -> Integer.parseInt("x"));
        Jprof.library("slow").gauge("stuck", () -> {
            Work.sleep(1_000_000);
            return 0;
        });
        if (args.length > 1) {
            orders.add(5);
            System.out.println("ready");
            while (!Files.exists(Paths.get("go"))) {
                Work.sleep(5);
            }
        }
        Runnable work = () -> {
            for (int i = 0; i < 10_000; i++) {
                orders.increment();
            }
        };
        // Threads that run side by side get cells of their own, and later ones take those over.
        for (int wave = 0; wave < 10; wave++) {
            Thread[] threads = new Thread[10];
            for (int i = 0; i < threads.length; i++) {
                threads[i] = Work.start("clerk", work);
            }
            Work.join(threads);
        }
        refunds.add(7);
        for (int i = 1000; i > 0; i--) {
            latency.record(i);
        }
        for (double value : new double[] {-1e300, -123456.7, 0, 0.001234, 1e300, Double.NaN}) {
            shop.recorder("wide").record(value);
        }
        ByteBuffer pages = Faults.map(5000);
        boolean virtual = args[0].equals("virtual");
        Thread busy = Endpoints.start(virtual, "busy", () -> {
            try (Scope scope = Jprof.region("busy")) {
                descend(3);
                Work.sleep(1);
                Faults.touch(pages);
            }
        });
        // On one carrier, all of the other thread's work happens within this region.
        Work.join(Endpoints.start(virtual, "idle", () -> {
            try (Scope scope = Jprof.region("idle")) {
                Work.join(busy);
                Work.sleep(50);
            }
        }));
    }

    static void descend(int depth) {
        try (Scope scope = Jprof.region("deep")) {
            Thread.yield();
            Endpoints.handle(1000);
            if (depth > 1) {
                descend(depth - 1);
            }
        }
    }
}
