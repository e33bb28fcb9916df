// Compiles its one hot method, says so, and then allocates in it until it is killed.
using System;
using System.Runtime.CompilerServices;

static class Busy
{
    static object sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long CompiledEarly(int rounds)
    {
        long sum = 0;
        for (int i = 0; i < rounds; i++)
        {
            for (int j = 0; j < 200; j++)
                sum = sum * 31 + j;
            sink = new byte[1000];
        }
        return sum;
    }

    static void Main()
    {
        CompiledEarly(1);
        Console.WriteLine("ready");
        for (;;)
            CompiledEarly(10000);
    }
}
