package jprof;

import java.nio.ByteBuffer;

/**
 * One key of one thread. Its value is copied to the agent's memory and never looked up, so values that do not repeat
 * cost no memory.
 */
final class Label {
    // The layout of struct label and struct long_label in internal/injvm/capture/labels.c.
    static final int OWNER = 0;
    static final int COUNT = 8;
    static final int SIZE = 128;
    static final int LONG_SIZE = 512;
    private static final int STATE = 12;
    private static final int TEXT = 16;

    // In chars.
    private static final int LONGEST_KEY = 56;
    private static final int LONGEST_VALUE = 200;
    private static final int SHORT_TEXT = (SIZE - TEXT) / 2;

    final ThreadLabels owner;
    final Label next;
    String key;
    /** The scopes that are open, and a number that changes when the outermost is closed. */
    int scopes, generation;

    private final int address, longAddress;
    /** The last value stays while the label is off, so setting it again copies nothing. */
    private String last;
    private boolean on;
    /** What the state is while the label is on: the sizes of key and value, under a count of changes. */
    private int state;

    Label(ThreadLabels owner, String key, int address, int longAddress, Label next) {
        this.owner = owner;
        this.key = key;
        this.address = address;
        this.longAddress = longAddress;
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

    /** Null takes the label off. */
    void set(String value) {
        if (value == null) {
            clear();
        } else if (value != last) {
            replace(value);
        } else {
            on = true;
            show(owner.memory, state);
        }
    }

    void clear() {
        on = false;
        show(owner.memory, 0);
    }

    private void replace(String value) {
        ByteBuffer to = owner.memory;
        if (to != null) {
            if (on) {
                to.putInt(address + STATE, 0);
            }
            writeValue(to, value);
        }
        last = value;
        on = true;
        show(to, state);
    }

    private void show(ByteBuffer to, int shown) {
        if (to != null) {
            to.putInt(address + STATE, shown);
        } else {
            owner.connect();
        }
    }

    void writeAll(ByteBuffer to) {
        String name = key, value = last;
        to.putInt(address + STATE, 0);
        state = state & 0xffff0000 | cut(name, LONGEST_KEY);
        owner.write(to, address + TEXT, name, cut(name, LONGEST_KEY));
        if (value != null) {
            writeValue(to, value);
            to.putInt(address + STATE, on ? state : 0);
        }
    }

    private void writeValue(ByteBuffer to, String value) {
        int keySize = state & 0xff, size = cut(value, LONGEST_VALUE);
        owner.write(to, keySize + size <= SHORT_TEXT ? address + TEXT + 2 * keySize : longAddress, value, size);
        state = (state & 0xffff00ff) + (1 << 16) | size << 8;
    }

    private static int cut(String text, int most) {
        return text.length() <= most ? text.length() : Character.isHighSurrogate(text.charAt(most - 1)) ? most - 1 : most;
    }
}
