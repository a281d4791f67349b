find_package(Catch2 2 REQUIRED)

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
# Tests spend their time waiting for the product, so optimising them only slows the build.
target_compile_options(test_main PUBLIC -O0)

# Their precompiled header saves as much, and leaves each file to be rebuilt alone.
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  set(CMAKE_UNITY_BUILD OFF)
endif()

add_subdirectory(fuzz)
add_subdirectory(unit)
add_subdirectory(integration)
add_subdirectory(failure_points)
