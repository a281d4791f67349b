# Follows MySQL's binlog into Iceberg: a log of every change to the orders, with a partition a day.
pipeline: orders-audit
source:
  kind: mysql
  uri: ${MYSQL_URI}
sink:
  uri: ${CATALOG_URI}
  warehouse: s3://lake/
  prefix: lake
  namespace: ${NAMESPACE}
tables:
  - source: orders
    target: orders_log
    writeMode: append
    onDelete: record
    partitionBy: [day(arrived_at)]
    metadata:
      - {from: op, as: op}
      - {from: ingest_ts, as: arrived_at}
      - {from: position, as: position}
