# Builds a table from a query. With no destination.uri it runs inside the source database.
task_type: sql_transform
load_mode: full_refresh
source:
  uri: ${POSTGRES_URI}
  query: |
    SELECT page, count(*) AS views, max(viewed_at) AS last_viewed_at
    FROM page_views
    GROUP BY page
destination:
  table: views_by_page
