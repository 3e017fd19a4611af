package jprof.probe;

import jprof.probe.Standins.DontInline;
import jprof.probe.Standins.ForceInline;
import jprof.probe.Standins.Hidden;
import jprof.probe.Standins.Unsafe;

/**
 * What rewritten code calls. It is defined as java.lang.JprofProbe. It allocates nothing on the Java heap, keeps no
 * reference, and calls no code that can be traced. Any call here may overflow the stack, so an event counts only
 * once its last store has moved the cursor. trace.h describes the memory, and event.go the events.
 */
public final class JprofProbe {
    private static final Unsafe U = Unsafe.getUnsafe();

    private static final int ALLOC = 0, LOAD = 2, STORE = 3, VALUE = 4, USE = 5, HOLD = 6, ESCAPE = 7, CALL = 8;
    private static final int ENTER = 9, EXIT = 10, LOOP = 11, LEAVE = 12;

    // struct jprof_shared
    private static final long SHARED = shared();
    private static final long CLOCK = SHARED, PROBLEMS = SHARED + 64;
    private static final long CONTEXTS = setting(0), RECENT = setting(1), OBJECTS = setting(2), FORWARDED = setting(3);
    private static final long THREAD_ID = setting(4), EVENTS = setting(5);
    private static final boolean ADOPTS = setting(6) != 0, IDENTIFIES = setting(7) != 0, SHADOWED = setting(8) != 0;
    // Not final: a compiler that knew it would take it for the offset of a field.
    private static long shadow = setting(8);

    private static final boolean ALLOCS = wants(ALLOC), USES = wants(USE), HOLDS = wants(HOLD), ESCAPES = wants(ESCAPE);
    private static final boolean CALLS = wants(CALL), CONTROL = wants(ENTER);

    // struct jprof_context
    private static final int OWNER = 0, CURSOR = 8, LIMIT = 16, COUNTERS = 24, MASK = 32, METHOD = 36, DEPTH = 40;
    private static final int CALLEE = 44, RECEIVER = 48, BUILT = 52, COUNT = 56, BASE = 60, PENDING = 64, MOST_PENDING = 32;

    // An object's word is its number and flags. OPAQUE is for one whose class is not traced.
    private static final int NUMBER = (1 << 29) - 1, ESCAPED = 1 << 29, OPAQUE = 1 << 30, FOREIGN = 1;
    private static final int HAS_ELEMENTS = 1 << 29; // of a pending argument

    // A frame has 22 bits each for its context and its caller, 19 for its depth, and a sign if its caller is traced.
    private static final int LOW = (1 << 22) - 1, DEEPEST = (1 << 19) - 1;
    private static final long DIRECT = Long.MIN_VALUE;

    // A counter has 22 bits each for its callee and its caller, and then its count, which is full when it is negative.
    private static final long ONE = 1L << 44, KEY = ONE - 1;

    private JprofProbe() {}

    private static native long shared();
    @Hidden private static native long attach(Thread thread, long id);
    @Hidden private static native long room(long context);
    @Hidden private static native int register(Object o, int flags);
    @Hidden private static native Object object(int number);
    @Hidden private static native int tag(Object o, int flags);

    private static long setting(int i) { return U.getLong(SHARED + 128 + 8 * i); }

    private static boolean wants(int kind) { return (EVENTS >> kind & 1) != 0; }

    // Threads and their buffers.

    @Hidden @ForceInline
    private static long current() {
        Thread thread = Thread.currentThread();
        long id = U.getLong(thread, THREAD_ID), c = U.getLong(RECENT + ((id & 0xffff) << 3));
        return U.getLong(c + OWNER) == id ? c : attach(thread, id);
    }

    @Hidden @ForceInline
    private static long context(long frame) { return CONTEXTS + ((frame & LOW) << 8); }

    @Hidden @ForceInline
    private static long reserve(long c) {
        long at = U.getLong(c + CURSOR);
        return at < U.getLong(c + LIMIT) ? at : room(c);
    }

    @Hidden @ForceInline
    private static void emit(long c, int kind, int site, int object, long data) {
        long at = reserve(c);
        U.putLong(at, (long) object << 32 | (site << 4 | kind) & 0xffffffffL);
        U.putLong(at + 8, data);
        U.putLongRelease(null, c + CURSOR, at + 16);
    }

    // Calls and loops. The JIT may inline the two shortest probes where they are hot; more would cost it too much time.

    @Hidden @ForceInline
    private static long counter(long c, int caller, int callee) {
        return U.getLong(c + COUNTERS) + ((caller * 40503 + callee) << 3 & U.getInt(c + MASK));
    }

