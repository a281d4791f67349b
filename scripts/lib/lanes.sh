# shellcheck shell=bash
# Runs Catch2 test cases in several lanes at once. Source servers.sh first.
#
# Each lane has servers of its own, so a case may change a server's settings or purge its log.

# Prints the names of a program's cases that match the filter, escaped to serve as filters.
list_cases() {
  local program=$1
  shift
  # Its exit status is the number of names.
  { "$program" --list-test-names-only "$@" || true; } | sed 's/[][\\,*~"-]/\\&/g'
}

# run_lane PROGRAM RESULTS SERVER...
# Takes the cases in RESULTS/cases that no other lane has taken, and leaves a verdict for each.
run_lane() {
  local program=$1 results=$2 number=0 name verdict started
  shift 2
  (($# == 0)) || start_temporary_servers --replication "$@"
  while IFS= read -r -u 3 name; do
    mkdir "$results/$((++number))" 2>/dev/null || continue
    started=$SECONDS
    verdict=passed
    "$program" --use-colour no --warn NoTests "$name" &>"$results/$number/log" || verdict=failed
    [[ $verdict == passed ]] || cat "$results/$number/log"
    touch "$results/$number/$verdict"
    printf '%s %3d s  %s\n' $verdict $((SECONDS - started)) "${name//\\/}"
  done 3<"$results/cases"
}

# run_in_lanes PROGRAM RESULTS SERVER...
# With no servers to start, the cases share those of the environment, in one lane.
run_in_lanes() {
  local cases lanes=1 lane
  cases=$(wc -l <"$2/cases")
  # Cases spend part of their time waiting, so there is one lane more than processors.
  (($# == 2)) || lanes=$(($(nproc) + 1))
  ((lanes <= MOST_LANES)) || lanes=$MOST_LANES
  for ((lane = 0; lane < lanes && lane < cases; ++lane)); do
    LANE=$lane run_lane "$@" &
  done
  wait
}
