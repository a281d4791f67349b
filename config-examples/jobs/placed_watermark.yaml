# Computes again the totals of the days on which some order changed.
load_mode: upsert
source:
  uri: ${MYSQL_URI}
  query: |
    SELECT ordered_on, sum(total) AS revenue, max(updated_at) AS updated_at
    FROM orders
    WHERE ordered_on IN (SELECT ordered_on FROM orders WHERE updated_at >= :watermark)
    GROUP BY ordered_on
destination:
  uri: ${POSTGRES_URI}
  table: daily_revenue
primary_key_columns: [ordered_on]
incremental_column: updated_at
