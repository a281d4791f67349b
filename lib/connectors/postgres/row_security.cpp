#include "connectors/postgres/row_security.h"

namespace rowlift::postgres {

bool has_only_open_policies(Connection& connection, const std::string& relations) {
  if (!connection.flavor().full_catalog) return false;
  const std::string shows_all = "pg_get_expr(polqual, polrelid) = 'true'";
  const std::string is_open =
      "(SELECT bool_or(polpermissive AND " + shows_all + ") AND bool_and(polpermissive OR " +
      shows_all +
      ") FROM pg_policy WHERE polrelid = c.oid AND polcmd IN ('r', '*') AND EXISTS (SELECT FROM "
      "unnest(polroles) id WHERE CASE id WHEN 0 THEN true ELSE pg_has_role(id, 'USAGE') END))";
  return connection.first_value("SELECT bool_and(relkind <> 'v' AND " + is_open +
                                " IS TRUE) FROM pg_class c WHERE oid = ANY (" + relations +
                                ") AND (relkind = 'v' OR row_security_active(oid))") == "t";
}

}  // namespace rowlift::postgres
