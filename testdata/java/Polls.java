/** Brings a compiled loop to one safepoint after another. Argument: how many. */
public class Polls {
    static volatile boolean done;

    public static void main(String[] args) {
        for (int i = 0; i < 30_000; i++) {
            viaInterpreted(100);
        }
        Work.start("stopper", () -> {
            for (int i = Integer.parseInt(args[0]); i > 0; i--) {
                Thread.getAllStackTraces();
                Work.spin(20_000);
            }
            done = true;
        });
        viaInterpreted(Long.MAX_VALUE);
    }

    static void viaInterpreted(long rounds) {
        loop(rounds);
    }

    static void loop(long rounds) {
        while (rounds-- > 0 && !done) {
            Work.sink++;
        }
    }
}
