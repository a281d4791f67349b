# Makes the folder lib/<path>, with its sub-folders, the target rowlift_<last name of the path>.
# EXCLUDE names a sub-folder that is built apart.
#
# The target's include path holds a link to that folder alone, so a source that includes a folder
# which it does not depend on fails to compile.
function(rowlift_library path)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "PUBLIC;PRIVATE")
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH parent)
  set(folder ${PROJECT_SOURCE_DIR}/lib/${path})
  set(include_root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root}/${parent})
  file(CREATE_LINK ${folder} ${include_root}/${path} SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX /lib/${path}/${arg_EXCLUDE}/)
  endif()
  add_library(rowlift_${name} STATIC ${sources})
  target_include_directories(rowlift_${name} PUBLIC ${include_root})
  target_link_libraries(rowlift_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
