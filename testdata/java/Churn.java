import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;

/**
 * Runs copies of one class, which differ only in their names, and gets rid of them at once. So a new
 * method lands where a sampled one was. The method viaA calls only methods whose names end in A, and
 * viaB only those in B. Arguments: "unload" or "redefine", and the seconds to run.
 */
public class Churn {
    /** The template. Its names are rewritten in the class file. */
    public static class Task_X implements Runnable {
        public void run() {
            for (int i = 0; i < 300; i++) {
                outer_X(i);
            }
        }

        private static void outer_X(int n) {
            long x = n;
            for (int i = 0; i < 60; i++) {
                x = inner_X(x);
            }
            Churn.sink = x;
        }

        private static long inner_X(long x) {
            for (int i = 0; i < 20; i++) {
                x = x * 31 + i;
            }
            return x;
        }
    }

    static final class Loader extends ClassLoader {
        Runnable define(byte[] code) throws ReflectiveOperationException {
            return (Runnable) defineClass(null, code, 0, code.length).getConstructor().newInstance();
        }
    }

    public static volatile long sink;
    static Instrumentation instrumentation;

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void main(String[] args) throws Exception {
        long end = Work.after(Double.parseDouble(args[1]));
        byte[] a = copy("_A");
        byte[] b = copy("_B");
        Runnable[] kept = {new Loader().define(a), new Loader().define(b)};
        Thread collector = Work.start("collector", () -> {
            for (int round = 0; Work.before(end); round++) {
                Work.sleep(10);
                if (args[0].equals("redefine")) {
                    ClassDefinition again = new ClassDefinition(kept[round % 2].getClass(), round % 2 == 0 ? a : b);
                    Work.unchecked(() -> instrumentation.redefineClasses(again));
                }
                if (args[0].equals("unload") || round % 8 == 0) {
                    System.gc();
                }
            }
        });
        boolean fresh = args[0].equals("unload");
        while (Work.before(end)) {
            if (Math.random() < 0.5) {
                viaA(fresh ? new Loader().define(a) : kept[0]);
            } else {
                viaB(fresh ? new Loader().define(b) : kept[1]);
            }
        }
        Work.join(collector);
    }

    static void viaA(Runnable task) {
        task.run();
    }

    static void viaB(Runnable task) {
        task.run();
    }

    static byte[] copy(String suffix) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream in = Churn.class.getResourceAsStream("Churn$Task_X.class")) {
            for (int b = in.read(); b >= 0; b = in.read()) {
                bytes.write(b);
            }
        }
        return bytes.toString("ISO-8859-1").replace("_X", suffix).getBytes(StandardCharsets.ISO_8859_1);
    }
}
