package workloads;

import java.io.IOException;
import java.nio.file.Paths;
import java.util.Random;
import org.apache.lucene.analysis.standard.StandardAnalyzer;
import org.apache.lucene.document.Document;
import org.apache.lucene.document.Field;
import org.apache.lucene.document.StoredField;
import org.apache.lucene.document.TextField;
import org.apache.lucene.index.DirectoryReader;
import org.apache.lucene.index.IndexWriter;
import org.apache.lucene.index.IndexWriterConfig;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.NoMergePolicy;
import org.apache.lucene.index.Term;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.ScoreDoc;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.store.MMapDirectory;

/**
 * Searches a mapped Lucene index, which main() writes. Most requests ask for one popular word, and
 * a few for a rare one. The step "open FOLDER" reads the whole index once, so that all of it stays
 * in memory unless memory is short.
 */
final class Search implements Application {
    private static final int DOCUMENTS = 60_000;
    private static final int WORDS = 10_000;
    private static final int WORDS_EACH = 12;
    private static final int PICTURE_BYTES = 5000;
    private static final int POPULAR_HITS = 3;
    private static final int RARE_HITS = 100;
    private static final double RARE_SHARE = 0.03;

    private final Random random = new Random(1);
    private volatile IndexSearcher searcher;

    @Override
    public void handle(Exchange exchange) throws IOException {
        boolean rare = random.nextDouble() < RARE_SHARE;
        exchange.reply(findProducts(rare ? random.nextInt(WORDS) : 0, rare ? RARE_HITS : POPULAR_HITS) + "\n");
    }

    private int findProducts(int word, int hits) throws IOException {
        int bytes = 0;
        for (ScoreDoc hit : searcher.search(new TermQuery(new Term("text", "w" + word)), hits).scoreDocs) {
            bytes += searcher.doc(hit.doc).getBinaryValue("picture").length;
        }
        return bytes;
    }

    @Override
    public String step(String[] words) throws Exception {
        if (!words[0].equals("open")) return Application.super.step(words);
        DirectoryReader reader = DirectoryReader.open(new MMapDirectory(Paths.get(words[1])));
        for (LeafReaderContext segment : reader.leaves()) segment.reader().checkIntegrity();
        searcher = new IndexSearcher(reader);
        return "{\"documents\": " + reader.numDocs() + "}";
    }

    public static void main(String[] args) throws IOException {
        IndexWriterConfig config = new IndexWriterConfig(new StandardAnalyzer());
        config.setUseCompoundFile(false).setMergePolicy(NoMergePolicy.INSTANCE).setMaxBufferedDocs(DOCUMENTS / 3);
        Random random = new Random(1);
        byte[] picture = new byte[PICTURE_BYTES];
        try (IndexWriter writer = new IndexWriter(new MMapDirectory(Paths.get(args[0])), config)) {
            for (int count = 0; count < DOCUMENTS; count++) {
                StringBuilder text = new StringBuilder();
                for (int word = 0; word < WORDS_EACH; word++) text.append(" w").append(random.nextInt(WORDS));
                random.nextBytes(picture);
                Document document = new Document();
                document.add(new TextField("text", text.toString(), Field.Store.NO));
                document.add(new StoredField("picture", picture));
                writer.addDocument(document);
            }
        }
    }
}
