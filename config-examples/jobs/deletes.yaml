# Reads only the changed rows, and still deletes the ones that are gone.
load_mode: upsert
source:
  uri: ${MYSQL_URI}
  table: orders
destination:
  uri: ${POSTGRES_URI}
  table: live_orders
primary_key_columns: [id]
incremental_column: updated_at
delete_missing: true
max_deleted_percent: 40
