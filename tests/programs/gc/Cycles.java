// Three collections on request.
public class Cycles {
    public static void main(String[] arguments) {
        for (int i = 0; i < 3; i++)
            System.gc();
    }
}
