# Keeps a version of a customer for each change of name or country. The first run adds the columns
# is_current, row_effective_dt, row_expired_dt and record_hash.
load_mode: historical_upsert
source:
  uri: ${MYSQL_URI}
  table: customers
destination:
  uri: ${POSTGRES_URI}
  table: customers_history
natural_key_columns: [id]
tracked_columns: [name, country]
