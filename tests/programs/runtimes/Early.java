/** An agent that does all the work, before the JVM has started. */
public class Early {
    static int sink;

    static void work() {
        for (int i = 0; i < 10000; i++) {
            sink = sink * 31 + i;
        }
    }

    public static void premain(String options) {
        for (long end = System.nanoTime() + 500_000_000; System.nanoTime() < end;) {
            work();
        }
        if ("halt".equals(options)) {
            Runtime.getRuntime().halt(0);
        }
    }

    public static void main(String[] arguments) { }
}
