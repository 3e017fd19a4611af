package shop;

import org.junit.Test;

public class SumTest {
    @Test
    public void adds() {
        for (int i = 0; i < 4; i++) new Sum().add();
    }
}
