import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;

/** H2 fills, joins, updates and drops two tables in memory. */
final class Database extends Program {
    @Override
    void round() throws SQLException {
        Random random = new Random(1);
        try (Connection db = DriverManager.getConnection("jdbc:h2:mem:"); Statement sql = db.createStatement()) {
            sql.execute("create table customer(id int primary key, name varchar(20), region int)");
            sql.execute("create table sale(id int primary key, customer int references customer, amount decimal(9, 2))");
            sql.execute("insert into customer select x, 'name' || x, mod(x, 17) from system_range(0, 999)");
            try (PreparedStatement insert = db.prepareStatement("insert into sale values(?, ?, ?)")) {
                for (int i = 0; i < 10_000; i++) {
                    insert.setInt(1, i);
                    insert.setInt(2, random.nextInt(1000));
                    insert.setInt(3, random.nextInt(500));
                    insert.executeUpdate();
                }
            }
            for (int region = 0; region < 17; region++) {
                sql.executeUpdate("update sale set amount = amount * 1.1 where mod(id, 50) = " + region);
                try (ResultSet rows = sql.executeQuery("select name, sum(amount) s from sale join customer c on customer = c.id"
                        + " where region = " + region + " group by name order by s desc")) {
                    while (rows.next()) {
                        Work.sink += rows.getString(1).length();
                    }
                }
            }
        }
    }
}
