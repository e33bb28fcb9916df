// Null references, which the runtime catches as signals on an alternate stack.
using System;
using System.Runtime.CompilerServices;

static class Faults
{
	[MethodImpl(MethodImplOptions.NoInlining)]
	static int Length(string text) => text.Length;

	static void Main()
	{
		int caught = 0;
		for (int i = 0; i < 10000; i++) {
			try {
				Length(null);
			} catch (NullReferenceException) {
				caught++;
			}
		}
		Console.WriteLine(caught);
	}
}
