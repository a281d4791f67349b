# Inserts one day's rows; set DAY to choose it. A second run inserts them again.
load_mode: append
source:
  uri: ${POSTGRES_URI}
  table: page_views
  where: viewed_at::date = '${DAY:-2024-01-31}'
destination:
  uri: ${MYSQL_URI}
  table: page_views_archive
