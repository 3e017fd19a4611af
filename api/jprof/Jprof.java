package jprof;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Objects;

/**
 * Controls the profiler, labels its samples, and defines counters. Every method may be called from any thread, with or
 * without the agent.
 */
public final class Jprof {
    private Jprof() {}

    /**
     * Tells whether the agent is in this JVM. It may yet be attached.
     *
     * @return true once it is
     */
    public static boolean isPresent() {
        return Agent.connect();
    }

    /**
     * Begins to record CPU time into {@code profile.pb.gz}.
     *
     * @return as {@link #start(String)}
     */
    public static boolean start() {
        return start("");
    }

    /**
     * Begins a recording.
     *
     * @param options the agent's, such as {@code events=cpu+alloc,file=load.pb.gz}
     * @return false without the agent, or if the agent refuses; it then gives the cause on standard error
     */
    public static boolean start(String options) {
        return ask(Agent.START, options);
    }

    /**
     * Ends the recording and writes its file.
     *
     * @return as {@link #start(String)}
     */
    public static boolean stop() {
        return ask(Agent.STOP, "");
    }

    /**
     * Writes the profile so far. The recording goes on.
     *
     * @param file is replaced, atomically
     * @return as {@link #start(String)}
     */
    public static boolean dump(Path file) {
        return ask(Agent.DUMP, file.toAbsolutePath().toString());
    }

    private static boolean ask(int command, String text) {
        byte[] bytes = (Objects.requireNonNull(text) + '\0').getBytes(StandardCharsets.UTF_8);
        return Agent.connect() && Agent.ask(command, bytes);
    }

    /**
     * Labels the calling thread's samples until the scope is closed. The key then has its earlier value again.
     *
     * @param key such as {@code endpoint}; it is cut at 56 chars
     * @param value is cut at 200 chars; null or empty takes the label off
     * @return a scope for try-with-resources
     */
    public static Scope label(String key, String value) {
        Thread thread = Thread.currentThread();
        Label label = LabelTable.of(thread).find(key);
        return new LabelScope(thread, label, value);
    }

    /**
     * Gives the calling thread's labels, to carry them to another.
     *
     * @return the labels at this moment
     */
    public static Labels labels() {
        return LabelTable.of(Thread.currentThread()).copy();
    }

    /**
     * Enters a named region. Until the scope is closed, the calling thread's samples have the label {@code region},
     * and its time and counters add to the totals that {@code jprof stat} shows.
     *
     * @param name the region's
     * @return a scope for try-with-resources
     */
    public static Scope region(String name) {
        return Agent.present ? Region.named(name).enter() : label(Region.LABEL, Objects.requireNonNull(name));
    }

    /**
     * Gives the library of software-defined events that has this name, and makes it if it is new.
     *
     * @param name stands for LIBRARY in {@code sde:::LIBRARY::EVENT}
     * @return the same object for the same name
     */
    public static Library library(String name) {
        return Library.named(name);
    }
}
