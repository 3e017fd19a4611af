import java.io.FileOutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.concurrent.locks.ReentrantLock;

/** A thread takes a lock that is always free and writes to a device that never blocks, while collections stop it. */
public class Stopped {
    static Object[] kept = new Object[2_000_000];

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < kept.length; i++) {
            kept[i] = new int[2];
        }
        long end = Work.after(1.5);
        try (FileChannel device = new FileOutputStream("/dev/null").getChannel()) {
            Thread writer = Work.start("writer", () -> write(device, end));
            while (Work.before(end)) {
                Work.sleep(20);
                System.gc();
            }
            Work.join(writer);
        }
    }

    static void write(FileChannel device, long end) {
        ByteBuffer bytes = ByteBuffer.allocateDirect(64);
        ReentrantLock lock = new ReentrantLock();
        while (Work.before(end)) {
            lock.lock();
            Work.unchecked(() -> device.write(bytes.duplicate()));
            lock.unlock();
        }
    }
}
