package jprof;

/** The time for which a label or a region lasts. */
public interface Scope extends AutoCloseable {
    /** Ends the scope. Only the first call counts, and only on the thread that opened it. */
    @Override
    void close();
}
