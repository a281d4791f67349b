# shellcheck shell=bash
# What the cases of scripts/test-upgrade share. RELEASE and PRESENT name the two programs, and
# PATTERN chooses the cases.

passed=0
failed=0

# check FUNCTION ARGUMENT...
# Runs one case in a folder of its own, with NAME for what it makes on servers, and
# shows its output if it fails.
check() {
  local folder status
  # shellcheck disable=SC2053 # It is meant as a pattern.
  [[ $* == $PATTERN ]] || return 0
  folder=$(mktemp -d -t rowlift-upgrade.XXXXXX)
  NAME=upgrade_$(openssl rand -hex 6)
  # Inside an `if` or before `||`, bash would ignore every failure but the case's last.
  set +e
  (
    set -e
    shopt -s inherit_errexit
    cd "$folder"
    trap drop_databases EXIT
    "$@"
  ) &>"$folder/log"
  status=$?
  set -e
  if ((status == 0)); then
    passed=$((passed + 1))
    echo "passed  $*"
  else
    failed=$((failed + 1))
    cat "$folder/log"
    echo "failed  $*"
  fi
  rm -rf "$folder"
}

server_uri() {
  local variable=ROWLIFT_TEST_${1^^}
  [[ -n ${!variable:-} ]] || die "$variable is not set: the $1 server is not started"
  echo "${!variable}"
}

# new_database SERVER ROLE
# Prints the URI of an empty database, which is dropped when the case ends.
new_database() {
  local server
  server=$(server_uri "$1")
  create_database "$server" "${NAME}_$2"
  echo "$server ${NAME}_$2" >>databases
  echo "$server/${NAME}_$2"
}

drop_databases() {
  local server name force
  [[ -f databases ]] || return 0
  while read -r server name; do
    force=
    [[ $server != postgres* ]] || force='WITH (FORCE)'
    run_admin_sql "$server" <<<"DROP DATABASE $name $force"
  done <databases
}

# pick URI FOR_POSTGRES FOR_OTHERS
pick() {
  if [[ $1 == postgres* ]]; then echo "$2"; else echo "$3"; fi
}

# sql URI STATEMENTS
# Prints rows as "1|a; 2|b". Times are in UTC.
sql() {
  local zone
  zone=$(pick "$1" "SET TimeZone = 'UTC';" "SET time_zone = '+00:00';")
  [[ $1 != http* ]] || zone=
  run_sql "$1" <<<"$zone $2" | tr '\t' '|' | sed -z 's/\n$//; s/\n/; /g'
}

in_source() { sql "$SOURCE" "$1"; }
in_destination() { sql "$DESTINATION" "$1"; }

# expect WHAT FOUND WANTED
expect() {
  [[ $2 == "$3" ]] || die "$1: found '$2', and wanted '$3'"
}

# call PROGRAM STATUS ARGUMENT...
# Leaves what it printed for `reported`.
call() {
  local status=0
  say "$1 ${*:3}"
  "$1" "${@:3}" >output.json || status=$?
  cat output.json
  expect "the exit status" $status "$2"
}

release() { call "$RELEASE" 0 "$@"; }
present() { call "$PRESENT" 0 "$@"; }

reported() { jq -r "$1" output.json; }
expect_reported() { expect "$1" "$(reported "$1")" "$2"; }

# fails PROGRAM ERROR_CODE ARGUMENT...
fails() {
  call "$1" 1 "${@:3}"
  expect_reported .error.code "$2"
}