    @Hidden @ForceInline
    private static void count(long c, int caller, int callee) {
        long at = counter(c, caller, callee), old = U.getLong(at);
        if ((old & (KEY | Long.MIN_VALUE)) == ((long) caller << 22 | callee)) {
            U.putLong(at, old + ONE);
        } else {
            evict(c, caller, callee);
        }
    }

    @Hidden @DontInline
    private static void evict(long c, int caller, int callee) {
        reserve(c); // first, since it may replace the counters
        long at = counter(c, caller, callee), old = U.getLong(at);
        if (old != 0) {
            emit(c, CALL, (int) old & LOW, (int) (old >> 22) & LOW, old >>> 44);
        }
        U.putLong(at, ONE | (long) caller << 22 | callee);
    }

    @Hidden
    public static void leaf(int method) {
        long c = current();
        count(c, U.getInt(c + METHOD), method);
    }

    @Hidden @DontInline
    public static long enter(int method) {
        long c = current(), frame = (c - CONTEXTS) >> 8;
        if (CONTROL) {
            int depth = U.getInt(c + DEPTH) + 1;
            if (depth > DEEPEST) {
                U.putInt(PROBLEMS + 4, 1);
            }
            frame |= (long) (depth & DEEPEST) << 44;
            emit(c, ENTER, method, 0, rank(frame, 0));
            U.putInt(c + DEPTH, depth);
        }
        if (CALLS) {
            int caller = U.getInt(c + METHOD);
            count(c, caller, method);
            U.putInt(c + METHOD, method);
            frame |= (long) caller << 22;
        }
        return frame;
    }

    @Hidden @ForceInline
    private static long rank(long frame, int loops) { return (frame >> 44 & DEEPEST) << 16 | loops; }

    @Hidden
    public static void exit(long frame) {
        long c = context(frame);
        if (CALLS) {
            U.putInt(c + METHOD, (int) (frame >> 22) & LOW);
        }
        if (ESCAPES) {
            announce(c, 0, 0);
        }
        if (CONTROL) {
            U.putInt(c + DEPTH, (int) (frame >> 44 & DEEPEST) - 1);
            emit(c, EXIT, 0, 0, rank(frame, 0));
        }
    }

    @Hidden @DontInline
    public static void thrown(Object o, long frame) {
        if (o instanceof StackOverflowError) {
            U.putInt(PROBLEMS, 1);
        }
    }

    @Hidden @DontInline
    public static Throwable unwind(Throwable thrown, long frame) {
        thrown(thrown, frame);
        exit(frame);
        return thrown;
    }

    /** No handler can stand around a constructor's call of another, so a frame above may have ended without an event. */
    @Hidden @DontInline
    public static void caught(int method, int loops, long frame) {
        long c = context(frame);
        U.putInt(c + METHOD, method);
        if (ESCAPES) {
            announce(c, 0, 0);
        }
        if (CONTROL) {
            U.putInt(c + DEPTH, (int) (frame >> 44 & DEEPEST));
            leave(loops, frame);
        }
    }

    @Hidden @DontInline
    public static void loop(int site, int loops, long frame) { emit(context(frame), LOOP, site, 0, rank(frame, loops)); }

    @Hidden @DontInline
    public static void leave(int loops, long frame) { emit(context(frame), LEAVE, 0, 0, rank(frame, loops)); }

    // Identity. An object's word lies at a fixed distance from it, and moves with it in the collector's pause.

    @Hidden @ForceInline
    private static int word(Object o) { return o == null ? 0 : SHADOWED ? U.getInt(o, shadow) : tag(o, 0); }

    @Hidden @ForceInline
    private static void mark(Object o, int word) {
        if (SHADOWED) {
            U.putInt(o, shadow, word);
        } else {
            tag(o, word);
        }
    }

    @Hidden @ForceInline
    private static int adopted(Object o) {
        int word = IDENTIFIES ? word(o) : 0;
        if (word == 0 && ADOPTS) {
            word = register(o, ESCAPED | OPAQUE);
        }
        return word == 0 ? FOREIGN | ESCAPED : word;
    }

    /** signature is that of the constructor that has just returned, or 0 if it is known to keep o to itself. */
    @Hidden @ForceInline
    private static void identify(long c, Object o, int signature, int flags) {
        int word = word(o);
        boolean seen = word != 0 && U.getInt(c + BUILT) == signature;
        if (word == 0) {
            word = register(o, flags);
        }
        if (ESCAPES && signature != 0 && !seen) {
            escape(c, o, word, 0);
        }
    }

