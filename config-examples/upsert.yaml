# Inserts new orders and overwrites changed ones. Each run reads from the last run's watermark on,
# and any row that committed late.
load_mode: upsert
source:
  uri: ${MYSQL_URI}
  table: orders
destination:
  uri: ${POSTGRES_URI}
  table: orders_copy
primary_key_columns: [id]
incremental_column: updated_at
