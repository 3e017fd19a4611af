package jprof;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/**
 * One key of one thread. Its value is copied to the agent's memory and never looked up, so values that do not repeat
 * cost no memory.
 */
final class Label {
    // The layout of struct label in internal/capture/labels.c.
    static final int OWNER = 0;
    static final int COUNT = 8;
    static final int SIZE = 256;
    private static final int STATE = 12;
    private static final int KEY = 16;
    private static final int VALUE = 64;

    final ThreadLabels owner;
    final Label next;
    String key;
    /** The scopes that are open, and a number that changes when the outermost is closed. */
    int scopes, generation;

    private final int address;
    /** The last value stays while the label is off, so setting it again copies nothing. */
    private String last;
    private boolean on;
    /** What the state is while the label is on: the sizes of key and value, and a count of changes. */
    private int state;

    Label(ThreadLabels owner, String key, int address, Label next) {
        this.owner = owner;
        this.key = key;
        this.address = address;
        this.next = next;
    }

    String value() {
        return on ? last : null;
    }

    void rename(String name) {
        key = name;
        last = null;
        if (owner.memory != null) {
            writeAll(owner.memory);
        }
    }

    void set(String value) {
        ByteBuffer to = owner.memory;
        on = value != null;
        if (value != null && value != last) {
            last = value;
            if (to != null) {
                writeValue(to, value);
            }
        }
        if (to == null) {
            owner.connect();
        } else {
            writeState(to, value != null ? state : 0);
        }
    }

    void writeAll(ByteBuffer to) {
        String value = last;
        writeState(to, 0);
        state = write(to, address + KEY, VALUE - KEY, key);
        if (value != null) {
            writeValue(to, value);
            writeState(to, on ? state : 0);
        }
    }

    private void writeValue(ByteBuffer to, String value) {
        writeState(to, 0);
        state = (state & 0xffff00ff) + (1 << 16) | write(to, address + VALUE, SIZE - VALUE, value) << 8;
    }

    /**
     * A signal handler reads the memory, which the compiler does not know. It moves no store across the read of a
     * volatile field, and drops none.
     */
    private void writeState(ByteBuffer to, int value) {
        if (Agent.present) {
            to.putInt(address + STATE, value);
        }
    }

    /** Writes as much of a text as fits, in UTF-8, and gives its size. */
    private static int write(ByteBuffer to, int at, int room, String text) {
        int size = Math.min(text.length(), room);
        if (size < 8) {
            long word = 0;
            for (int i = size - 1; i >= 0; i--) {
                word = word << 8 | narrow(text.charAt(i));
            }
            to.putLong(at, word);
            return (word & 0x8080808080808080L) == 0 ? size : encode(to, at, room, text);
        }
        // The last word may overlap the one before it.
        for (int i = 0; ; i = Math.min(i + 8, size - 8)) {
            long even = spread(text, i), odd = spread(text, i + 1);
            if (((even | odd) & 0xff80ff80ff80ff80L) != 0) {
                return encode(to, at, room, text);
            }
            to.putLong(at + i, even | odd << 8);
            if (i == size - 8) {
                return size;
            }
        }
    }

    private static int narrow(char c) {
        return Math.min(c, 0x80);
    }

    private static long spread(String text, int i) {
        return text.charAt(i) | (long) text.charAt(i + 2) << 16 | (long) text.charAt(i + 4) << 32
                | (long) text.charAt(i + 6) << 48;
    }

    private static int encode(ByteBuffer to, int at, int room, String text) {
        byte[] bytes = text.substring(0, Math.min(text.length(), room + 1)).getBytes(StandardCharsets.UTF_8);
        int size = Math.min(bytes.length, room);
        while (size < bytes.length && (bytes[size] & 0xc0) == 0x80) {
            size--;
        }
        for (int i = 0; i < size; i++) {
            to.put(at + i, bytes[i]);
        }
        return size;
    }
}
