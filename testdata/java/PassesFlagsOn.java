import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Starts a second JVM with its own flags, as JMH does. With an argument, it is that second JVM. */
public final class PassesFlagsOn {
    private PassesFlagsOn() {}

    public static void main(String[] args) throws Exception {
        if (args.length > 0) {
            child();
            return;
        }
        List<String> command = new ArrayList<>();
        command.add(System.getProperty("java.home") + "/bin/java");
        command.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        command.addAll(Arrays.asList("-cp", System.getProperty("java.class.path"), "PassesFlagsOn", "child"));
        System.exit(new ProcessBuilder(command).inheritIO().start().waitFor());
    }

    private static void child() {
        long start = Work.cpu();
        while (Work.cpu() - start < 200_000_000) {
            Work.spin(1_000_000);
        }
    }
}
