// Provokes every kind of collection, then prints the runtime's own counts as JSON.
using System;
using System.Collections.Generic;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Threading;

class Link
{
    public Link Next;
    public long A, B, C;
}

class Mortal
{
    public static int Finalized;

    ~Mortal() => Interlocked.Increment(ref Finalized);
}

static class Collect
{
    static readonly List<Link> Kept = new();
    static object sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Churn(int count, int keepOneIn)
    {
        Link chain = null;
        for (int i = 0; i < count; i++)
        {
            var link = new Link { A = i, B = Twice(i), C = Apart(i) };
            sink = link;
            if (i % keepOneIn == 0)
                (link.Next, chain) = (chain, link);
        }
        Kept.Add(chain);
    }

    static long Twice(int value) => value * 2L;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Apart(int value) => value + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeMortals()
    {
        for (int i = 0; i < 100; i++)
            sink = new Mortal();
        sink = null;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Report()
    {
        long methods = JitInfo.GetCompiledMethodCount();
        int young = GC.CollectionCount(0), middle = GC.CollectionCount(1), old = GC.CollectionCount(2);
        Console.WriteLine(JsonSerializer.Serialize(new Dictionary<string, object>
        {
            ["pid"] = Environment.ProcessId,
            ["by_generation"] = new[] { young - middle, middle - old, old },
            ["pause_ms"] = GC.GetTotalPauseDuration().TotalMilliseconds,
            ["allocated_bytes"] = GC.GetTotalAllocatedBytes(),
            ["finalized"] = Mortal.Finalized,
            ["is_server"] = GCSettings.IsServerGC,
            ["methods"] = methods,
        }));
    }

    static void PauseAtLength()
    {
        Churn(5_000_000, 1);
        while (GC.GetTotalPauseDuration().TotalSeconds < 1)
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
    }

    static void Main(string[] arguments)
    {
        var pinned = GCHandle.Alloc(new short[500], GCHandleType.Pinned);
        MakeMortals();
        Churn(2_000_000, 4);
        GC.Collect();
        GC.WaitForPendingFinalizers();
        for (int round = 0; round < 4; round++)
        {
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            for (int i = 0; i < 40; i++)
            {
                sink = new byte[1 << 20];
                Churn(20_000, 50);
            }
            GC.Collect(round % 2);
        }
        // Large objects that outgrow the heap during a background collection are made to wait.
        for (int i = 0; arguments.Length > 0 && i < 160; i++)
        {
            if (i % 20 == 0)
                GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            sink = GC.AllocateUninitializedArray<byte>(16 << 20);
        }
        if (Environment.GetEnvironmentVariable("LONG_PAUSES") != null)
            PauseAtLength();
        // This waits for any background collection, and leaves too little garbage for another.
        GC.Collect();
        pinned.Free();
        Report();
        if (arguments.Length > 0)
            Environment.Exit(int.Parse(arguments[0]));
    }
}
