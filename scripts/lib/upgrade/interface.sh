# shellcheck shell=bash
# The present build offers every command, flag, key, report field and metric that the release did.

# expect_kept WHAT FUNCTION
# The function prints names, one on each line, for the program that it is given.
expect_kept() {
  "$2" "$RELEASE" | sort -u >released
  "$2" "$PRESENT" | sort -u >offered
  [[ -s released ]] || die "found none of the release's $1"
  expect "$1 that are gone" "$(comm -23 released offered)" ""
}

list_commands() {
  "$1" completion fish | sed "s/ -d '.*//; s/'[^']*not __fish_seen_subcommand_from[^']*'//"
}

list_keys() {
  "$1" schema | jq -r '.. | objects | (.properties? | objects | keys[]), (.enum? | arrays | .[])'
}

list_fields_and_metrics() {
  write_task "$(mode_keys upsert)" 'incremental_column: id' "name: $(basename "$(mktemp -u)")"
  "$1" run --metrics-file metrics.prom task.yaml | jq -r 'paths | join(".")'
  sed -n 's/task="[^"]*"//; s/^\(rowlift[^ ]*\) .*/\1/p' metrics.prom
}

commands_and_keys() {
  expect_kept "commands and flags" list_commands
  expect_kept "keys and values" list_keys
}

fields_and_metrics() {
  open_route postgres postgres
  create_items upsert int
  insert_items 1 2
  expect_kept "fields and metrics" list_fields_and_metrics
}

released_examples() {
  local file
  for file in "$RELEASE_SOURCE"/config-examples/{,jobs/,pipelines/}*.yaml; do
    present validate --allow-unset "$file"
  done
}

check_interface() {
  check commands_and_keys
  check fields_and_metrics
  check released_examples
}
