# Follows MySQL's binlog into PostgreSQL: a mirror of the orders, and a log of every change to them.
pipeline: orders
source:
  kind: mysql
  uri: ${MYSQL_URI}
sink:
  type: postgres
  uri: ${POSTGRES_URI}
  namespace: live
tables:
  - source: orders
    target: orders
  - source: orders
    target: order_changes
    writeMode: append
    onDelete: record
    metadata:
      - {from: op, as: op}
      - {from: commit_ts, as: changed_at}
      - {from: position, as: position}
