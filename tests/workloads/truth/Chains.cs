// SPDX-License-Identifier: GPL-2.0-only
// Two call chains. The loop of LeafA is long enough for on-stack replacement. The argument is the
// time to run for, in milliseconds.
using System.Runtime.CompilerServices;

class Chains
{
    static long sum;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LeafA()
    {
        for (int i = 0; i < 20000000; i++)
            sum += i % 7;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LeafB()
    {
        for (int i = 0; i < 500; i++)
            sum ^= sum % 11 + i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void OuterA()
    {
        LeafA();
        sum++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void OuterB()
    {
        for (int i = 0; i < 10000; i++)
            LeafB();
    }

    static void Main(string[] arguments)
    {
        long end = System.Environment.TickCount64 + long.Parse(arguments[0]);

        while (System.Environment.TickCount64 < end)
        {
            OuterA();
            OuterB();
        }
    }
}
