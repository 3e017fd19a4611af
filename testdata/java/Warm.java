import java.util.Arrays;
import javax.tools.ToolProvider;

/** Repeats its work for three minutes: javac with the arguments given, or with none a loop of inlined calls. */
public class Warm {
    public static void main(String[] args) {
        System.out.println("ready");
        for (long end = Work.after(180); Work.before(end); ) {
            if (args.length == 0) {
                Work.sink = loop(Work.sink | 1);
            } else if (ToolProvider.getSystemJavaCompiler().run(null, null, null, args) != 0) {
                throw new IllegalArgumentException(Arrays.toString(args));
            }
        }
    }

    /** The compiled loop has no safepoint inside either callee. */
    static long loop(long x) {
        for (int i = 0; i < 10_000; i++) {
            x = mix(shift(x));
        }
        return x;
    }

    static long shift(long x) {
        x ^= x << 13;
        return x ^ x >>> 7;
    }

    static long mix(long x) {
        x = (x ^ x >>> 29) * 0x2545F4914F6CDD1DL;
        return (x ^ x >>> 31) * 0x9E3779B97F4A7C15L;
    }
}
