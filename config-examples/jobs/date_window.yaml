# Replaces the rows from a day on, and leaves older ones alone.
load_mode: full_refresh
source:
  uri: ${MYSQL_URI}
  table: orders
  where: ordered_on >= '${SINCE}'
destination:
  uri: ${POSTGRES_URI}
  table: recent_orders
  where: ordered_on >= '${SINCE}'
