# Loads the rows that fit and writes the others, each with its reason, to
# skip_bad_rows.<run_id>.rejects.jsonl in the working directory. Exits with status 5.
load_mode: full_refresh
source:
  uri: ${MYSQL_URI}
  table: signups
destination:
  uri: ${POSTGRES_URI}
  table: signups_clean
on_row_error: skip
max_failed_rows: 10
