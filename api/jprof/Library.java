package jprof;

import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.DoubleSupplier;

/**
 * The software-defined events of one part of a program. They count with or without the agent, so one that is attached
 * later sees all that has happened. A name must not be empty, and one name cannot be two kinds of event: either is an
 * {@link IllegalArgumentException}.
 */
public final class Library {
    private static final ConcurrentMap<String, Library> ALL = new ConcurrentSkipListMap<>();

    private final String name;
    private final ConcurrentMap<String, Event> events = new ConcurrentHashMap<>();
    private final Map<String, String> descriptions = new ConcurrentHashMap<>();

    static {
        Agent.connect();
    }

    private Library(String name) {
        this.name = name;
    }

    static Library named(String name) {
        if (Region.LIBRARY.equalsIgnoreCase(check(name))) {
            throw new IllegalArgumentException("the library " + name + " holds the totals of regions; choose another name");
        }
        if (!ALL.containsKey(name)) {
            ALL.putIfAbsent(name, new Library(name));
        }
        return ALL.get(name);
    }

    private static String check(String name) {
        if (name.isEmpty()) {
            throw new IllegalArgumentException("the name is empty");
        }
        return name;
    }

    /**
     * Gives a counter, and makes it if it is new. Keep it in a field: finding it costs more than adding to it.
     *
     * @param event its name
     * @return the same object for the same name
     */
    public Counter counter(String event) {
        Event known = events.get(event);
        return as(Counter.class, event, known != null ? known : add(event, new Counter()));
    }

    /**
     * Defines a running total that the program keeps itself.
     *
     * @param event its name
     * @param total as for {@link #gauge}
     * @return the event
     */
    public Event counter(String event, DoubleSupplier total) {
        return replace(event, new Callback(total, false));
    }

    /**
     * Defines a level, such as the length of a queue.
     *
     * @param event its name; a later callback of the same name takes this one's place
     * @param level is called on a thread of the agent's, and only when somebody asks for the event
     * @return the event
     */
    public Event gauge(String event, DoubleSupplier level) {
        return replace(event, new Callback(level, true));
    }

    /**
     * Gives a recorder, and makes it if it is new. It is read as {@code EVENT:CNT}, {@code :SUM}, {@code :MIN},
     * {@code :Q1}, {@code :MED}, {@code :Q3} and {@code :MAX}.
     *
     * @param event its name
     * @return the same object for the same name
     */
    public Recorder recorder(String event) {
        Event known = events.get(event);
        return as(Recorder.class, event, known != null ? known : add(event, new Recorder()));
    }

    /**
     * Gives a group, and makes it if it is new.
     *
     * @param event its name
     * @param kind how it combines its members
     * @param members are added to it
     * @return the same object for the same name
     */
    public Group group(String event, Group.Kind kind, Event... members) {
        Group group = as(Group.class, event, add(event, new Group(kind)));
        if (group.kind != kind) {
            throw new IllegalArgumentException(Readings.name(name, event) + " is a group of the kind " + group.kind);
        }
        return group.add(members);
    }

    /**
     * Says what an event means, for {@code jprof events}.
     *
     * @param event its name
     * @param description a phrase
     */
    public void describe(String event, String description) {
        descriptions.put(event, description);
    }

    /**
     * Forgets an event, so that what its callback refers to can be collected. Groups keep it.
     *
     * @param event its name
     */
    public void remove(String event) {
        events.remove(event);
        descriptions.remove(event);
    }

    private Event add(String event, Event fresh) {
        Event known = events.putIfAbsent(check(event), fresh);
        return known != null ? known : fresh;
    }

    private Event replace(String event, Callback callback) {
        as(Callback.class, event, add(event, callback));
        events.put(event, callback);
        return callback;
    }

    private <T extends Event> T as(Class<T> kind, String event, Event known) {
        if (!kind.isInstance(known)) {
            throw new IllegalArgumentException(Readings.name(name, event) + " is a " + known.getClass().getSimpleName() + " already");
        }
        return kind.cast(known);
    }

    static void readAll(Readings to) {
        for (Library library : ALL.values()) {
            for (Map.Entry<String, Event> entry : new TreeMap<>(library.events).entrySet()) {
                String event = entry.getKey();
                entry.getValue().read(to, Readings.name(library.name, event), library.descriptions.getOrDefault(event, ""));
            }
        }
    }
}
