import java.io.File;

/**
 * Spends its time in inlined methods whose compiled code has no safepoint, until a file named "exit" appears. Argument:
 * "calls" for a compiled method that is called again and again, or "loop" for one call that never returns.
 */
public class Earlier {
    static volatile boolean done;

    public static void main(String[] args) {
        Work.start("watcher", () -> {
            Work.sleep(1000);
            System.out.println("ready");
            while (!new File("exit").exists()) {
                Work.sleep(20);
            }
            done = true;
        });
        if (args[0].equals("loop")) {
            loop();
        }
        while (!done) {
            Work.sink = request(Work.sink | 1);
        }
    }

    static void loop() {
        long x = 1;
        while (!done) {
            x = mix(x);
        }
        Work.sink = x;
    }

    static long request(long x) {
        for (int i = 0; i < 1000; i++) {
            x = mix(x);
        }
        return x;
    }

    /** Each step waits for the last, so nearly all time is here. A division would have a safepoint for its zero check. */
    static long mix(long x) {
        x = (x ^ x >>> 29) * 0x2545F4914F6CDD1DL;
        x = (x ^ x >>> 31) * 0x9E3779B97F4A7C15L;
        x = (x ^ x >>> 27) * 0x2545F4914F6CDD1DL;
        return (x ^ x >>> 33) * 0x9E3779B97F4A7C15L;
    }
}
