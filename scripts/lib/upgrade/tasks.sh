# shellcheck shell=bash
# What tasks store: `_rowlift_state`, history columns and the mark on a transform's target.

# open_route SOURCE_SERVER DESTINATION_SERVER
open_route() {
  SOURCE=$(new_database "$1" source)
  DESTINATION=$(new_database "$2" destination)
}

# column_type URI KIND
column_type() {
  case $2 in
    int) echo bigint ;;
    decimal) echo 'decimal(12, 3)' ;;
    float) echo 'double precision' ;;
    date) echo date ;;
    datetime) pick "$1" 'timestamp(6)' 'datetime(6)' ;;
    instant) pick "$1" 'timestamptz(6)' 'timestamp(6) NULL' ;;
    text) echo 'varchar(20)' ;;
    uuid) if [[ $1 == mysql* ]]; then echo 'char(36)'; else echo uuid; fi ;;
  esac
}

# mark KIND N
# A literal that grows with N, from 1 to 28.
mark() {
  case $1 in
    int) echo "$2" ;;
    decimal | float) echo "$2.125" ;;
    date) printf "'2024-02-%02d'" "$2" ;;
    datetime | instant) printf "'2024-02-01 10:%02d:00.123456'" "$2" ;;
    text) printf "'it''s %02d'" "$2" ;;
    uuid) printf "'000000%02d-0000-7000-8000-0000000000%02d'" "$2" "$2" ;;
  esac
}

# create_items LOAD KIND
# LOAD is upsert, keyed, keyless or history. The destination's names are too short for a bad row.
create_items() {
  local key='NOT NULL'
  [[ $1 != upsert && $1 != keyed ]] || key='PRIMARY KEY'
  KIND=$2
  in_source "CREATE TABLE items (id int PRIMARY KEY, name varchar(99),
    mark $(column_type "$SOURCE" "$2"))"
  in_destination "CREATE TABLE items (id int $key, name varchar(40),
    mark $(column_type "$DESTINATION" "$2"))"
}

# insert_items FIRST LAST
insert_items() {
  local id rows=
  for ((id = $1; id <= $2; ++id)); do rows+="($id, 'row $id', $(mark "$KIND" $id)),"; done
  in_source "INSERT INTO items VALUES ${rows%,}"
}

mode_keys() {
  case $1 in
    upsert) printf '%s\n' 'load_mode: upsert' 'primary_key_columns: [id]' ;;
    keyed) printf '%s\n' 'load_mode: incremental' 'primary_key_columns: [id]' ;;
    keyless) echo 'load_mode: incremental' ;;
    history)
      printf '%s\n' 'load_mode: historical_upsert' 'natural_key_columns: [id]' \
        'tracked_columns: [name]'
      ;;
  esac
}

# write_task LINE...
# READS and WRITES replace the keys that name the two tables.
write_task() {
  printf '%s\n' "source: {uri: '$SOURCE', ${READS:-table: items}}" \
    "destination: {uri: '$DESTINATION', ${WRITES:-table: items}}" "$@" >task.yaml
}

# expect_copy [EXPRESSION_FOR_NAME]
expect_copy() {
  local wanted
  wanted=$(in_source "SELECT id, ${1:-name} FROM items ORDER BY id")
  expect "the rows" "$(in_destination 'SELECT id, name FROM items ORDER BY id')" "$wanted"
}

expect_format() {
  expect "the release's format" \
    "$(in_destination 'SELECT max(format_version) FROM _rowlift_state')" "$1"
}

# watermark SOURCE DESTINATION LOAD KIND
watermark() {
  local stored
  open_route "$1" "$2"
  create_items "$3" "$4"
  write_task "$(mode_keys "$3")" 'incremental_column: mark'
  insert_items 1 5
  release run task.yaml
  expect_format 1
  stored=$(reported .watermark.after)

  insert_items 6 8
  present state show task.yaml
  expect_reported .watermark "$stored"
  present run task.yaml
  expect_reported .watermark.before "$stored"
  expect_reported '[.rows_inserted, .rows_updated] | join(" ")' '3 0'
  expect_copy

  insert_items 9 9
  present run task.yaml
  expect_reported .rows_inserted 1
  expect_copy
}

