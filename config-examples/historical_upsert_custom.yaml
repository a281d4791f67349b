# Keeps history in a table that has its own history columns, and ends the current version of a
# customer who leaves the source.
load_mode: historical_upsert
source:
  uri: ${MYSQL_URI}
  table: customers
  columns: [id, country]
destination:
  uri: ${POSTGRES_URI}
  table: customer_countries
column_map:
  id: customer_id
natural_key_columns: [customer_id]
tracked_columns: [country]
history_columns_mode: custom
is_current_column: is_active
effective_date_column: valid_from
expired_date_column: valid_to
current_expired_date: 9999-12-31
expire_missing: true
