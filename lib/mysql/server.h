#pragma once

#include <cstdint>
#include <string>

namespace rowlift::mysql {

// What a server of this family is and offers. SingleStore's entries follow its documentation.
struct Server {
  // False for SingleStore: no named locks, savepoints, snapshots, RENAME TABLE, foreign keys or
  // triggers.
  bool full_featured = true;
  bool mariadb = false;
  bool accepts_load_data = false;
  bool stores_zero_dates = false;
  bool timestamps_pass_2038 = false;
  bool logs_statements = false;  // Which rules out READ COMMITTED.
  int64_t largest_packet = 0;
  std::string exact_collation;  // Of utf8mb4, that counts trailing spaces; empty if there is none.
  std::string id;
  std::string database;
  std::string user;
  int64_t clock = 0;
};

}  // namespace rowlift::mysql
