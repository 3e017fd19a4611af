import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;

/**
 * Runs one of the real programs on demand. For each line of input, a number, it does that many rounds
 * of the same work and prints the nanoseconds that they took. Arguments: the program, the idle threads
 * beside it, and the program's own.
 */
public abstract class Program {
    abstract void round() throws Exception;

    private static Program named(String[] args) {
        switch (args[0]) {
            case "javac":
                return new Compile(args[2], args[3]);
            case "H2":
                return new Database();
            case "Lucene":
                return new Search();
            case "XSLT":
                return new Transform();
            default:
                return new Recursion();
        }
    }

    public static void main(String[] args) throws Exception {
        Pause.idle(Integer.parseInt(args[1]));
        Program program = named(args);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            long start = System.nanoTime();
            for (int rounds = Integer.parseInt(line); rounds > 0; rounds--) {
                program.round();
            }
            System.out.println(System.nanoTime() - start);
        }
    }
}
