import java.io.File;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs until told otherwise, for tools to attach to. A file that appears in its folder is a command:
 * first, second, idle, exit or exhaust. Its argument is what it begins with: first or idle.
 */
public class Service {
    static final List<long[]> HOARD = new ArrayList<>();

    public static void main(String[] args) {
        String doing = args[0];
        // A test may take all descriptors away once this is ready, and loading a class needs one.
        long end = Work.after(170);
        first();
        System.out.println("ready");
        while (Work.before(end)) {
            for (String command : new String[] {"first", "second", "idle", "exit", "exhaust"}) {
                if (new File(command).delete()) {
                    doing = command;
                    System.out.println("doing " + command);
                }
            }
            switch (doing) {
                case "first":
                    first();
                    break;
                case "second":
                    second();
                    break;
                case "idle":
                    Work.sleep(20);
                    break;
                case "exhaust":
                    HOARD.add(new long[1 << 20]);
                    break;
                default:
                    return;
            }
        }
    }

    // Each leaves most of the core to the tests that run beside it.

    static void first() {
        Work.spin(2_000_000);
        Work.sleep(10);
    }

    static void second() {
        Work.spin(2_000_000);
        Work.sleep(10);
    }
}
