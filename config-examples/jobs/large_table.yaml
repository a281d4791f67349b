# Commits as it goes, so that a run that is killed loses little. It can be sharded too.
load_mode: upsert
source:
  uri: ${MYSQL_URI}
  table: orders
destination:
  uri: ${POSTGRES_URI}
  table: all_orders
primary_key_columns: [id]
incremental_column: updated_at
commit_every_rows: 100000
