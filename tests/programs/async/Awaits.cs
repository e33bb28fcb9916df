// Two roots, Heavy and Light, await Shared with a load of 3 to 1, in each of several ways.
// Shared spins in a function that is named after its real root, so a wrong root can be told.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading.Channels;
using System.Threading.Tasks;

static class Awaits
{
    static long sink;
    static int steps;

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Spin()
    {
        long value = 1;
        for (int i = 0; i < steps; i++)
            value = (value ^ i) * 0x100000001b3;
        return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ForHeavy() => sink += Spin();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ForLight() => sink += Spin();

    static async Task AfterDelay(Action work)
    {
        await Task.Delay(1);
        work();
    }

    static async Task AfterYield(Action work)
    {
        await Task.Yield();
        work();
    }

    static async Task AfterChannel(Action work)
    {
        var channel = Channel.CreateUnbounded<int>();
        _ = Task.Delay(1).ContinueWith(_ => channel.Writer.TryWrite(1));
        await channel.Reader.ReadAsync();
        work();
    }

    static async Task InRun(Action work) => await Task.Run(work);

    static async Task InLambda(Action work) => await Task.Run(async () =>
    {
        work();
        await Task.Delay(1);
    });

    static async ValueTask AfterValueTask(Action work)
    {
        await Task.Yield();
        work();
    }

    static async Task InWhenAll(Action work) => await Task.WhenAll(AfterDelay(work), AfterYield(() => { }));

    static async Task Finisher() => await Task.Delay(1);

    // This goes on inside the call that completes Finisher, whose frames are still on the stack.
    static async Task AfterInline(Action work)
    {
        await Finisher();
        work();
    }

    // The work comes before the first real wait, when there is no task yet.
    static async Task BeforeWait(Action work)
    {
        work();
        await Task.Yield();
    }

    // This builder's tasks have no events.
    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder))]
    static async ValueTask Pooled(Action work)
    {
        await Task.Yield();
        work();
    }

    static async Task Shared(string way, Action work)
    {
        switch (way)
        {
            case "delay": await AfterDelay(work); break;
            case "yield": await AfterYield(work); break;
            case "channel": await AfterChannel(work); break;
            case "run": await InRun(work); break;
            case "lambda": await InLambda(work); break;
            case "value": await AfterValueTask(work); break;
            case "all": await InWhenAll(work); break;
            case "inline": await AfterInline(work); break;
            case "before": await BeforeWait(work); break;
            case "pooled": await Pooled(work); break;
            default: throw new ArgumentException(way);
        }
    }

    // A method has no task until it first waits, so each root does that at once.
    static async Task Heavy(string way, int rounds)
    {
        await Task.Yield();
        for (int i = 0; i < 3 * rounds; i++)
            await Shared(way, ForHeavy);
    }

    static async Task Light(string way, int rounds)
    {
        await Task.Yield();
        for (int i = 0; i < rounds; i++)
            await Shared(way, ForLight);
    }

    // Arguments: rounds, steps of each spin, and the ways.
    static void Main(string[] args)
    {
        int rounds = int.Parse(args[0]);
        var watch = Stopwatch.StartNew();

        steps = int.Parse(args[1]);
        foreach (string way in args[2..])
            Task.WaitAll(Heavy(way, rounds), Light(way, rounds));
        Console.WriteLine($"{watch.Elapsed.TotalMilliseconds:F1} ms");
    }
}
