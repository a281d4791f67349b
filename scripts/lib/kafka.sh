# shellcheck shell=bash
# A one-node Apache Kafka broker for servers.sh, which sources this file.
#
# Beside ROWLIFT_TEST_KAFKA, whose port is open to all, starting exports the ports
# ROWLIFT_TEST_KAFKA_TLS (which asks for a client certificate), ROWLIFT_TEST_KAFKA_SASL and
# ROWLIFT_TEST_KAFKA_SASL_TLS, and the folders ROWLIFT_TEST_KAFKA_CERTIFICATES and
# ROWLIFT_TEST_KAFKA_CLIENT, which holds a later librdkafka.

KAFKA_VERSION=4.1.0
KAFKA_JARS=$CACHE/kafka-$KAFKA_VERSION
KAFKA_CLIENT_VERSION=2.11.1
KAFKA_CLIENT=$CACHE/librdkafka-$KAFKA_CLIENT_VERSION

# Kafka 4 refuses the SCRAM of Debian 12's librdkafka. Its makers' wheel holds a later one.
install_later_librdkafka() {
  [[ -d $KAFKA_CLIENT ]] && return
  install_packages python3-venv
  local work=$KAFKA_CLIENT.partial
  rm -rf "$work"
  quietly python3 -m venv "$work"
  quietly "$work/bin/pip" install --no-deps --only-binary :all: --target "$work/wheel" \
    confluent-kafka==$KAFKA_CLIENT_VERSION
  mv "$work"/wheel/*.libs/librdkafka-* "$work/wheel/confluent_kafka.libs/librdkafka.so.1"
  mv "$work/wheel/confluent_kafka.libs" "$KAFKA_CLIENT"
  rm -rf "$work"
}

# Debian has no broker. Apache publishes it on Maven's registry.
install_kafka() {
  install_packages default-jre-headless
  install_later_librdkafka
  [[ -d $KAFKA_JARS ]] && return
  command -v mvn >/dev/null || install_packages maven
  say "Installing Kafka in $KAFKA_JARS"
  quietly mvn --batch-mode -f "$ROOT/scripts/lib/kafka" -Dkafka.version=$KAFKA_VERSION \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
    -DoutputDirectory="$KAFKA_JARS.partial"
  mv "$KAFKA_JARS.partial" "$KAFKA_JARS"
}

# Reads `dir`, `password` and `durable` of start_servers.
# shellcheck disable=SC2154
start_kafka() {
  local home=$1 ports=("$2") port listeners java
  while ((${#ports[@]} < 5)); do
    port=$(free_port)
    [[ " ${ports[*]} " == *" $port "* ]] || ports+=("$port")
  done
  listeners=PLAINTEXT://127.0.0.1:${ports[0]},SSL://127.0.0.1:${ports[1]}
  listeners+=,SASL_PLAINTEXT://127.0.0.1:${ports[2]},SASL_SSL://127.0.0.1:${ports[3]}
  cat "$dir"/tls/server.{key,pem} >"$home/identity.pem"
  cat >"$home/jaas.conf" <<JAAS
KafkaServer {
  org.apache.kafka.common.security.plain.PlainLoginModule required user_$SERVER_USER="$password";
  org.apache.kafka.common.security.scram.ScramLoginModule required;
};
JAAS
  cat >"$home/server.properties" <<PROPERTIES
process.roles=broker,controller
node.id=1
log.dirs=$home/data
listeners=$listeners,CONTROLLER://127.0.0.1:${ports[4]}
advertised.listeners=$listeners
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:${ports[4]}
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
ssl.keystore.type=PEM
ssl.keystore.location=$home/identity.pem
ssl.truststore.type=PEM
ssl.truststore.location=$dir/tls/ca.pem
ssl.client.auth=required
num.partitions=4
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.dedupe.buffer.size=4194304
num.network.threads=2
num.io.threads=2
message.max.bytes=16777216
PROPERTIES
  java=(java -Xmx384m -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true
    -Djava.io.tmpdir="$home" -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$KAFKA_JARS/*")
  # The optimising compiler costs more than it saves in a run of the tests.
  $durable || java+=(-XX:TieredStopAtLevel=1)
  quietly "${java[@]}" kafka.tools.StorageTool format --config "$home/server.properties" \
    --cluster-id "$(openssl rand -hex 10)AA" \
    --add-scram "SCRAM-SHA-256=[name=$SERVER_USER,password=$password]" \
    --add-scram "SCRAM-SHA-512=[name=$SERVER_USER,password=$password]"
  launch "$home" "${java[@]}" -Djava.security.auth.login.config="$home/jaas.conf" \
    kafka.Kafka "$home/server.properties"
  printf 'export ROWLIFT_TEST_KAFKA_%q\n' "TLS=${ports[1]}" "SASL=${ports[2]}" \
    "SASL_TLS=${ports[3]}" "CERTIFICATES=$dir/tls" "CLIENT=$KAFKA_CLIENT" >>"$dir/env"
}

# A broker opens its ports only once it can serve them.
kafka_is_ready() {
  : <>"/dev/tcp/127.0.0.1/${1##*:}"
}
