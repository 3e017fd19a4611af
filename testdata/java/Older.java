import java.util.ArrayList;
import java.util.List;

/** Keeps 96 MiB and prints "ready". From then on it keeps half a MiB more before each collection, for a minute or so. */
public class Older {
    static final List<byte[]> KEPT = new ArrayList<>();

    public static void main(String[] args) {
        keep(96 * 1024);
        System.out.println("ready");
        for (int i = 0; i < 300; i++) {
            System.gc();
            Work.sleep(200);
            keep(512);
        }
    }

    static void keep(int kibibytes) {
        for (int i = 0; i < kibibytes; i++) {
            KEPT.add(new byte[1024 - 16]);
        }
    }
}
