include(compat/find.cmake)

# The build folder has the shape that WIRESHARK_PLUGIN_DIR expects.
function(add_plugin name kind)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "USES;FILES")
  list(TRANSFORM arg_FILES PREPEND ${kind}/)
  add_library(${name} MODULE ${arg_FILES} compat/${kind}.c)
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins/${SERIES_FOLDER}/${kind})
  target_compile_options(${name} PRIVATE -iquote ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_USES} wireshark)
endfunction()

add_plugin(erltrace-dissector epan USES report wireshark-gui FILES
  analysis_fields.c cause_fields.c columns.c damage.c erlterm.c erltrace.c event_fields.c field.c
  mention_field.c party_fields.c problems.c row_limit.c sample_fields.c session.c
  sockets/application.c sockets/folding.c sockets/socket_fields.c sockets/tap_addresses.c
  sockets/transport.c state_fields.c term_match.c term_rows.c term_search.c term_style.c term_tree.c
  views/conversation_filters.c views/conversations.c views/explain.c views/first_event.c
  views/flow.c views/follow.c views/objects.c views/response_times.c views/statistics.c
  views/term_source.c views/views.c)

add_plugin(erltrace-file wiretap USES input FILES
  plugin.c reader.c refusal.c source_reader.c stream.c writer.c)

if(WIRESHARK_SOURCE_DIR)
  set(private_header_root ${WIRESHARK_SOURCE_DIR})
else()
  set(private_header_root ${WIRETAP_INCLUDE_DIR})
endif()
file(GLOB private_header ${private_header_root}/wiretap/wtap_module.h ${private_header_root}/wiretap/wtap-int.h)
if(private_header)
  list(GET private_header -1 private_header)
  message(STATUS "Wireshark ${WIRESHARK_VERSION}, with ${private_header}")
  target_compile_definitions(erltrace-file PRIVATE WTAP_PRIVATE_HEADER="${private_header}")
  target_include_directories(erltrace-file SYSTEM PRIVATE ${private_header_root})
elseif(WIRESHARK_SOURCE_DIR)
  message(FATAL_ERROR "WIRESHARK_SOURCE_DIR has neither wiretap/wtap_module.h nor wiretap/wtap-int.h.")
else()
  message(STATUS "Wireshark ${WIRESHARK_VERSION}, with our declaration of its private structures")
endif()

target_sources(erltrace-dissector PRIVATE compat/filter_function.c compat/flow.c)

# Windows gets only the plugins. The rest needs a Unix.
if(WIN32)
  return()
endif()

add_executable(erltrace-capture extcap/capture.c extcap/filter.c extcap/main.c extcap/node.c
  extcap/port.c)
target_compile_options(erltrace-capture PRIVATE -iquote ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(erltrace-capture PRIVATE live PkgConfig::GLIB)
set_target_properties(erltrace-capture PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/extcap)

# Wireshark ends an extcap program by a signal, so it would leave unpacked sources behind. They lie beside it.
add_custom_target(extcap-files
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/extcap
  COMMAND ${CMAKE_COMMAND} -E copy_if_different ${extcap_files} ${PROJECT_BINARY_DIR}/extcap)
add_dependencies(extcap-files live)
add_dependencies(erltrace-capture extcap-files)

# For the launcher: Wireshark's data folder as links, with our profiles among its own.
set(ERLTRACE_DATA_DIR ${wireshark_prefix}/share/wireshark CACHE PATH "Wireshark's data folder")
file(GLOB data RELATIVE ${ERLTRACE_DATA_DIR} ${ERLTRACE_DATA_DIR}/* ${ERLTRACE_DATA_DIR}/profiles/*)
list(REMOVE_ITEM data profiles profiles/Erlang profiles/Elixir)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/data/profiles)
foreach(entry IN LISTS data)
  file(CREATE_LINK ${ERLTRACE_DATA_DIR}/${entry} ${PROJECT_BINARY_DIR}/data/${entry} SYMBOLIC)
endforeach()
foreach(language Erlang Elixir)
  set(profile ${PROJECT_BINARY_DIR}/data/profiles/${language})
  string(TOLOWER ${language} PROFILE_SYNTAX)
  configure_file(profile/preferences.in ${profile}/preferences @ONLY)
  foreach(file recent colorfilters dfilter_buttons io_graphs)
    configure_file(profile/${file} ${profile}/${file} COPYONLY)
  endforeach()
endforeach()

include(compat/folders.cmake)
configure_file(run.in ${PROJECT_BINARY_DIR}/run @ONLY)
include(install.cmake)
