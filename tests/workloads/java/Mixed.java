// SPDX-License-Identifier: GPL-2.0-only
// The arguments are what to do, and for how many milliseconds of the thread's CPU time.
import java.lang.management.ManagementFactory;

public class Mixed {
    static final Object lock = new Object();
    static long end;
    static volatile long sink;

    static long now() { return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime(); }
    static boolean running() { return now() < end; }

    static void spin() {
        for (long i = 0; i < 100000; i++)
            sink += i;
    }

    static void holdLock(Thread waiter) throws InterruptedException {
        synchronized (lock) {
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED)
                Thread.sleep(1);
            Thread.sleep(10);
        }
    }

    static void waitForLock() {
        synchronized (lock) {
            spin();
        }
    }

    static void monitor() throws InterruptedException {
        for (int i = 0; i < 10; i++) {
            Thread waiter = new Thread(Mixed::waitForLock, "waiter");

            holdLock(waiter);
            waiter.join();
        }
    }

    static native void inC();

    static void calledFromC() { spin(); }

    static void jni() {
        System.loadLibrary("mixed");
        while (running())
            inC();
    }

    static class Base { long value() { return 1; } }
    static class Late extends Base { long value() { return 2; } }
    static Base base = new Base();

    // Loading Late deoptimises hot(), while it is waiting for this call to return.
    static void rare() throws Exception {
        base = (Base)Class.forName("Mixed$Late").getDeclaredConstructor().newInstance();
        while (running())
            spin();
    }

    static void maybeRare(boolean last) throws Exception { if (last) rare(); }

    static long inlined(boolean last) throws Exception {
        maybeRare(last);
        return base.value();
    }

    static long hot(boolean last) throws Exception { return inlined(last) + 1; }

    static void deoptimise() throws Exception {
        for (int i = 0; i < 30000; i++)
            sink += hot(false);
        hot(true);
    }

    static void copy() {
        int[] from = new int[20000], to = new int[20000];

        while (running())
            System.arraycopy(from, 0, to, 0, from.length);
    }

    static void recurse(int depth) {
        if (depth > 0)
            recurse(depth - 1);
        else
            while (running())
                spin();
    }

    static void yielding(int depth) {
        if (depth > 0)
            yielding(depth - 1);
        else
            for (int i = 0; i < 200; i++) {
                spin();
                Thread.yield();
            }
    }

    static void virtual() throws Exception {
        Runnable task = () -> yielding(10);

        ((Thread)Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    // With the serial collector, this loop has no safepoint, and the next one is in afterLoop().
    static void counted(int rounds) {
        long x = sink;

        for (int i = 0; i < rounds; i++)
            x = x * 31 + (x >> 7);
        sink = x;
    }

    static void afterLoop() { notInlined(); }
    static void notInlined() { }

    static void loopOnce(int rounds) {
        counted(rounds);
        afterLoop();
    }

    static void loop() {
        for (int i = 0; i < 30000; i++)
            loopOnce(100 + i % 100);
        while (running())
            loopOnce(1000000);
    }

    static void park() throws Exception {
        System.out.println("ready");
        System.in.read();
    }

    public static void main(String[] arguments) throws Exception {
        for (String what : arguments[0].split(",")) {
            end = now() + Long.parseLong(arguments[1]) * 1000000;
            switch (what) {
            case "monitor": monitor(); break;
            case "jni": jni(); break;
            case "deoptimise": deoptimise(); break;
            case "copy": copy(); break;
            case "recurse": recurse(500); break;
            case "loop": loop(); break;
            case "park": park(); break;
            case "virtual": virtual(); break;
            }
        }
    }
}
