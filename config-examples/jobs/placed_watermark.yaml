# Reads the orders that changed, or whose customer did, and adds up each day at the destination.
load_mode: upsert
source:
  uri: ${MYSQL_URI}
  query: |
    SELECT o.id, o.ordered_on, o.total, c.country,
           greatest(o.updated_at, c.updated_at) AS updated_at
    FROM orders o JOIN customers c ON c.id = o.customer_id
    WHERE o.updated_at >= :watermark OR c.updated_at >= :watermark
destination:
  uri: ${POSTGRES_URI}
  table: sales
primary_key_columns: [id]
incremental_column: updated_at
delete_missing: true
post_sql:
  - CREATE TABLE IF NOT EXISTS daily_revenue (ordered_on date PRIMARY KEY, revenue numeric)
  - DELETE FROM daily_revenue
  - INSERT INTO daily_revenue SELECT ordered_on, sum(total) FROM sales GROUP BY ordered_on
