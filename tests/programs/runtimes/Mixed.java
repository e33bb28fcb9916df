import java.lang.management.ManagementFactory;

/** Usage: Mixed MILLISECONDS. It spends that CPU time where frames are built and dropped, and in the JVM's stubs. */
public class Mixed {
    interface Step {
        int take(int value);
    }

    static final Step[] STEPS = {Mixed::add, Mixed::multiply, Mixed::flip};
    static int[] from = new int[2000];
    static int[] to = new int[2000];

    static int add(int value) { return value + 1; }

    static int multiply(int value) { return value * 3; }

    static int flip(int value) { return ~value; }

    static int dispatch() {
        int value = 0;

        for (int i = 0; i < 2000; i++) {
            value = STEPS[i % 3].take(value);
        }
        return value;
    }

    static int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

    static int fail(int depth) {
        if (depth == 0) {
            throw new IllegalStateException();
        }
        return fail(depth - 1) + 1;
    }

    static int recover() {
        try {
            return fail(8);
        } catch (IllegalStateException expected) {
            return 0;
        }
    }

    static int leaf(int a, int b, int c, int d, int e, int f, int g, int h) { return a + b + c + d + e + f + g + h; }

    /** It is never compiled, so calls into it and out of it go through adapters. */
    static int interpreted(int a, int b, int c, int d, int e, int f, int g, long h) {
        int sum = a + (int) h;

        return leaf(sum, b, c, d, e, f, g, 1);
    }

    static int adapt() {
        int value = 0;

        for (int i = 0; i < 500; i++) {
            value += interpreted(i, 1, 2, 3, 4, 5, 6, 7);
        }
        return value;
    }

    static int intrinsics() {
        double sum = 0;

        for (int i = 0; i < 20; i++) {
            System.arraycopy(from, 0, to, 0, from.length);
            sum += Math.sin(i) + Math.log(i + 1) + System.nanoTime();
        }
        return (int) sum;
    }

    static int round() { return dispatch() + fib(15) + recover() + adapt() + intrinsics(); }

    public static void main(String[] arguments) {
        long endNs = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() + Long.parseLong(arguments[0]) * 1000000;

        while (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < endNs) {
            round();
        }
    }
}
