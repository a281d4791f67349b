rowlift_library(core PUBLIC Threads::Threads
  PRIVATE ${CCTZ_LIBRARY} ${CMAKE_DL_LIBS} nlohmann_json::nlohmann_json)
rowlift_library(config PUBLIC rowlift_core PRIVATE yaml-cpp)
rowlift_library(engine PUBLIC rowlift_core PRIVATE nlohmann_json::nlohmann_json)
rowlift_library(sql PUBLIC rowlift_engine)
rowlift_library(postgres PUBLIC rowlift_engine
  PRIVATE rowlift_sql PkgConfig::libpq nlohmann_json::nlohmann_json)
rowlift_library(mysql PUBLIC rowlift_engine PRIVATE rowlift_sql PkgConfig::mysqlclient)
rowlift_library(http PUBLIC rowlift_core)
target_include_directories(rowlift_http SYSTEM PRIVATE ${libcurl_INCLUDE_DIRS})
rowlift_library(clickhouse PUBLIC rowlift_engine rowlift_http PRIVATE nlohmann_json::nlohmann_json)
rowlift_library(iceberg PUBLIC rowlift_engine rowlift_http
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::libcrypto)
rowlift_library(binlog PUBLIC rowlift_engine PRIVATE rowlift_mysql rowlift_sql PkgConfig::mysqlclient
  PkgConfig::libzstd ZLIB::ZLIB nlohmann_json::nlohmann_json)
rowlift_library(registry PUBLIC rowlift_config rowlift_engine
  PRIVATE rowlift_postgres rowlift_mysql rowlift_binlog rowlift_clickhouse rowlift_iceberg)
rowlift_library(report PUBLIC rowlift_core nlohmann_json::nlohmann_json PRIVATE spdlog::spdlog)
rowlift_library(load PUBLIC rowlift_config rowlift_engine rowlift_report PRIVATE rowlift_registry)
rowlift_library(pipeline PUBLIC rowlift_config rowlift_engine rowlift_report
  PRIVATE rowlift_registry)
rowlift_library(verify PUBLIC rowlift_load)
rowlift_library(authoring PUBLIC rowlift_config rowlift_engine
  PRIVATE rowlift_registry nlohmann_json::nlohmann_json)
include(${PROJECT_SOURCE_DIR}/cmake/Kafka.cmake)