    @Hidden @DontInline
    public static void constructing(Object o, int signature, long frame) { identify(context(frame), o, signature, 0); }

    @Hidden @DontInline
    public static void built(int signature, long frame) { U.putInt(context(frame) + BUILT, signature); }

    @Hidden @DontInline
    public static void alloc(Object o, int signature, int site, long frame) {
        long c = context(frame);
        identify(c, o, signature, OPAQUE);
        reserve(c); // o may die after its last mention, and its death must not overtake this event
        int number = word(o) & NUMBER;
        if (ALLOCS && number != 0) {
            long size = (U.getInt(OBJECTS + 32L * number + 16) & 0xffffffffL) << 3;
            emit(c, ALLOC, site, number, U.getAndAddLong(null, CLOCK, size) + size);
        }
    }

    @Hidden @DontInline
    public static void array(Object o, int dimensions, int site, long frame) {
        alloc(o, 0, site, frame);
        if (dimensions > 1) {
            for (Object part : (Object[]) o) {
                array(part, dimensions - 1, site + 1, frame);
                hold(part, site, frame);
            }
        }
    }

    // Accesses.

    @Hidden @ForceInline
    private static void used(long c, int word) {
        if (word != 0 && (word & ESCAPED) == 0) {
            emit(c, USE, 0, word & NUMBER, U.getLong(CLOCK));
        }
    }

    @Hidden @DontInline
    public static void use(Object o, long frame) { used(context(frame), word(o)); }

    @Hidden @ForceInline
    private static void access(int kind, boolean uses, Object o, int index, int site, long frame) {
        reserve(context(frame)); // o may die while this waits, and its number must not outlive it
        int word = adopted(o);
        emit(context(frame), kind, site, word & NUMBER, index);
        if (uses) {
            used(context(frame), word);
        }
    }

    @Hidden @DontInline
    public static void load(Object o, int index, int site, long frame) { access(LOAD, false, o, index, site, frame); }

    @Hidden @DontInline
    public static void loadUsed(Object o, int index, int site, long frame) { access(LOAD, true, o, index, site, frame); }

    @Hidden @DontInline
    public static void store(Object o, int index, int site, long frame) { access(STORE, false, o, index, site, frame); }

    @Hidden @DontInline
    public static void storeUsed(Object o, int index, int site, long frame) { access(STORE, true, o, index, site, frame); }

    @Hidden @DontInline
    public static void loadStatic(int site, long frame) { emit(context(frame), LOAD, site, 0, 0); }

    @Hidden @DontInline
    public static void storeStatic(int site, long frame) { emit(context(frame), STORE, site, 0, 0); }

    @Hidden @DontInline
    public static void value(long v, int site, long frame) { emit(context(frame), VALUE, site, 0, v); }

    @Hidden @ForceInline
    public static void value(int v, int site, long frame) { value((long) v, site, frame); }

    @Hidden @ForceInline
    public static void value(float v, int site, long frame) { value(Float.floatToRawIntBits(v), site, frame); }

    @Hidden @ForceInline
    public static void value(double v, int site, long frame) { value(Double.doubleToRawLongBits(v), site, frame); }

    @Hidden @DontInline
    public static void value(Object v, int site, long frame) {
        int number = v == null ? 0 : adopted(v) & NUMBER;
        value((long) U.getInt(OBJECTS + 32L * number + 20) << 32 | number, site, frame);
    }

    @Hidden @DontInline
    public static void hold(Object o, int site, long frame) {
        int word = word(o);
        if (HOLDS && word != 0 && (word & ESCAPED) == 0) {
            emit(context(frame), HOLD, site, word & NUMBER, o instanceof Object[] ? 1 : 0);
        }
    }

    @Hidden @DontInline
    public static void holdIn(Object array, Object o, int site, long frame) {
        int word = word(array);
        if (ESCAPES && (word == 0 || (word & ESCAPED) != 0)) {
            escape(o, frame);
        } else {
            hold(o, site, frame);
        }
    }

    // What reaches code that is not traced.

    @Hidden @DontInline
    public static void escape(Object o, long frame) { escape(context(frame), o, word(o), 0); }

    @Hidden @DontInline
    public static void result(Object o, long frame) {
        if (frame >= 0) {
            escape(context(frame), o, word(o), 0);
        }
    }

    @Hidden @ForceInline
    private static void escape(long c, Object o, int word, int depth) {
        if (word != 0 && (word & ESCAPED) == 0) {
            expose(c, o, word, depth);
        }
    }

