import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** Prints how many collections it had, and the options that its children would get. */
public class Garbage {
    static Object kept;

    static void litter() { kept = new byte[1000]; }

    public static void main(String[] arguments) {
        for (int i = 0; i < 300000; i++) {
            litter();
        }
        System.gc();
        long count = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            count += collector.getCollectionCount();
        }
        System.out.println(count + " " + System.getenv("JAVA_TOOL_OPTIONS") + " " + System.getProperty("mine"));
    }
}
