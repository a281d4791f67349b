import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.RecordChangeEvent;
import io.debezium.engine.format.ChangeEventFormat;
import java.io.FileReader;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Discard PROPERTIES CHANGES: runs Debezium's embedded engine, with no serialisation, until it has
 * seen that many changes, and prints the seconds from the first to the last. With 0 it only stores
 * the source's present position.
 */
public final class Discard
    implements DebeziumEngine.ChangeConsumer<RecordChangeEvent<SourceRecord>> {
  private final CountDownLatch started = new CountDownLatch(1);
  private final long wanted;
  private long seen;
  private long firstAt;

  private Discard(long wanted) {
    this.wanted = wanted;
  }

  @Override
  public void handleBatch(
      List<RecordChangeEvent<SourceRecord>> events,
      DebeziumEngine.RecordCommitter<RecordChangeEvent<SourceRecord>> committer)
      throws InterruptedException {
    if (events.isEmpty()) return;
    if (seen == 0) firstAt = System.nanoTime();
    for (RecordChangeEvent<SourceRecord> event : events) {
      if (event.record().valueSchema().field("op") != null) seen++;
    }
    committer.markProcessed(events.get(events.size() - 1));
    committer.markBatchFinished();
    started.countDown();
    if (wanted > 0 && seen >= wanted) {
      System.out.println((System.nanoTime() - firstAt) / 1e9);
      Runtime.getRuntime().halt(0);
    }
  }

  private static void ended(boolean success, String message, Throwable error) {
    if (success) return;
    System.err.println("error: " + message);
    Runtime.getRuntime().halt(1);
  }

  public static void main(String[] arguments) throws Exception {
    Properties properties = new Properties();
    properties.load(new FileReader(arguments[0]));
    Discard consumer = new Discard(Long.parseLong(arguments[1]));
    DebeziumEngine<RecordChangeEvent<SourceRecord>> engine =
        DebeziumEngine.create(ChangeEventFormat.of(Connect.class))
            .using(properties)
            .using(Discard::ended)
            .notifying(consumer)
            .build();
    new Thread(engine).start();
    if (consumer.wanted > 0) return;
    consumer.started.await();
    // Long enough for the heartbeat that follows the schema's records to be stored too.
    Thread.sleep(2000);
    engine.close();
    Runtime.getRuntime().halt(0);
  }
}
