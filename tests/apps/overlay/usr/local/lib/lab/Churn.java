import java.util.Random;
import java.util.Scanner;

/** Keeps 150 MiB alive. For each line of input it replaces 2 MiB of that, and answers. */
public class Churn {
    static final int OBJECT_BYTES = 32 << 10;

    public static void main(String[] arguments) {
        byte[][] live = new byte[(150 << 20) / OBJECT_BYTES][OBJECT_BYTES];
        Random random = new Random(1);
        Scanner input = new Scanner(System.in);
        while (input.hasNextLine()) {
            if (input.nextLine().equals("collect"))
                System.gc();
            for (int i = 0; i < (2 << 20) / OBJECT_BYTES; i++)
                live[random.nextInt(live.length)] = new byte[OBJECT_BYTES];
            System.out.println("done");
        }
    }
}
