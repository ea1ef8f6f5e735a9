cmake_minimum_required(VERSION 3.16)
project(erltrace VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Wireshark plugin for Erlang and Elixir trace files")

option(ERLTRACE_PLUGINS "Build the Wireshark plugins; without them the command needs no Wireshark" ON)
option(ERLTRACE_STATIC "Link the command with no shared library; needs ERLTRACE_PLUGINS=OFF" OFF)
option(ERLTRACE_WERROR "Treat compiler warnings as errors" OFF)
option(ERLTRACE_TESTS "Build the unit tests and the fuzz targets" OFF)
option(ERLTRACE_SANITIZE "Build everything, the plugins too, under ASan and UBSan" OFF)
option(ERLTRACE_LIBFUZZER "Link the fuzz targets with libFuzzer; needs clang" OFF)
set(WIRESHARK_SOURCE_DIR "" CACHE PATH "Wireshark's source, for its private wiretap header")
option(WIRESHARK_FROM_SOURCE "Take all of Wireshark's headers from there, and not from pkg-config" OFF)
set(WIRESHARK_IMPORT_DIR "" CACHE PATH "On Windows, the folder of Wireshark's import libraries")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Traces outgrow 32 bits of offset, which 32-bit Linux and Windows would have by default.
add_compile_definitions(ERLTRACE_VERSION="${PROJECT_VERSION}" _FILE_OFFSET_BITS=64)
if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wvla -Wstrict-prototypes
                      -Wmissing-prototypes $<$<BOOL:${ERLTRACE_WERROR}>:-Werror>)
endif()
if(MINGW) # Its isfinite converts to float in a branch that is not taken.
  add_compile_options(-Wno-float-conversion)
endif()

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "pkg-config is missing. On Debian or Ubuntu, install the package pkg-config.")
endif()

# Makes the target PkgConfig::NAME, or stops with the name of the package to install.
macro(require_library name module package formula)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL "${module}")
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "${module} is missing. On Debian or Ubuntu, install the package ${package}; "
                        "with Homebrew, ${formula}.")
  endif()
  if(ERLTRACE_STATIC)
    set_property(TARGET PkgConfig::${name} PROPERTY INTERFACE_LINK_LIBRARIES ${${name}_STATIC_LDFLAGS})
  endif()
endmacro()

if(ERLTRACE_STATIC AND ERLTRACE_PLUGINS)
  message(FATAL_ERROR "A plugin cannot be static. Add -DERLTRACE_PLUGINS=OFF.")
endif()
if(APPLE) # Homebrew keeps these out of sight, since macOS has older ones.
  list(APPEND CMAKE_PREFIX_PATH /opt/homebrew/opt/libarchive /usr/local/opt/libarchive
                                /opt/homebrew/opt/zlib /usr/local/opt/zlib)
endif()
require_library(GLIB "glib-2.0>=2.68" libglib2.0-dev glib)
require_library(ZLIB "zlib" zlib1g-dev zlib)
require_library(LIBARCHIVE "libarchive>=3.3.3" libarchive-dev libarchive)
require_library(LZMA "liblzma" liblzma-dev xz)
require_library(ZSTD "libzstd>=1.4.0" libzstd-dev zstd)
require_library(LZ4 "liblz4>=1.8.0" liblz4-dev lz4)

# bzip2 has no file for pkg-config on Debian or macOS, and lies where the compiler looks.
find_file(BZIP2_HEADER bzlib.h HINTS ${LZMA_INCLUDE_DIRS})
if(NOT BZIP2_HEADER)
  message(FATAL_ERROR "bzlib.h is missing. On Debian or Ubuntu, install the package libbz2-dev.")
endif()
add_library(unpackers INTERFACE)
target_link_libraries(unpackers INTERFACE PkgConfig::LIBARCHIVE PkgConfig::LZMA PkgConfig::ZSTD PkgConfig::LZ4 bz2)

if(ERLTRACE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(${sanitizers} -O1 $<$<BOOL:${ERLTRACE_LIBFUZZER}>:-fsanitize=fuzzer-no-link>)
  add_compile_options(-UNDEBUG) # the trackers assert their invariants
  add_link_options(${sanitizers})
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
endif()

# What the launcher preloads into Wireshark. Clang links its runtime into each program instead, so
# a sanitized build by clang serves the unit tests and the fuzzer, but its plugins cannot be loaded.
if(ERLTRACE_SANITIZE AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE ASAN_RUNTIME OUTPUT_STRIP_TRAILING_WHITESPACE)
  # A preloaded ASan starts at the first malloc. In capinfos and editcap that comes while glibc holds
  # its locale lock, and they hang. Any sanitized library starts ASan, so an empty one goes first.
  file(GENERATE OUTPUT start_asan.c CONTENT "")
  add_library(start-asan MODULE ${PROJECT_BINARY_DIR}/start_asan.c)
  target_link_options(start-asan PRIVATE LINKER:-z,initfirst)
  # editcap does not free its own buffer when it fails to write a record.
  file(GENERATE OUTPUT known_leaks CONTENT "leak:ws_buffer_init\n")
endif()

# The many small functions that read a term gain a tenth from being inlined across files.
include(CheckIPOSupported)
if(CMAKE_BUILD_TYPE MATCHES "^Rel" AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

# On x86, GCC would clear each event's structures with "rep stos", which is slow to start.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mstringop-strategy=libcall HAS_STRINGOP_STRATEGY)
add_compile_options($<$<BOOL:${HAS_STRINGOP_STRATEGY}>:-mstringop-strategy=libcall>)

include(GNUInstallDirs)
add_custom_target(agent) # What is sent to a node, and the helper that sends it.
add_subdirectory(src/live/node/native)
file(GLOB agent_files CONFIGURE_DEPENDS src/live/host/erltrace_* src/live/node/erltrace_*)
list(APPEND agent_files ${native_tracers})
add_subdirectory(src)
if(ERLTRACE_PLUGINS)
  add_subdirectory(plugin)
endif()
if(ERLTRACE_TESTS)
  add_subdirectory(tests)
endif()
