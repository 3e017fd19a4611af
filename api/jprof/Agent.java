package jprof;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * All that passes between this copy of the API and the agent. The JVM looks for a native method in every agent's
 * library, whichever loader its class has, so nothing is loaded here.
 */
final class Agent {
    /** The same number as in internal/injvm/api/api.h. It changes with anything that the two sides share. */
    private static final int VERSION = 1;

    static final int START = 0;
    static final int STOP = 1;
    static final int DUMP = 2;

    static volatile boolean present;
    /** The agent's number for this copy of the API. */
    static int copy;

    private static boolean refused;

    static {
        connect();
    }

    private Agent() {}

    /** An agent that is attached later calls this too. */
    static synchronized boolean connect() {
        if (present || refused) {
            return present;
        }
        try {
            copy = register(VERSION);
        } catch (UnsatisfiedLinkError absent) {
            return false;
        }
        refused = copy < 0;
        present = !refused;
        return present;
    }

    /** The agent calls this when it has been attached. */
    static void attached() {
        if (connect()) {
            LabelTable.publish();
        }
    }

    /** The agent calls this for jprof stat. Both texts have a name in each line. */
    static byte[] read(byte[] patterns, byte[] perfEvents) {
        Readings readings = new Readings(lines(patterns));
        Library.readAll(readings);
        Region.readAll(readings, lines(perfEvents));
        return readings.bytes();
    }

    private static String[] lines(byte[] text) {
        return new String(text, StandardCharsets.UTF_8).split("\n");
    }

    private static native int register(int version);

    static native boolean ask(int command, byte[] text);

    /** Gives the memory of one level of the table of labels, or null. */
    static native ByteBuffer level(int copy, int level);

    /** Gives a thread's id even if its class overrides getId. */
    static native long id(Thread thread);

    /** Reads the calling thread's counters at a region's beginning or end. */
    static native void meter(long[] counts, boolean virtual, boolean begin);

    /** Tells whether anybody reads the totals of regions. */
    static native boolean isWatched();
}
