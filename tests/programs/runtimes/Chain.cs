// For CoreCLR and Mono. Usage: Chain MILLISECONDS [callback]
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Demo
{
    static class Chain
    {
        delegate int Callback();

        [DllImport("./libnative.so")]
        static extern int native_spin();

        [DllImport("./libnative.so")]
        static extern int native_call_back(Callback callback);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Inner() { return native_spin() + 1; }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Middle() { return Inner() + 1; }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Outer() { return Middle() + 1; }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int ThroughNative(Callback callback) { return native_call_back(callback) + 1; }

        static void Main(string[] arguments)
        {
            Callback callback = Outer;
            int endMs = (arguments.Length > 1 ? ThroughNative(callback) : Outer()) + int.Parse(arguments[0]);

            while ((arguments.Length > 1 ? ThroughNative(callback) : Outer()) < endMs) { }
            Console.WriteLine("done");
        }
    }
}
