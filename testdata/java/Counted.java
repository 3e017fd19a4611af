import java.io.DataInputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Does known amounts of what counters count. Arguments: the pages that the thread "faults" touches, the number of
 * short threads, and "wait" to read a line before the work and another after it. -Didle adds idle threads.
 */
public class Counted {
    static final int PAGE = 4096, BRIEF_PAGES = 200, SLEEPS = 100, MEBIBYTES = 8, COLLECTIONS = 3;

    public static void main(String[] args) throws Exception {
        int pages = Integer.parseInt(args[0]), briefs = Integer.parseInt(args[1]);
        boolean waits = args.length > 2;
        CountDownLatch go = new CountDownLatch(1), named = new CountDownLatch(1), done = new CountDownLatch(1);
        Runnable faults = toucher(pages);
        toucher(1).run();
        Thread worker = new Thread(() -> {
            try {
                named.countDown();
                go.await();
                faults.run();
                for (int i = 0; i < SLEEPS; i++) Thread.sleep(1);
                write();
                done.countDown();
                if (waits) Thread.sleep(Long.MAX_VALUE);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, "faults");
        for (int i = 0; i < Integer.getInteger("idle", 0); i++) {
            Thread idle = new Thread(() -> { while (true) LockSupport.park(); });
            idle.setDaemon(true);
            idle.start();
        }
        worker.setDaemon(true);
        worker.start();
        named.await();
        long before = waits ? collections() : 0;
        if (waits) {
            System.out.println("ready");
            System.in.read();
        }
        go.countDown();
        for (int i = 0; i < briefs; i++) {
            Thread brief = new Thread(toucher(BRIEF_PAGES), "brief-" + i);
            brief.start();
            brief.join();
        }
        send();
        if (waits) done.await();
        else worker.join();
        for (int i = 0; i < COLLECTIONS; i++) System.gc();
        System.out.println("truth collections " + (collections() - before));
        System.out.println("done");
        if (waits) System.in.read();
    }

    /** A write to a private mapping of a file copies one page, whatever the settings for huge pages are. */
    static Runnable toucher(int pages) throws Exception {
        File file = File.createTempFile("counted", null);
        try (RandomAccessFile access = new RandomAccessFile(file, "rw")) {
            file.delete();
            ByteBuffer[] parts = new ByteBuffer[(pages + BRIEF_PAGES - 1) / BRIEF_PAGES];
            access.write(new byte[BRIEF_PAGES * PAGE]);
            for (int i = 0; i < parts.length; i++) parts[i] = access.getChannel().map(FileChannel.MapMode.PRIVATE, 0, access.length());
            return () -> {
                for (int i = 0; i < pages; i++) parts[i / BRIEF_PAGES].put(i % BRIEF_PAGES * PAGE, (byte) 1);
            };
        }
    }

    static void write() throws Exception {
        try (OutputStream out = new FileOutputStream("/dev/null")) {
            byte[] block = new byte[4096];
            for (int i = 0; i < MEBIBYTES * 256; i++) out.write(block);
        }
    }

    /** Sends a mebibyte to itself over the loopback. */
    static void send() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
             Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
             Socket accepted = server.accept()) {
            byte[] block = new byte[4096];
            for (int i = 0; i < 256; i++) {
                client.getOutputStream().write(block);
                new DataInputStream(accepted.getInputStream()).readFully(block);
            }
        }
    }

    static long collections() {
        long sum = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) sum += collector.getCollectionCount();
        return sum;
    }
}
