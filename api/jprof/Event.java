package jprof;

/** A number that {@code jprof stat} shows as {@code sde:::LIBRARY::EVENT}. */
public abstract class Event {
    Event() {}

    /**
     * Reads the event.
     *
     * @return its present value
     */
    public abstract double value();

    /** A level, such as the length of a queue, is shown as it is. Of a running total, stat shows the growth. */
    abstract boolean isLevel();

    void read(Readings to, String name, String description) {
        if (!to.wants(name)) {
            return;
        }
        try {
            to.add(name, "", description, isLevel(), value(), "");
        } catch (Throwable failure) { // a callback may throw anything
            to.add(name, "", description, isLevel(), 0, "its callback failed: " + failure);
        }
    }
}
