# Refreshes every table of a database but some. Tables that foreign keys link move together.
load_mode: full_refresh
source:
  uri: ${MYSQL_URI}
  table: '*'
  exclude: [tmp_*, invoices_*]
destination:
  uri: ${POSTGRES_URI}
  table: shop.{table}
