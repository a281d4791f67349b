# Inserts the payments whose id is above the last run's greatest, and any that committed late.
load_mode: incremental
source:
  uri: ${MYSQL_URI}
  table: payments
destination:
  uri: ${POSTGRES_URI}
  table: payments_copy
incremental_column: id
