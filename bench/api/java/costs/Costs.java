package costs;

import java.util.UUID;
import java.util.concurrent.TimeUnit;
import jprof.Counter;
import jprof.Jprof;
import jprof.Recorder;
import jprof.Scope;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Threads;
import org.openjdk.jmh.annotations.Warmup;

/** What each call of the API costs. A label's figure is for opening its scope and closing it. */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@State(org.openjdk.jmh.annotations.Scope.Thread)
@Fork(1)
@Warmup(iterations = 4, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@SuppressWarnings("try")
public class Costs {
    private static final Counter COUNTER = Jprof.library("bench").counter("calls");
    private static final Recorder RECORDER = Jprof.library("bench").recorder("sizes");

    private final String[] endpoints = {"/cart", "/checkout/payment", "/search", "/api/v2/orders"};
    private final String[] traces = new String[1024];
    private int turn;

    /** A program's labels soon live in the old generation, where a store costs more. */
    @Setup
    public void prepare() {
        for (int i = 0; i < traces.length; i++) {
            traces[i] = UUID.randomUUID().toString().replace("-", "");
        }
        labelTraceId();
        labelSameValue();
        System.gc();
    }

    @Benchmark
    public int labelSameValue() {
        try (Scope scope = Jprof.label("endpoint", "/cart")) {
            return turn++;
        }
    }

    @Benchmark
    public int labelEndpoints() {
        try (Scope scope = Jprof.label("endpoint", endpoints[turn & 3])) {
            return turn++;
        }
    }

    @Benchmark
    public int labelTraceId() {
        try (Scope scope = Jprof.label("trace", traces[turn & 1023])) {
            return turn++;
        }
    }

    @Benchmark
    @Fork(value = 1, jvmArgs = "-Djmh.executor=VIRTUAL")
    public int labelOnAVirtualThread() {
        return labelEndpoints();
    }

    @Benchmark
    public void increment() {
        COUNTER.increment();
    }

    @Benchmark
    @Threads(2)
    public void incrementOnTwoThreads() {
        COUNTER.increment();
    }

    @Benchmark
    public void record() {
        RECORDER.record(turn++ & 1023);
    }

    @Benchmark
    public int region() {
        try (Scope scope = Jprof.region("parse")) {
            return turn++;
        }
    }
}
