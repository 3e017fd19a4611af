/** Does next to nothing, so that starting and exiting are all of its cost. */
public class Hello {
    public static void main(String[] args) {
        System.out.println("hello");
    }
}
