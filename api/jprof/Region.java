package jprof;

import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.LongAdder;

/** The totals of a named part of the program, over all threads. */
final class Region {
    static final String LABEL = "region";
    static final String LIBRARY = "regions";

    private static final int MOST = 4096;
    private static final ConcurrentMap<String, Region> ALL = new ConcurrentHashMap<>();

    /** The counts of internal/injvm/api/meter.c, as name, unit and description. Perf events follow them. */
    private static final String[][] FIXED = {
        {"wall", "ns", "time in the region"},
        {"cpu", "ns", "CPU time in the region"},
        {"page-faults", "", "page faults in the region"},
        {"context-switches", "", "context switches in the region"},
    };
    private static final int COUNTS = FIXED.length + 12;
    /** After the counts comes a number that changes when the agent has not followed a thread all the time. */
    private static final int EPOCH = COUNTS;

    private final String name;
    private final LongAdder calls = new LongAdder();
    private final LongAdder[] totals = new LongAdder[COUNTS];

    private Region(String name) {
        this.name = name;
        for (int i = 0; i < COUNTS; i++) {
            totals[i] = new LongAdder();
        }
    }

    static Region named(String name) {
        Region region = ALL.get(name);
        if (region == null) {
            String kept = ALL.size() < MOST ? name : "[other]";
            ALL.putIfAbsent(kept, new Region(kept));
            region = ALL.get(kept);
        }
        return region;
    }

    Scope enter() {
        calls.increment();
        return Agent.isWatched() ? new Visit(this) : Jprof.label(LABEL, name);
    }

    /** One thread's stay in a region. */
    static final class Visit implements Scope {
        private final Region region;
        private final Thread thread = Thread.currentThread();
        private final boolean virtual = thread.getClass().getName().equals("java.lang.VirtualThread");
        private final ThreadLabels labels = LabelTable.of(thread);
        private final Visit outer = labels.visit;
        private final Scope label;
        /** Null in a recursion, whose outermost visit counts for all. */
        private final long[] begin;
        private boolean closed;

        Visit(Region region) {
            this.region = region;
            Visit same = outer;
            while (same != null && same.region != region) {
                same = same.outer;
            }
            label = Jprof.label(LABEL, region.name);
            begin = same == null ? new long[EPOCH + 1] : null;
            if (begin != null) {
                labels.visit = this;
                Agent.meter(begin, virtual, true);
            }
        }

        @Override
        public void close() {
            if (closed || thread != Thread.currentThread()) {
                return;
            }
            while (begin != null && labels.visit != this && labels.visit != null) {
                labels.visit.close();
            }
            closed = true;
            label.close();
            if (begin != null) {
                long[] end = new long[EPOCH + 1];
                Agent.meter(end, virtual, false);
                labels.visit = outer;
                for (int i = 0; i < COUNTS && end[EPOCH] == begin[EPOCH]; i++) {
                    if (end[i] > begin[i]) {
                        region.totals[i].add(end[i] - begin[i]);
                    }
                }
            }
        }
    }

    /** A perf event that nobody asks for any more has an empty name. */
    static void readAll(Readings to, String[] perfEvents) {
        for (Region region : ALL.values()) {
            String prefix = Readings.name(LIBRARY, region.name) + ':';
            to.explainParts(Readings.name(LIBRARY, region.name), ":cpu");
            to.total(prefix + "calls", "", "times that the region was entered", region.calls.sum());
            for (int i = 0; i < FIXED.length; i++) {
                to.total(prefix + FIXED[i][0], FIXED[i][1], FIXED[i][2], region.totals[i].sum());
            }
            for (int i = 0; i < perfEvents.length; i++) {
                if (!perfEvents[i].isEmpty()) {
                    to.total(prefix + perfEvents[i], "", "a perf event in the region", region.totals[FIXED.length + i].sum());
                }
            }
        }
    }
}
