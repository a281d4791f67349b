#include "connectors/iceberg/system.h"

#include "connectors/iceberg/destination.h"
#include "connectors/iceberg/key_reader.h"

namespace rowlift::iceberg {

System system() {
  return {
      .as_sink = {.name = "iceberg+rest",
                  .title = "Iceberg",
                  .schemes = {{.scheme = "http", .check_uri = check_uri},
                              {.scheme = "https", .check_uri = check_uri}},
                  .keys = config::IcebergReader::sink_keys(),
                  .table_keys = {{.name = "tables.partitionBy",
                                  .type = config::KeyType::names,
                                  .help = "the partitions of an Iceberg table"}},
                  .make_reader = config::make_reader<config::IcebergReader>},
      .connect_destination = connect_destination,
  };
}

}  // namespace rowlift::iceberg
