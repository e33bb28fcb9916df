import java.io.File;
import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Each scene ends in probe, which prints the JVM's own stack trace and then spins in C. It is its own agent. */
public class Traces {
    static Instrumentation instrumentation;
    static boolean isWarm;

    static native int spin(int times);

    /** The same, in code that no unwinder can leave. */
    static native int spinLost(int times);

    public static int probe() {
        // On one line, so that the trace is that of the spin.
        return isWarm ? print(new Throwable()) + spin(15) : spin(0);
    }

    static int print(Throwable trace) {
        StringBuilder text = new StringBuilder();

        for (StackTraceElement frame : trace.getStackTrace()) {
            text.append(frame.getClassName()).append('.').append(frame.getMethodName()).append(' ')
                .append(frame.getFileName()).append(' ').append(frame.getLineNumber()).append(';');
        }
        System.out.println(text);
        return 0;
    }

    static int recurse(int depth) {
        if (depth == 0) {
            return probe();
        }
        return recurse(depth - 1) + 1;
    }

    /** It is never compiled, and has arguments on the stack and locals, by which it extends its caller's frame. */
    static long interpreted(int a, long b, int c, double d, int e, int f, int g, int h, int i) {
        long sum = a + b + c;
        long other = (long) d + e + f;

        return sum + other + g + h + recurse(i);
    }

    static long compiled() {
        return interpreted(1, 2, 3, 4, 5, 6, 7, 8, 2) + 1;
    }

    public static int reflected() {
        return probe() + 1;
    }

    static class Initialized {
        static int value = probe();
    }

    /** Copies of it are loaded under other names, and it is redefined. */
    public static class Kind0 implements Runnable {
        @Override
        public void run() {
            probe();
        }
    }

    static byte[] patchedKind(String from, String to) throws Exception {
        String bytes = new String(Files.readAllBytes(Paths.get("Traces$Kind0.class")), StandardCharsets.ISO_8859_1);

        return bytes.replaceAll(from, to).getBytes(StandardCharsets.ISO_8859_1);
    }

    static class Loader extends ClassLoader {
        Runnable load(byte[] bytes) throws Exception {
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void replaceClasses() throws Exception {
        for (int i = 1; i <= 3; i++) {
            new Loader().load(patchedKind("Kind0", "Kind" + i)).run();
            System.gc();
        }
        new Kind0().run();
        // The table of run's lines has two entries, at bytecodes 0 and 4. This adds 256 to the first line.
        byte[] moved = patchedKind("(?s)(\0\2\0\0)\0(.\0\4)", "$1\1$2");

        instrumentation.redefineClasses(new ClassDefinition(Kind0.class, moved));
        new Kind0().run();
    }

    /** Its callers stay frozen in the heap, some in a chunk of their own, since only a few frames are thawed at once. */
    static long afterYield(int depth) {
        if (depth % 20 == 0) {
            Thread.yield();
        }
        return depth == 0 ? compiled() : afterYield(depth - 1) + 1;
    }

    static void onVirtualThread() throws Exception {
        ExecutorService threads = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);

        for (int round = 0; round <= 300; round++) {
            isWarm = round == 0 || round == 300;
            threads.submit(() -> afterYield(40)).get();
        }
    }

    public static void premain(String options, Instrumentation given) {
        instrumentation = given;
    }

    public static void main(String[] arguments) throws Exception {
        System.load(new File("libnative.so").getAbsolutePath());
        if (arguments[0].equals("virtual")) {
            onVirtualThread();
            return;
        }
        if (arguments[0].equals("outside")) {
            spinLost(15);
            spin(-1);
            return;
        }
        for (int round = 0; round <= 20000; round++) {
            isWarm = round == 0 || round == 20000;
            compiled();
        }
        Runnable lambda = () -> probe();

        lambda.run();
        Traces.class.getMethod("reflected").invoke(null);
        Initialized.value++;
        replaceClasses();
    }
}