# A row that ties with the release's watermark lands, and no row that the release loaded lands again.
late_row() {
  open_route "$1" "$2"
  create_items "$3" datetime
  write_task "$(mode_keys "$3")" 'incremental_column: mark'
  insert_items 1 5
  release run task.yaml

  in_source "INSERT INTO items VALUES (6, 'tie', $(mark datetime 5))"
  present run task.yaml
  expect_reported .rows_inserted 1
  expect_copy
}

changed_source() {
  open_route "$1" "$2"
  create_items keyless int
  write_task "$(mode_keys keyless)" 'incremental_column: mark'
  insert_items 1 5
  release run task.yaml

  insert_items 6 8
  fails "$PRESENT" source_changed run task.yaml --set 'source.where=id > 0'
  present state adopt task.yaml --set 'source.where=id > 0'
  present run task.yaml --set 'source.where=id > 0'
  expect_reported .rows_inserted 3
  expect_copy
}

# checkpoint SOURCE DESTINATION LOAD first|later|unmarked|backfill
# The release commits six rows of a load and fails on a bad one.
checkpoint() {
  local first=1 keys=('commit_every_rows: 3') range=()
  [[ $4 == unmarked ]] || keys+=('incremental_column: mark')
  [[ $4 != backfill ]] || range=(--from 1 --to 100)
  open_route "$1" "$2"
  create_items "$3" int
  write_task "$(mode_keys "$3")" "${keys[@]}"
  if [[ $4 == later ]]; then
    insert_items 1 4
    release run task.yaml
    first=5
  fi
  insert_items $first $((first + 9))
  # An upsert reads the row at its watermark again.
  [[ $4 != later || $3 == key* ]] || first=4
  in_source "UPDATE items SET name = repeat('x', 50) WHERE id = $first + 7"
  fails "$RELEASE" row_error run task.yaml "${range[@]}"
  expect_format 2
  expect "the rows committed" "$(in_destination 'SELECT max(id) FROM items')" $((first + 5))

  in_source "UPDATE items SET name = 'mended' WHERE id = $first + 7"
  present run task.yaml "${range[@]}"
  expect_reported .checkpoints.resumed true
  expect_reported .rows_inserted "$(in_source "SELECT count(*) FROM items WHERE id > $first + 5")"
  expect_copy

  insert_items 20 21
  present run task.yaml
  expect_reported .rows_inserted 2
  expect_copy
}

shards() {
  open_route "$1" "$2"
  create_items upsert int
  write_task "$(mode_keys upsert)" 'incremental_column: mark'
  insert_items 1 16
  release run task.yaml --shard 0/2
  # The two programs must give each key to the same shard.
  present run task.yaml --shard 1/2
  expect_reported .rows_unchanged 0
  expect_copy

  insert_items 17 20
  present run task.yaml --shard 0/2
  expect_reported '.watermark.before != null' true
  present run task.yaml --shard 1/2
  expect_copy
}

fenced_shards() {
  local shard
  open_route "$1" "$2"
  create_items keyed int
  write_task "$(mode_keys keyed)" 'incremental_column: mark'
  insert_items 1 16
  for shard in 0/2 1/2 0/3; do release run task.yaml --shard $shard; done

  insert_items 17 28
  fails "$PRESENT" shard_fenced run task.yaml --shard 0/2
  for shard in 0/3 1/3 2/3; do
    present run task.yaml --shard $shard
    expect_reported '.watermark.before != null' true
  done
  expect_copy
}

# variable SOURCE DESTINATION LOAD query|table
# The release stored its SQL with the variables expanded.
variable() {
  local READS WRITES
  export SALT=pepper0451
  if [[ $4 == query ]]; then
    READS="query: \"SELECT id, concat(name, '\${SALT}') AS name, mark FROM items\""
  else
    READS="table: items, where: \"name <> '\${SALT}'\""
    READS+=", expressions: {name: \"concat(name, '\${SALT}')\"}"
    WRITES="table: items, where: \"name <> '\${SALT}'\""
  fi
  open_route "$1" "$2"
  create_items "$3" int
  write_task "$(mode_keys "$3")" 'incremental_column: mark'
  insert_items 1 5
  release run task.yaml
  [[ $(in_destination 'SELECT * FROM _rowlift_state') == *$SALT* ]] ||
    die "the release stored no SQL"

  insert_items 6 8
  present state show task.yaml
  [[ $(<output.json) != *$SALT* ]] || die "state show prints the variable's value"
  present run task.yaml
  expect_reported '[.watermark.before, .rows_inserted] | join(" ")' '5 3'
  expect_copy "concat(name, '$SALT')"
  [[ $(in_destination 'SELECT * FROM _rowlift_state') != *$SALT* ]] ||
    die "the state still holds the variable's value"
}

