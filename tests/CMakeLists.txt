require_library(CHECK "check" check check)

add_library(test-support OBJECT fuzz/support.c)
target_link_libraries(test-support PUBLIC cli PkgConfig::GLIB)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
add_executable(unit ${unit_sources})
target_include_directories(unit PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(unit PRIVATE -O0 -Wno-conversion -Wno-format-extra-args)
target_link_libraries(unit test-support PkgConfig::CHECK)

# Without libFuzzer, a fuzz target gets a main function that replays a saved corpus.
add_library(replay OBJECT fuzz/replay.c)
target_link_libraries(replay PUBLIC cli PkgConfig::GLIB)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} test-support)
  if(ERLTRACE_LIBFUZZER)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${name} replay)
  endif()
endforeach()

# The plugin's own object files are linked in, so its list of sources is kept in one place.
get_target_property(plugin_libraries erltrace-dissector LINK_LIBRARIES)
target_sources(fuzz_dissector PRIVATE fuzz/host.c fuzz/listeners.c $<TARGET_OBJECTS:erltrace-dissector>)
target_link_libraries(fuzz_dissector ${plugin_libraries})
target_compile_definitions(fuzz_dissector PRIVATE RECORDS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/data/source")
add_dependencies(fuzz_dissector erltrace-dissector)
