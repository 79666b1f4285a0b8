// SPDX-License-Identifier: GPL-2.0-only
// Defines classes of one shape, runs each for a moment, and lets it be unloaded. Class number N is
// named GenN, and is called only through via(N % 3). The arguments are the number of classes, the
// calls of each, and after how many classes to collect garbage.
import java.nio.charset.StandardCharsets;
import java.util.function.LongUnaryOperator;

public class Churn extends ClassLoader {
    public static class Gen000000 implements LongUnaryOperator {
        static long work000000(long x) {
            for (long i = 0; i < 2000; i++)
                x = x * 31 + (x >> 7);
            return x;
        }

        public long applyAsLong(long x) { return work000000(x) + 1; }
    }

    static long via0(LongUnaryOperator code, long x) { return code.applyAsLong(x) + 1; }
    static long via1(LongUnaryOperator code, long x) { return code.applyAsLong(x) + 2; }
    static long via2(LongUnaryOperator code, long x) { return code.applyAsLong(x) + 3; }

    LongUnaryOperator define(String template, int number) throws Exception {
        byte[] bytes = template.replace("000000", Integer.toString(100000 + number))
                               .getBytes(StandardCharsets.ISO_8859_1);

        return (LongUnaryOperator)defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
    }

    public static void main(String[] arguments) throws Exception {
        String template = new String(Churn.class.getResourceAsStream("Churn$Gen000000.class").readAllBytes(),
                                     StandardCharsets.ISO_8859_1);
        long x = 1;

        for (int number = 1; number <= Integer.parseInt(arguments[0]); number++) {
            LongUnaryOperator code = new Churn().define(template, number);
            int way = (100000 + number) % 3;

            for (int calls = Integer.parseInt(arguments[1]); calls > 0; calls--)
                x = way == 0 ? via0(code, x) : way == 1 ? via1(code, x) : via2(code, x);
            code = null;
            if (number % Integer.parseInt(arguments[2]) == 0)
                System.gc();
        }
    }
}
