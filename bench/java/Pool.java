/**
 * A service whose threads each serve about ten requests a second, until its input ends. A request
 * computes, allocates and takes two locks. Argument: the number of threads.
 */
public class Pool {
    public static void main(String[] args) throws Exception {
        for (int i = Integer.parseInt(args[0]); i > 0; i--) {
            Work.start("pool-" + i, Soak.forever("requests", 200, Soak::serve));
        }
        Work.sleep(5000);
        System.out.println("warm");
        System.in.read();
        System.exit(0);
    }
}
