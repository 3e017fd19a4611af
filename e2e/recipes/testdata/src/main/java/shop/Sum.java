package shop;

import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Warmup;

/** Fails unless its JVM has the flag that its project gives it. */
public class Sum {
    static volatile long total;

    @Benchmark
    @Fork(value = 1, jvmArgsAppend = "-Dshop.flag=kept")
    @Warmup(iterations = 0)
    @Measurement(iterations = 1, time = 1)
    public void add() {
        if (!"kept".equals(System.getProperty("shop.flag"))) throw new IllegalStateException("the flag is lost");
        for (int i = 0; i < 50_000_000; i++) total += i;
    }
}
