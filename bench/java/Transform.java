import java.io.StringReader;
import java.io.StringWriter;
import javax.xml.transform.Templates;
import javax.xml.transform.TransformerException;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.stream.StreamResult;
import javax.xml.transform.stream.StreamSource;

/** The JDK's XSLT processor parses a list of orders, sorts it and writes it as a table. */
final class Transform extends Program {
    private static final String STYLE = "<x:stylesheet version='1.0' xmlns:x='http://www.w3.org/1999/XSL/Transform'>"
            + "<x:template match='/'><table><x:for-each select='//order[@total &gt; 20]'><x:sort select='customer'/>"
            + "<tr><td><x:value-of select='translate(customer, \"c\", \"C\")'/></td>"
            + "<td><x:value-of select='format-number(@total * 1.2, \"#.00\")'/></td></tr>"
            + "</x:for-each></table></x:template></x:stylesheet>";

    private final String orders;
    private Templates style;

    Transform() {
        StringBuilder text = new StringBuilder("<orders>");
        for (int i = 0; i < 10_000; i++) {
            text.append("<order total='").append(i * 37 % 500).append("'><customer>c").append(i * 7919 % 1000).append("</customer></order>");
        }
        orders = text.append("</orders>").toString();
    }

    @Override
    void round() throws TransformerException {
        if (style == null) {
            style = TransformerFactory.newInstance().newTemplates(new StreamSource(new StringReader(STYLE)));
        }
        StringWriter table = new StringWriter();
        style.newTransformer().transform(new StreamSource(new StringReader(orders)), new StreamResult(table));
        Work.sink += table.getBuffer().length();
    }
}
