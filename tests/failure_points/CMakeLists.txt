add_executable(rowlift_with_failure_points failure_points.cpp)
target_link_libraries(rowlift_with_failure_points PRIVATE rowlift_app)
add_dependencies(integration_tests rowlift_with_failure_points)
# Beside the program, whose modules it loads too.
set_target_properties(rowlift_with_failure_points PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
