package jprof.probe;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

/** What the probes use of the JDK's internals. The agent gives each the name that it has in the running JDK. */
final class Standins {
    private Standins() {}

    @Retention(RetentionPolicy.RUNTIME)
    @interface ForceInline {}

    @Retention(RetentionPolicy.RUNTIME)
    @interface DontInline {}

    /** Keeps a method out of stack traces. */
    @Retention(RetentionPolicy.RUNTIME)
    @interface Hidden {}

    static final class Unsafe {
        static native Unsafe getUnsafe();
        native int getInt(long address);
        native long getLong(long address);
        native void putInt(long address, int value);
        native void putLong(long address, long value);
        native int getInt(Object base, long offset);
        native long getLong(Object base, long offset);
        native void putInt(Object base, long offset, int value);
        native void putIntRelease(Object base, long offset, int value);
        native void putLongRelease(Object base, long offset, long value);
        native long getAndAddLong(Object base, long offset, long delta);
    }
}