history_columns() {
  local uri values="'Zoë', NULL, 12.50, 0.25, true, '2024-02-01', "
  values+="'2024-02-01 10:00:00.5', '2024-02-01 10:00:00'"
  local hashed='3:ZoëN4:12.54:0.251:110:2024-02-01'
  hashed+='26:2024-02-01 10:00:00.50000026:2024-02-01 10:00:00.000000'
  open_route "$1" "$2"
  for uri in "$SOURCE" "$DESTINATION"; do
    sql "$uri" "CREATE TABLE items (id int NOT NULL, name varchar(20), note text, price decimal(8, 2),
      share double precision, flag boolean, due date, seen $(column_type "$uri" datetime),
      paid $(column_type "$uri" instant))"
  done
  write_task 'load_mode: historical_upsert' 'natural_key_columns: [id]' \
    'tracked_columns: [name, note, price, share, flag, due, seen, paid]'
  in_source "INSERT INTO items VALUES (1, $values), (2, $values)"
  release run task.yaml

  in_source "UPDATE items SET name = 'Ada' WHERE id = 2; INSERT INTO items VALUES (3, $values)"
  present run task.yaml
  expect_reported '[.rows_unchanged, .rows_expired, .rows_inserted] | join(" ")' '1 1 2'
  expect "the current versions" \
    "$(in_destination 'SELECT id, name FROM items WHERE is_current ORDER BY id')" \
    '1|Zoë; 2|Ada; 3|Zoë'
  expect "the versions that end where another starts" "$(in_destination 'SELECT a.id FROM items a
    JOIN items b ON a.id = b.id AND a.row_expired_dt = b.row_effective_dt AND NOT a.is_current')" 2
  expect "the hashes of equal values" "$(in_destination "SELECT count(*), record_hash FROM items
    WHERE name <> 'Ada' GROUP BY record_hash")" \
    "3|$(printf %s "$hashed" | md5sum | cut -c 1-32)"
}

# Only the release's mark allows the target to be rebuilt with another column.
transform_target() {
  local READS='query: "SELECT id, name FROM items"' WRITES='table: names' comment
  open_route "$1" "$2"
  create_items upsert int
  write_task 'task_type: sql_transform' 'load_mode: full_refresh'
  # Given one server twice, the query runs inside its own database.
  if [[ $1 == "$2" ]]; then
    DESTINATION=$SOURCE
    sed -i "s/^destination: .*/destination: {$WRITES}/" task.yaml
  fi
  insert_items 1 2
  release run task.yaml
  comment=$(pick "$DESTINATION" "SELECT obj_description('names'::regclass)" \
    "SELECT table_comment FROM information_schema.tables
      WHERE table_schema = database() AND table_name = 'names'")
  [[ $(in_destination "$comment") == rowlift:transform:v1* ]] || die "the release left no mark"

  insert_items 3 3
  present run task.yaml
  expect "the rows" "$(in_destination 'SELECT * FROM names ORDER BY id')" '1|row 1; 2|row 2; 3|row 3'
  present run task.yaml --set 'source.query=SELECT id, name, mark FROM items WHERE id < 3'
  expect "the rows" "$(in_destination 'SELECT * FROM names ORDER BY id')" '1|row 1|1; 2|row 2|2'
}

check_tasks() {
  local route from to kind load
  for route in 'postgres mariadb' 'mariadb mysql' 'mysql postgres'; do
    read -r from to <<<"$route"
    for kind in int decimal float date datetime instant text uuid; do
      for load in upsert keyless; do check watermark "$from" "$to" $load $kind; done
    done
    for load in keyed history; do check watermark "$from" "$to" $load datetime; done
    for load in keyed keyless; do check late_row "$from" "$to" $load; done
    check changed_source "$from" "$to"
    for load in upsert keyless history; do
      for kind in first later; do check checkpoint "$from" "$to" $load $kind; done
    done
    for kind in unmarked backfill; do check checkpoint "$from" "$to" upsert $kind; done
    check shards "$from" "$to"
    check fenced_shards "$from" "$to"
    for load in upsert keyless; do
      for kind in query table; do check variable "$from" "$to" $load $kind; done
    done
    check history_columns "$from" "$to"
    check transform_target "$from" "$to"
    check transform_target "$from" "$from"
  done
}
