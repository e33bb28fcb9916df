// Does nothing but the kind of work that makes the most events.
using System;
using System.Runtime.InteropServices;

class Mortal
{
    ~Mortal() => Garbage.Sink = null;
}

static class Garbage
{
    public static object Sink;

    static void Main(string[] arguments)
    {
        string work = arguments[0];
        for (int i = 0; work == "allocate" && i < 20_000_000; i++)
            Sink = new byte[100];
        for (int i = 0; work == "finalize" && i < 500_000; i++)
            Sink = new Mortal();
        for (int i = 0; work == "pin" && i < 1000; i++)
            GCHandle.Alloc(new byte[100], GCHandleType.Pinned);
        for (int i = 0; work == "pin" && i < 100; i++)
            GC.Collect();
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }
}
