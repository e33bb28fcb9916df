// Threads in each state, under constant collections. Runs on .NET and on Mono, and prints how many there were.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

static class Held
{
    static volatile bool done;
    public static object sink;
    static readonly ManualResetEvent Over = new ManualResetEvent(false);

    [DllImport("libc")]
    static extern int usleep(uint microseconds);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Loop()
    {
        long sum = 0;
        while (!done)
            sum = sum * 31 + 7;
        sink = sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Allocate()
    {
        while (!done)
            sink = new byte[200];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CallNative(int milliseconds)
    {
        // Mono's signals cut the call short.
        var clock = Stopwatch.StartNew();
        while (clock.ElapsedMilliseconds < milliseconds)
            usleep((uint)Math.Max(milliseconds - clock.ElapsedMilliseconds, 1) * 1000);
    }

    static Thread Start(string name, ThreadStart work)
    {
        var thread = new Thread(work) { Name = name };
        thread.Start();
        return thread;
    }

    static void Main(string[] arguments)
    {
        int milliseconds = int.Parse(arguments[0]);
        object[] chain = null;
        for (int i = 0; i < 500000; i++)
            chain = new object[] { chain };
        var threads = new[]
        {
            Start("loop", Loop),
            Start("allocate", Allocate),
            Start("native", () => CallNative(milliseconds)),
            Start("sleep", () => Thread.Sleep(milliseconds)),
            Start("wait", () => Over.WaitOne()),
        };
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds; Thread.Sleep(10))
            GC.Collect();
        done = true;
        Over.Set();
        foreach (var thread in threads)
            thread.Join();
        GC.KeepAlive(chain);
        Console.WriteLine(GC.CollectionCount(GC.MaxGeneration));
    }
}
