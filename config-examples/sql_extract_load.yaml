# Runs a query on one server and upserts its result into a table on another.
task_type: sql_extract_load
load_mode: upsert
source:
  uri: ${POSTGRES_URI}
  query: |
    SELECT viewed_at::date AS view_date, count(*) AS views
    FROM page_views
    GROUP BY 1
destination:
  uri: ${MYSQL_URI}
  table: daily_views
primary_key_columns: [view_date]
