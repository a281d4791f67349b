# Replaces the destination's rows with the source's, in one transaction.
load_mode: full_refresh
source:
  uri: ${POSTGRES_URI}
  table: products
destination:
  uri: ${MYSQL_URI}
  table: products_copy
min_rows: 1 # An empty source fails the run instead of emptying the copy.