    @Hidden @DontInline
    private static void expose(long c, Object o, int word, int depth) {
        emit(c, ESCAPE, 0, word & NUMBER, U.getLong(CLOCK));
        mark(o, word | ESCAPED);
        if (!(o instanceof Object[])) {
            return;
        } else if (depth == 256) {
            U.putInt(PROBLEMS + 8, 1);
            return;
        }
        for (Object element : (Object[]) o) {
            escape(c, element, word(element), depth + 1);
        }
    }

    /** Starts a call. Arguments that are still pending went to a callee that is not traced. */
    @Hidden @ForceInline
    private static void announce(long c, int signature, int receiver) {
        if (U.getInt(c + COUNT) != U.getInt(c + BASE)) {
            flush(c);
        }
        U.putInt(c + CALLEE, signature);
        U.putInt(c + RECEIVER, receiver);
    }

    @Hidden @DontInline
    private static void flush(long c) {
        int base = U.getInt(c + BASE);
        for (int i = base; i < U.getInt(c + COUNT); i++) {
            int pending = U.getInt(c + PENDING + 4 * i);
            Object array = pending > 0 && (pending & HAS_ELEMENTS) != 0 ? object(pending & NUMBER) : null;
            if (array != null) {
                escape(c, array, word(array), 0);
            } else if (pending > 0) {
                emit(c, ESCAPE, 0, pending & NUMBER, U.getLong(CLOCK));
            }
        }
        U.putIntRelease(null, c + COUNT, base);
    }

    @Hidden @ForceInline
    private static void pass(long c, Object o, int word) {
        if (word == 0 || (word & ESCAPED) != 0) {
            return;
        }
        int count = U.getInt(c + COUNT);
        if (U.getInt(c + CALLEE) == 0 || count >= MOST_PENDING) {
            expose(c, o, word, 0);
        } else {
            U.putInt(c + PENDING + 4 * count, word & NUMBER | (o instanceof Object[] ? HAS_ELEMENTS : 0));
            U.putInt(c + COUNT, count + 1);
        }
    }

    @Hidden @ForceInline
    private static void receive(long c, Object receiver, int signature) {
        int word = word(receiver);
        announce(c, word == 0 || (word & OPAQUE) != 0 ? 0 : signature, word & NUMBER);
        pass(c, receiver, word);
    }

    @Hidden @DontInline
    public static void call(int signature, long frame) { announce(context(frame), signature, 0); }

    @Hidden @DontInline
    public static void call(Object receiver, int signature, long frame) { receive(context(frame), receiver, signature); }

    @Hidden @DontInline
    public static void call(Object receiver, Object argument, int signature, long frame) {
        receive(context(frame), receiver, signature);
        pass(context(frame), argument, word(argument));
    }

    @Hidden @DontInline
    public static void pass(Object o, long frame) { pass(context(frame), o, word(o)); }

    @Hidden @DontInline
    public static long accept(long frame, Object receiver, int signature) {
        long c = context(frame);
        reserve(c);
        int word = word(receiver);
        if (USES) {
            used(c, word);
        }
        if (ESCAPES) {
            if (U.getInt(c + CALLEE) == signature && U.getInt(c + RECEIVER) == (word & NUMBER)
                    && U.getInt(FORWARDED + 4L * signature) == 0) {
                U.putInt(c + COUNT, U.getInt(c + BASE));
                frame |= DIRECT;
            }
            announce(c, 0, 0);
        }
        return frame;
    }

    /** A class's initializer may run between a call and its callee. It sets that call aside, as negative numbers. */
    @Hidden @DontInline
    public static long interrupt(long frame) {
        long c = context(frame);
        int count = U.getInt(c + COUNT);
        if (count + 2 > MOST_PENDING || U.getInt(c + CALLEE) == 0 || U.getInt(c + RECEIVER) != 0) {
            announce(c, 0, 0);
            return frame;
        }
        U.putInt(c + PENDING + 4 * count, ~U.getInt(c + CALLEE));
        U.putInt(c + PENDING + 4 * count + 4, ~U.getInt(c + BASE));
        U.putInt(c + COUNT, count + 2);
        U.putInt(c + BASE, count + 2);
        U.putInt(c + CALLEE, 0);
        return frame | DIRECT;
    }

    @Hidden @DontInline
    public static void resume(long frame) {
        long c = context(frame);
        int count = U.getInt(c + BASE) - 2;
        int base = frame < 0 && count >= 0 ? ~U.getInt(c + PENDING + 4 * count + 4) : -1;
        if (base >= 0 && base <= count) {
            U.putInt(c + CALLEE, ~U.getInt(c + PENDING + 4 * count));
            U.putInt(c + BASE, base);
            U.putInt(c + COUNT, count);
        }
    }
}
