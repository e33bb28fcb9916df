// Prints its variables and those of a child, but for the ones that every profiled process has.
using System;
using System.Collections;
using System.Diagnostics;
using System.Linq;

static class Variables
{
    static void Main()
    {
        var own = Environment.GetEnvironmentVariables().Cast<DictionaryEntry>().Select(each => $"{each.Key}={each.Value}");
        var start = new ProcessStartInfo("env") { RedirectStandardOutput = true };

        start.Environment.Remove("LD_PRELOAD");
        var childs = Process.Start(start).StandardOutput.ReadToEnd().Split('\n');

        foreach (string each in own.Concat(childs).OrderBy(each => each, StringComparer.Ordinal))
            if (!each.StartsWith("LD_PRELOAD=") && !each.StartsWith("PREPROF_"))
                Console.WriteLine(each);
    }
}
