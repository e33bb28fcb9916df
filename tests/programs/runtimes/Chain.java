/** Usage: Chain MILLISECONDS */
public class Chain {
    static native int spin();

    static int inner() { return spin() + 1; }

    static int middle() { return inner() + 1; }

    static int outer() { return middle() + 1; }

    public static void main(String[] arguments) {
        System.load(new java.io.File("libnative.so").getAbsolutePath());
        int endMs = spin() + Integer.parseInt(arguments[0]);

        while (outer() < endMs) { }
        System.out.println("done");
    }
}
