// SPDX-License-Identifier: GPL-2.0-only
// Two call chains that alternate within microseconds, on three threads. Each method is on one line.
// The argument is the CPU time to use, in milliseconds.
import java.lang.management.ManagementFactory;

public class TwoChains extends Thread {
    interface Step { long take(long x); }
    static class StepA implements Step { public long take(long x) { return leafA(x) + 1; } }
    static class StepB implements Step { public long take(long x) { return leafB(x) + 2; } }
    static class StepC implements Step { public long take(long x) { return x; } }

    static final Step[] steps = { new StepA(), new StepB(), new StepC() };
    static long nanoseconds;
    static long sink;
    static long rounds = 2000;

    static long leafA(long x) { for (long i = 0; i < rounds; i++) x = x * 31 + (x >> 7); return x; }
    static long leafB(long x) { for (long i = 0; i < rounds; i++) x = x * 33 ^ (x >> 9); return x; }
    static long dispatch(int i, long x) { return steps[i].take(x); }
    static long middleA(long x) { return dispatch(0, x) + 3; }
    static long middleB(long x) { return dispatch(1, x) + 4; }
    static long outerA(long x) { return middleA(x) + 5; }
    static long outerB(long x) { return middleB(x) + 6; }

    static long cpuTime() { return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime(); }

    public void run() {
        long x = 1;

        // A third receiver keeps the call in dispatch() virtual.
        for (int i = 0; i < 20000; i++)
            x = steps[i % 3] instanceof StepC ? dispatch(2, x) : x;
        for (long end = cpuTime() + nanoseconds; cpuTime() < end;) {
            for (int i = 0; i < 100; i++) {
                x = outerA(x);
                x = outerB(x);
            }
        }
        sink = x;
    }

    public static void main(String[] arguments) {
        nanoseconds = Long.parseLong(arguments[0]) * 1000000 / 3;
        for (int i = 0; i < 3; i++)
            new TwoChains().start();
    }
}
