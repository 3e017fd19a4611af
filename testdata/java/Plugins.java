import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/**
 * Copies each plugin in turn to one path, loads it, runs it and closes it. The first runs under viaA, the
 * second under viaB, and so on. Arguments: the library of testdata/native/plugins.c; "keep", "delete" to
 * delete the copy as soon as it is loaded, or "namespace" to load it into one of its own; the seconds for
 * each plugin; and the plugins.
 */
public class Plugins {
    static native boolean open(String path, boolean namespace);

    static native void run(int steps);

    static native void close();

    public static void main(String[] args) throws Exception {
        System.load(args[0]);
        Path copy = Paths.get("plugin.so").toAbsolutePath();
        for (int i = 3; i < args.length; i++) {
            Files.copy(Paths.get(args[i]), copy);
            if (!open(copy.toString(), args[1].equals("namespace"))) {
                throw new IllegalStateException("cannot load " + args[i]);
            }
            if (args[1].equals("delete")) {
                Files.delete(copy);
            }
            for (long end = Work.after(Double.parseDouble(args[2])); Work.before(end); ) {
                if (i % 2 == 1) {
                    viaA();
                } else {
                    viaB();
                }
            }
            close();
            Files.deleteIfExists(copy);
        }
    }

    static void viaA() {
        run(200_000);
    }

    static void viaB() {
        run(200_000);
    }
}
