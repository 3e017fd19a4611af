import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** Prints what H2 answers to some queries, and to a mistake. */
public final class Queries {
    public static void main(String[] args) throws SQLException {
        try (Connection db = DriverManager.getConnection("jdbc:h2:mem:"); Statement sql = db.createStatement()) {
            sql.execute("create table t(id int primary key, name varchar(20), amount decimal(9, 2))");
            sql.execute("insert into t select x, 'n' || mod(x, 7), x * 1.5 from system_range(1, 300)");
            sql.execute("update t set amount = amount * 2 where mod(id, 3) = 0");
            try (ResultSet rows = sql.executeQuery("select a.name, sum(b.amount) from t a join t b on a.id = b.id + 1 group by a.name order by 2")) {
                while (rows.next()) System.out.println(rows.getString(1) + " " + rows.getString(2));
            }
            sql.execute("insert into t values(1, 'again', 0)");
        } catch (SQLException e) {
            System.out.println(e.getMessage());
        }
    }
}
