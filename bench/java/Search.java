import java.io.IOException;
import java.util.Random;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.BooleanClause;
import org.apache.lucene.search.BooleanQuery;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.PhraseQuery;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.store.ByteBuffersDirectory;
import org.apache.lucene.store.Directory;

/** Lucene indexes made-up documents in memory, and searches them. */
final class Search extends Program {
    @Override
    void round() throws IOException {
        Random random = new Random(1);
        try (Directory index = new ByteBuffersDirectory()) {
            try (IndexWriter writer = new IndexWriter(index, new IndexWriterConfig())) {
                for (int i = 0; i < 2000; i++) {
                    StringBuilder text = new StringBuilder();
                    for (int j = 0; j < 100; j++) {
                        text.append(word(random)).append(' ');
                    }
                    Document document = new Document();
                    document.add(new TextField("text", text.toString(), Field.Store.YES));
                    writer.addDocument(document);
                }
            }
            try (DirectoryReader reader = DirectoryReader.open(index)) {
                IndexSearcher searcher = new IndexSearcher(reader);
                for (int i = 0; i < 500; i++) {
                    BooleanQuery.Builder query = new BooleanQuery.Builder();
                    query.add(new TermQuery(new Term("text", word(random))), BooleanClause.Occur.SHOULD);
                    query.add(new PhraseQuery("text", word(random), word(random)), BooleanClause.Occur.SHOULD);
                    Work.sink += searcher.search(query.build(), 10).scoreDocs.length;
                }
            }
        }
    }

    /** A few words are common, and most are rare. */
    private static String word(Random random) {
        return "w" + Integer.toString((int) Math.pow(20_000, random.nextDouble()), 36);
    }
}
