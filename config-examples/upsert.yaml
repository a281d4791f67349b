# Inserts new orders and overwrites changed ones. Each run reads from five minutes before the last
# run's watermark, to catch rows that committed late.
load_mode: upsert
source:
  uri: ${MYSQL_URI}
  table: orders
destination:
  uri: ${POSTGRES_URI}
  table: orders_copy
primary_key_columns: [id]
incremental_column: updated_at
lookback_seconds: 300
