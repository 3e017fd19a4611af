import java.io.File;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;

/** Links, and so verifies, every Nth class of some jars, or of the JDK if none is named. No initializer runs. */
public final class Verify {
    public static void main(String[] args) throws Exception {
        List<String> names = new ArrayList<>();
        List<URL> urls = new ArrayList<>();
        for (int i = 1; i < args.length; i++) {
            urls.add(new File(args[i]).toURI().toURL());
            list(new File(args[i]), names);
        }
        File lib = new File(System.getProperty("java.home"), "lib");
        if (urls.isEmpty() && new File(lib, "rt.jar").exists()) {
            list(new File(lib, "rt.jar"), names);
        } else if (urls.isEmpty()) {
            try (Stream<Path> files = Files.walk(FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules"))) {
                files.filter(f -> f.getNameCount() > 2).forEach(f -> names.add(f.subpath(2, f.getNameCount()).toString()));
            }
        }
        ClassLoader loader = new URLClassLoader(urls.toArray(new URL[0]));
        int linked = 0, lacking = 0;
        for (int i = 0; i < names.size(); i += Integer.parseInt(args[0])) {
            String name = names.get(i);
            if (!name.endsWith(".class") || name.contains("-")) {
                continue;
            }
            try {
                Class.forName(name.substring(0, name.length() - 6).replace('/', '.'), false, loader).getDeclaredConstructors();
                linked++;
            } catch (ClassNotFoundException | NoClassDefFoundError | UnsupportedClassVersionError | IllegalAccessError e) {
                lacking++;
            }
        }
        System.out.println("truth linked " + linked + "\ntruth lacking " + lacking);
    }

    static void list(File jar, List<String> names) throws Exception {
        try (JarFile file = new JarFile(jar)) {
            for (JarEntry entry : Collections.list(file.entries())) names.add(entry.getName());
        }
    }
}
