// SPDX-License-Identifier: GPL-2.0-only
// Two call chains that alternate, with calls of native code between them. The argument is the time
// to run for, in milliseconds.
public class Chains {
    static long sum;

    static void leafA() {
        for (int i = 0; i < 20000; i++)
            sum += i % 7;
    }

    static void leafB() {
        for (int i = 0; i < 20000; i++)
            sum ^= sum % 11 + i;
    }

    static void middleA() {
        leafA();
    }

    static void middleB() {
        leafB();
    }

    static void outerA() {
        middleA();
    }

    static void outerB() {
        middleB();
    }

    public static void main(String[] arguments) {
        long end = System.nanoTime() + Long.parseLong(arguments[0]) * 1000000;

        while (System.nanoTime() < end) {
            outerA();
            outerB();
        }
    }
}
