# Makes the folder lib/<name> the target rowlift_<name>.
#
# The target's include path holds a link to that folder alone, so a source that includes a folder
# which it does not depend on fails to compile.
function(rowlift_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  set(folder ${PROJECT_SOURCE_DIR}/lib/${name})
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${folder} ${include_root}/${name} SYMBOLIC)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(rowlift_${name} STATIC ${sources})
  target_include_directories(rowlift_${name} PUBLIC ${include_root})
  target_link_libraries(rowlift_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
