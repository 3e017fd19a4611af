package jprof;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;

/** Several events that are read as one. */
public final class Group extends Event {
    /** How a group combines its members. */
    public enum Kind {
        /** Their sum. */
        SUM,
        /** The least of them. */
        MIN,
        /** The greatest of them. */
        MAX
    }

    final Kind kind;
    private final List<Event> members = new CopyOnWriteArrayList<>();

    Group(Kind kind) {
        this.kind = Objects.requireNonNull(kind);
    }

    /**
     * Adds the events that are not members yet.
     *
     * @param events of any library; a group may hold groups
     * @return this group
     * @throws IllegalArgumentException if the group would hold itself
     */
    public Group add(Event... events) {
        synchronized (Group.class) {
            for (Event event : events) {
                if (isWithin(Objects.requireNonNull(event))) {
                    throw new IllegalArgumentException("a group cannot hold itself");
                }
                if (!members.contains(event)) {
                    members.add(event);
                }
            }
        }
        return this;
    }

    private boolean isWithin(Event event) {
        return event == this || event instanceof Group && ((Group) event).members.stream().anyMatch(this::isWithin);
    }

    /** The least and the greatest of no members are not a number. */
    @Override
    public double value() {
        return members.stream()
                .mapToDouble(Event::value)
                .reduce(kind == Kind.SUM ? Double::sum : kind == Kind.MIN ? Math::min : Math::max)
                .orElse(kind == Kind.SUM ? 0 : Double.NaN);
    }

    @Override
    boolean isLevel() {
        return kind != Kind.SUM || members.stream().anyMatch(Event::isLevel);
    }
}
