# Mirrors the table whose changes Debezium writes to a topic.
pipeline: items
source:
  kind: kafka
  uri: ${KAFKA_BROKERS}
  format: debezium
  partitionedByPrimaryKey: true
sink:
  uri: ${POSTGRES_URI}
  namespace: live
tables:
  - source: ${KAFKA_TOPIC:-shop.public.items}
    target: items
    primaryKey: [id]
    columns:
      id: int64
      name: string
      price: decimal(12,2)
      seen: {type: timestamp, unit: us}
