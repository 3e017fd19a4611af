package jprof;

/** Holds a label's earlier value, so that scopes nest to any depth and a thread needs no stack of them. */
final class LabelScope implements Scope {
    private final Label label;
    private final String earlier;
    private final int outer, generation;
    /** Null once the scope is closed. */
    private Thread thread;

    LabelScope(Thread thread, Label label, String value) {
        this.thread = thread;
        this.label = label;
        earlier = label.value();
        outer = label.scopes++;
        generation = label.generation;
        label.set(value);
    }

    @Override
    public void close() {
        if (thread != Thread.currentThread()) {
            return;
        }
        thread = null;
        // Closing an outer scope has closed this one.
        if (label.generation == generation && label.scopes > outer) {
            label.scopes = outer;
            if (outer == 0) {
                label.generation++;
                label.clear();
            } else {
                label.set(earlier);
            }
        }
    }
}
