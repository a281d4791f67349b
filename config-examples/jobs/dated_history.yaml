# Dates each version by the source's own column, and corrects addresses in place.
load_mode: historical_upsert
source:
  uri: ${MYSQL_URI}
  table: customers
destination:
  uri: ${POSTGRES_URI}
  table: customer_versions
natural_key_columns: [id]
tracked_columns: [country]
overwrite_columns: [email]
effective_date_from: updated_at
