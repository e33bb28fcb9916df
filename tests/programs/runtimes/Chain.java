/** Usage: Chain MILLISECONDS. It warms the methods up first, so that they are compiled. */
public class Chain {
    static native int spin(int times);

    static int inner(int times) { return spin(times) + 1; }

    static int middle(int times) { return inner(times) + 1; }

    static int outer(int times) { return middle(times) + 1; }

    public static void main(String[] arguments) {
        System.load(new java.io.File("libnative.so").getAbsolutePath());
        for (int i = 0; i < 30000; i++) {
            outer(0);
        }
        int endMs = outer(1) + Integer.parseInt(arguments[0]);

        while (outer(1) < endMs) { }
        System.out.println("done");
    }
}
