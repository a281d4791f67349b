# Replaces one tenant's rows in a table that several share.
name: invoices_${TENANT}
load_mode: full_refresh
source:
  uri: ${MYSQL_URI}
  table: invoices_${TENANT}
  expressions:
    tenant: "'${TENANT}'"
destination:
  uri: ${POSTGRES_URI}
  table: invoices
  where: tenant = '${TENANT}'
primary_key_columns: [tenant, id]
