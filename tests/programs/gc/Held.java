// Threads in each state, under constant collections. Prints how many there were.
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.channels.Selector;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;

public class Held {
    static volatile boolean done;
    static Object sink, kept;

    interface Work {
        void run() throws IOException, InterruptedException;
    }

    static void loop() {
        long sum = 0;
        while (!done)
            sum = sum * 31 + 7;
        sink = sum;
    }

    static void allocate() {
        while (!done)
            sink = new byte[200];
    }

    static Thread start(String name, Work work) {
        Thread thread = new Thread(() -> {
            try {
                work.run();
            } catch (IOException | InterruptedException error) {
                throw new IllegalStateException(error);
            }
        }, name);
        thread.start();
        return thread;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        long milliseconds = Long.parseLong(arguments[0]);
        Selector selector = Selector.open();
        CountDownLatch over = new CountDownLatch(1);
        for (int i = 0; i < 500000; i++)
            kept = new Object[] {kept};
        List<Thread> threads = Arrays.asList(
            start("loop", Held::loop),
            start("allocate", Held::allocate),
            start("native", () -> selector.select(milliseconds)),
            start("sleep", () -> Thread.sleep(milliseconds)),
            start("wait", over::await));
        for (long end = System.nanoTime() + milliseconds * 1000000; System.nanoTime() < end; Thread.sleep(10))
            System.gc();
        done = true;
        over.countDown();
        for (Thread thread : threads)
            thread.join();
        System.out.println(ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(bean -> bean.getCollectionCount()).sum());
    }
}
