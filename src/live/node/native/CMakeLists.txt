# Builds the native tracer for each processor that there is a compiler for, since the node need not
# be of this machine's kind. Sets `native_tracers` to the libraries.
#
# The libraries name no C library, and take memcpy and its like from whichever the VM has.
find_program(ERL erl)
if(ERL AND NOT ERL_NIF_DIR)
  execute_process(COMMAND ${ERL} -noshell -eval "io:put_chars(code:root_dir()), halt()"
                  OUTPUT_VARIABLE erlang_root ERROR_QUIET)
endif()
find_path(ERL_NIF_DIR erl_nif.h PATHS /usr/lib/erlang/usr/include ${erlang_root}/usr/include
          NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH DOC "The folder of erl_nif.h, best of OTP 25")
if(NOT EXISTS ${ERL_NIF_DIR}/erl_nif.h OR WIN32)
  message(STATUS "No native tracer: erl_nif.h is missing. On Debian or Ubuntu, it is in erlang-dev.")
  return()
endif()

set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB sources *.c ${src}/secrets/names.c)
file(GLOB headers *.h ${src}/secrets/names.h ${src}/etf/hash.h ${src}/etf/token.h)
get_directory_property(warnings COMPILE_OPTIONS)
list(FILTER warnings INCLUDE REGEX "-W[a-z]")
set(aarch64_options -mno-outline-atomics)
set(libraries "")
foreach(processor x86_64 aarch64)
  find_program(${processor}_COMPILER ${processor}-linux-gnu-gcc)
  set(compiler ${${processor}_COMPILER})
  if(NOT compiler AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL processor)
    set(compiler ${CMAKE_C_COMPILER})
  endif()
  # A cross compiler may have been installed without its headers.
  execute_process(COMMAND ${compiler} -fsyntax-only -x c ${ERL_NIF_DIR}/erl_nif.h
                  RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
  if(NOT failure)
    set(library ${CMAKE_CURRENT_BINARY_DIR}/erltrace_tracer.${processor})
    add_custom_command(OUTPUT ${library} DEPENDS ${sources} ${headers} VERBATIM COMMAND_EXPAND_LISTS
      COMMAND ${compiler} -std=c11 -O2 -s -shared -fPIC -nostdlib -fvisibility=hidden -fno-plt
              -fno-stack-protector -U_FORTIFY_SOURCE ${${processor}_options} ${warnings}
              -isystem ${ERL_NIF_DIR} -I ${src} ${sources} -o ${library}
      COMMAND chmod a-x ${library}) # Wireshark would take a program in its extcap folder for an extcap.
    list(APPEND libraries ${library})
  endif()
endforeach()
add_custom_target(native-tracers DEPENDS ${libraries})
add_dependencies(agent native-tracers)
set(native_tracers ${libraries} PARENT_SCOPE)

# This is never built. It tells editors and the linter how the sources are compiled.
add_library(native-tracer-sources OBJECT EXCLUDE_FROM_ALL ${sources})
target_include_directories(native-tracer-sources PRIVATE ${src})
target_include_directories(native-tracer-sources SYSTEM PRIVATE ${ERL_NIF_DIR})
