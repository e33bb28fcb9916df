// Time in managed code alone: through small methods that need no frame pointer, the precompiled
// class library, on-stack replacement, and the collector. Usage: Busy ROUNDS
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

static class Busy
{
    static long sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Leaf(int x)
    {
        for (int i = 0; i < 10; i++) x = x * 31 + (x >> 3);
        return x;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Thin(int x) { return Leaf(x) + 1; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Compare(string a, string b) { return (Thin(a.Length) & 0) + string.CompareOrdinal(a, b); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Round(int seed)
    {
        var words = new List<string>();

        for (int i = 0; i < 20000; i++) words.Add(Thin(seed + i).ToString());
        words.Sort(Compare);
        sink += words[0].Length;
    }

    static void Main(string[] arguments)
    {
        for (int i = 0; i < int.Parse(arguments[0]); i++) Round(i);
        GC.Collect();
        Console.WriteLine(GC.CollectionCount(0) + " " + GC.CollectionCount(GC.MaxGeneration));
    }
}
