# Masks a column at the source, and notes the load in the same transaction.
load_mode: full_refresh
source:
  uri: ${MYSQL_URI}
  table: customers
  expressions:
    email: sha2(email, 256)
destination:
  uri: ${POSTGRES_URI}
  table: masked_customers
pre_sql: CREATE TABLE IF NOT EXISTS loads (at timestamptz, customers bigint)
post_sql:
  - INSERT INTO loads SELECT now(), count(*) FROM masked_customers
  - ANALYZE masked_customers
