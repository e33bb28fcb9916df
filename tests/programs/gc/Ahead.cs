// Records a profile for the multicore JIT. With an argument it waits for that to compile Step.
using System;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

static class Ahead
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Step() => Environment.TickCount;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Next() => Environment.TickCount;

    static long ByOtherThreads() => JitInfo.GetCompiledMethodCount() - JitInfo.GetCompiledMethodCount(true);

    static void Main(string[] arguments)
    {
        long before = ByOtherThreads();
        ProfileOptimization.SetProfileRoot(".");
        ProfileOptimization.StartProfile("start.profile");
        while (arguments.Length > 0 && ByOtherThreads() < before + 2)
            Thread.Sleep(1);
        Step();
        Next();
        Console.WriteLine("{\"pid\": " + Environment.ProcessId + "}");
    }
}
