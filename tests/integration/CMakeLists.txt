file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
if(NOT ROWLIFT_KAFKA)
  list(FILTER sources EXCLUDE REGEX /integration/kafka/)
endif()
add_executable(integration_tests ${sources})
target_include_directories(integration_tests PRIVATE .)
# The tests know the product only as a program, so they link none of its libraries.
target_link_libraries(integration_tests PRIVATE test_main nlohmann_json::nlohmann_json
  Threads::Threads)
target_precompile_headers(integration_tests PRIVATE <catch2/catch.hpp> <filesystem> <optional>)
target_compile_definitions(integration_tests PRIVATE ROWLIFT_PROGRAM="${PROJECT_BINARY_DIR}/rowlift"
  ROWLIFT_SOURCE="${PROJECT_SOURCE_DIR}")
if(ROWLIFT_KAFKA)
  target_link_libraries(integration_tests PRIVATE rdkafka)
endif()
add_test(NAME integration COMMAND integration_tests)
