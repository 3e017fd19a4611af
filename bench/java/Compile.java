import java.io.OutputStream;
import javax.tools.ToolProvider;

/** javac compiles one module of the JDK. */
final class Compile extends Program {
    private final String[] arguments;

    Compile(String sources, String module) {
        arguments = new String[] {
            "-nowarn", "-proc:none", "--patch-module", module + "=" + sources + "/" + module,
            "-d", sources + "/classes", "@" + sources + "/" + module + ".list",
        };
    }

    @Override
    void round() {
        if (ToolProvider.getSystemJavaCompiler().run(null, null, OutputStream.nullOutputStream(), arguments) != 0) {
            throw new IllegalStateException("javac failed");
        }
    }
}
