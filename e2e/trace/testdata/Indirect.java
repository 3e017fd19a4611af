import java.io.ByteArrayOutputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;

/** Reads fields in every way but a bytecode. Each field's object comes from a method of its own. Argument: the JNI library. */
public final class Indirect {
    static class Base {
        Object inherited = forInherited();
    }

    static final class Holder extends Base {
        static Object reflectedStatic = forReflectedStatic(), handledStatic = forHandledStatic(), nativeStatic = forNativeStatic();
        Object reflected = forReflected(), handled = forHandled(), variable = forVariable(), unsafe = forUnsafe();
        Object nativeField = forNative(), nativeReflected = forNativeReflected(), array = new Object[] {forElement()};
        volatile Object updated = forUpdated();
        Object unread = forUnread();
    }

    static final class Serialized implements Serializable {
        private static final long serialVersionUID = 1;
        final int[] written = forSerialized();
        final transient int[] left = forTransient();
    }

    static Object forInherited() { return new int[1]; }
    static Object forReflectedStatic() { return new int[1]; }
    static Object forHandledStatic() { return new int[1]; }
    static Object forNativeStatic() { return new int[1]; }
    static Object forReflected() { return new int[1]; }
    static Object forHandled() { return new int[1]; }
    static Object forVariable() { return new int[1]; }
    static Object forUnsafe() { return new int[1]; }
    static Object forNative() { return new int[1]; }
    static Object forNativeReflected() { return new int[1]; }
    static Object forElement() { return new int[1]; }
    static Object forUpdated() { return new int[1]; }
    static Object forUnread() { return new int[1]; }
    static int[] forSerialized() { return new int[1]; }
    static int[] forTransient() { return new int[1]; }

    /** Adds up the lengths of inherited, nativeField, nativeStatic and the given field. */
    static native int lengths(Object holder, Field field);

    static Field field(String name) throws Exception { return Holder.class.getDeclaredField(name); }

    /** JDK 8 has no VarHandle, so this names it only in strings. */
    static Object byVarHandle(Holder h) throws Throwable {
        if (System.getProperty("java.specification.version").equals("1.8")) return field("variable").get(h);
        Object handle = MethodHandles.Lookup.class.getMethod("findVarHandle", Class.class, String.class, Class.class)
                .invoke(MethodHandles.lookup(), Holder.class, "variable", Object.class);
        Class<?> mode = Class.forName("java.lang.invoke.VarHandle$AccessMode");
        return ((MethodHandle) Class.forName("java.lang.invoke.VarHandle").getMethod("toMethodHandle", mode)
                .invoke(handle, mode.getField("GET").get(null))).invoke(h);
    }

    static Object byUnsafe(Holder h) throws Exception {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object offset = type.getMethod("objectFieldOffset", Field.class).invoke(instance.get(null), field("unsafe"));
        return type.getMethod("getObject", Object.class, long.class).invoke(instance.get(null), h, offset);
    }

    static void readAll() throws Throwable {
        Holder h = new Holder();
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        new ObjectOutputStream(new ByteArrayOutputStream()).writeObject(new Serialized());
        System.out.println(lengths(h, field("nativeReflected")) + " " + Holder.class.getDeclaredFields().length);
        for (String name : new String[] {"reflected", "reflectedStatic", "array"}) System.out.println(field(name).get(h) != null);
        System.out.println(lookup.findGetter(Holder.class, "handled", Object.class).invoke(h) != null);
        System.out.println(lookup.findStaticGetter(Holder.class, "handledStatic", Object.class).invoke() != null);
        System.out.println(AtomicReferenceFieldUpdater.newUpdater(Holder.class, Object.class, "updated").get(h) != null);
        System.out.println(Arrays.asList(byVarHandle(h) != null, byUnsafe(h) != null));
    }

    public static void main(String[] args) throws Throwable {
        System.load(args[0]);
        readAll();
        System.gc();
        readAll();
    }
}
