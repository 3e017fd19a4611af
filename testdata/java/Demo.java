import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** What make demo profiles: it makes up a text, counts its words and sorts them. Argument: the seconds to run. */
public class Demo {
    public static void main(String[] args) {
        Random random = new Random(1);
        long end = System.nanoTime() + (long) (1e9 * (args.length > 0 ? Double.parseDouble(args[0]) : 3));
        int texts = 0;
        while (System.nanoTime() < end) {
            rank(count(write(random)));
            texts++;
        }
        System.out.println(texts + " texts");
    }

    static String write(Random random) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < 100_000; i++) {
            text.append(Integer.toString(random.nextInt(20_000), 36)).append(' ');
        }
        return text.toString();
    }

    static Map<String, Integer> count(String text) {
        Map<String, Integer> counts = new HashMap<>();
        for (String word : text.split("\\s+")) {
            counts.merge(word, 1, Integer::sum);
        }
        return counts;
    }

    static List<String> rank(Map<String, Integer> counts) {
        List<String> words = new ArrayList<>(counts.keySet());
        Collections.sort(words, (a, b) -> counts.get(b) - counts.get(a));
        return words;
    }
}
