package jprof;

import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleSupplier;

/** An event whose value the program's own code gives. */
final class Callback extends Event {
    /** The agent gives up on a reading after a second, and tries again on another thread. */
    private static final long PATIENCE = TimeUnit.MILLISECONDS.toNanos(500);

    private final DoubleSupplier supplier;
    private final boolean level;
    private volatile Long calledAt;

    Callback(DoubleSupplier supplier, boolean level) {
        this.supplier = Objects.requireNonNull(supplier);
        this.level = level;
    }

    /** A callback that hangs holds one thread, and keeps no other event from being read. */
    @Override
    public double value() {
        Long since = calledAt;
        if (since != null && System.nanoTime() - since > PATIENCE) {
            throw new IllegalStateException("an earlier call has not returned");
        }
        calledAt = System.nanoTime();
        try {
            return supplier.getAsDouble();
        } finally {
            calledAt = null;
        }
    }

    @Override
    boolean isLevel() {
        return level;
    }
}
