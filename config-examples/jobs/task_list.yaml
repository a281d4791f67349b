# Three tasks that share their servers and a mode.
load_mode: upsert
primary_key_columns: [id]
incremental_column: updated_at
source:
  uri: ${MYSQL_URI}
destination:
  uri: ${POSTGRES_URI}
  table: raw.{table}
tasks:
  - source: {table: customers}
  - source: {table: orders}
  - name: revenue
    depends_on: [orders]
    load_mode: full_refresh
    source:
      query: SELECT ordered_on, sum(total) AS revenue FROM orders GROUP BY ordered_on
    destination: {table: raw.revenue}
    primary_key_columns: [ordered_on]
