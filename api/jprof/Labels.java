package jprof;

import java.util.concurrent.Callable;

/** The labels that a thread had at one moment. They let work keep its labels when it moves to another thread. */
public final class Labels {
    /** Keys and values in turn. */
    private final String[] pairs;

    Labels(String[] pairs) {
        this.pairs = pairs;
    }

    /**
     * Gives the calling thread these labels, beside those that it has.
     *
     * @return a scope for try-with-resources
     */
    public Scope open() {
        Scope[] scopes = new Scope[pairs.length / 2];
        for (int i = 0; i < scopes.length; i++) {
            scopes[i] = Jprof.label(pairs[2 * i], pairs[2 * i + 1]);
        }
        return () -> {
            for (Scope scope : scopes) {
                scope.close();
            }
        };
    }

    /**
     * Makes a task run with these labels.
     *
     * @param task any
     * @return a task for an executor
     */
    @SuppressWarnings("try")
    public Runnable wrap(Runnable task) {
        return () -> {
            try (Scope scope = open()) {
                task.run();
            }
        };
    }

    /**
     * Makes a task run with these labels.
     *
     * @param <T> the type of its result
     * @param task any
     * @return a task for an executor
     */
    @SuppressWarnings("try")
    public <T> Callable<T> wrap(Callable<T> task) {
        return () -> {
            try (Scope scope = open()) {
                return task.call();
            }
        };
    }
}
