import java.lang.management.ManagementFactory;
import java.util.TreeMap;

/** Prints all that a JVM tells of how it was started. */
public class Inputs {
    public static void main(String[] arguments) {
        TreeMap<String, String> variables = new TreeMap<>(System.getenv());

        variables.keySet().removeIf(name -> name.equals("LD_PRELOAD") || name.startsWith("PREPROF_"));
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments());
        System.out.println(variables);
        System.out.println(new TreeMap<>(System.getProperties()));
    }
}
