/** Has its methods compiled, then prints the JVM's own stack trace and waits for a line below them. */
public class Waiting {
    static boolean isWarm;

    static int print(Throwable trace) {
        StringBuilder text = new StringBuilder();

        for (StackTraceElement frame : trace.getStackTrace()) {
            text.append(frame.getClassName()).append('.').append(frame.getMethodName()).append(' ')
                .append(frame.getFileName()).append(' ').append(frame.getLineNumber()).append(';');
        }
        System.out.println(text);
        return 0;
    }

    /** It is never compiled, so that the new branch makes no caller leave its compiled code. */
    static int interpreted() throws Exception {
        return isWarm ? print(new Throwable()) + System.in.read() : 0;
    }

    static int inner() throws Exception {
        return interpreted() + 1;
    }

    static int middle() throws Exception {
        return inner() + 1;
    }

    static int outer() throws Exception {
        return middle() + 1;
    }

    public static void main(String[] arguments) throws Exception {
        for (int round = 0; round <= 20000; round++) {
            isWarm = round == 20000;
            outer();
        }
    }
}
