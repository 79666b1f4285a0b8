// SPDX-License-Identifier: GPL-2.0-only
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** The calls of calls.c, from Java. It then waits, so that its names can still be read. */
public class Calls {
    static FileChannel sink;

    static void leaf(int size) throws Exception {
        sink.write(ByteBuffer.allocate(size), 0);
    }

    static void often() throws Exception {
        for (int i = 0; i < 9000; i++)
            leaf(10);
    }

    static void seldom() throws Exception {
        for (int i = 0; i < 1000; i++)
            leaf(1000);
    }

    public static void main(String[] args) throws Exception {
        sink = FileChannel.open(Path.of("/dev/null"), StandardOpenOption.WRITE);
        often();
        seldom();
        Thread.sleep(500);
    }
}
