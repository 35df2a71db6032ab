package workloads;

import java.util.concurrent.locks.LockSupport;

/** Starts threads that wait for ever, has the collector move them, and overwrites their old places. */
public final class Moved {
    static volatile Object garbage;

    private Moved() {}

    public static void main(String[] args) throws Exception {
        for (int index = 0; index < Integer.parseInt(args[0]); index++) {
            Thread thread = new Thread(Moved::stay, "a thread whose name has been moved " + index);
            thread.setDaemon(true);
            thread.start();
            litter(100);
        }
        System.gc();
        litter(20_000);
        System.out.println("{}");
        System.in.read();
    }

    private static void stay() {
        for (;;) {
            LockSupport.park();
        }
    }

    private static void litter(int kilobytes) {
        for (int count = 0; count < kilobytes; count++) {
            garbage = new byte[1000];
        }
    }
}
