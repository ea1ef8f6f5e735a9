# Finds the Wireshark to build for, and makes the target `wireshark` of its headers and libraries.
#
# Wireshark's own applications for macOS and Windows ship neither headers nor a pkg-config file. A
# build for those takes the headers from the source of the same series.

if(WIRESHARK_FROM_SOURCE)
  set(version_template ${WIRESHARK_SOURCE_DIR}/ws_version.h.in)
  if(NOT EXISTS ${version_template})
    message(FATAL_ERROR "WIRESHARK_FROM_SOURCE needs Wireshark's unpacked source in WIRESHARK_SOURCE_DIR.")
  endif()
  file(READ ${WIRESHARK_SOURCE_DIR}/CMakeLists.txt their_build)
  foreach(part MAJOR MINOR PATCH)
    string(REGEX MATCH "set\\(PROJECT_${part}_VERSION ([0-9]+)" line "${their_build}")
    set(PROJECT_${part}_VERSION ${CMAKE_MATCH_1})
  endforeach()
  set(WIRESHARK_VERSION ${PROJECT_MAJOR_VERSION}.${PROJECT_MINOR_VERSION}.${PROJECT_PATCH_VERSION})
  configure_file(${version_template} ${PROJECT_BINARY_DIR}/wireshark/ws_version.h)

  add_library(wireshark INTERFACE)
  target_include_directories(wireshark SYSTEM INTERFACE
    ${PROJECT_BINARY_DIR}/wireshark ${WIRESHARK_SOURCE_DIR} ${WIRESHARK_SOURCE_DIR}/include)
  if(WIN32)
    foreach(name wireshark wiretap wsutil)
      find_library(${name}_import ${name} HINTS ${WIRESHARK_IMPORT_DIR} NO_CMAKE_FIND_ROOT_PATH)
      if(NOT ${name}_import)
        message(FATAL_ERROR "WIRESHARK_IMPORT_DIR has no import library for ${name}.")
      endif()
      target_link_libraries(wireshark INTERFACE ${${name}_import})
    endforeach()
    target_link_libraries(wireshark INTERFACE PkgConfig::GLIB)
  elseif(APPLE) # The application has a GLib of its own, and a second must not come in with us.
    target_link_options(wireshark INTERFACE LINKER:-undefined,dynamic_lookup)
  endif()
  set(wireshark_prefix ${CMAKE_INSTALL_PREFIX})
else()
  require_library(WIRESHARK "wireshark>=4.0" libwireshark-dev wireshark)
  find_library(WIRETAP_LIBRARY wiretap HINTS ${WIRESHARK_LIBDIR})
  find_path(WIRETAP_INCLUDE_DIR wiretap/wtap.h HINTS ${WIRESHARK_INCLUDE_DIRS})
  if(NOT WIRETAP_LIBRARY OR NOT WIRETAP_INCLUDE_DIR)
    message(FATAL_ERROR "libwiretap is missing. On Debian or Ubuntu, install the package libwiretap-dev.")
  endif()
  add_library(wireshark INTERFACE)
  target_link_libraries(wireshark INTERFACE PkgConfig::WIRESHARK ${WIRETAP_LIBRARY} PkgConfig::GLIB)
  pkg_get_variable(wireshark_prefix wireshark prefix)
  pkg_get_variable(wireshark_plugins wireshark plugindir)
endif()

# The target `wireshark-gui` has what compat/gui.h needs beyond that. After 4.6 it is the library
# uiqt_plugin, which Wireshark's file for pkg-config does not name.
add_library(wireshark-gui INTERFACE)
if(WIRESHARK_VERSION VERSION_GREATER_EQUAL 4.7)
  if(WIRESHARK_FROM_SOURCE)
    set(UIQT_INCLUDE_DIR ${WIRESHARK_SOURCE_DIR}/ui/plugins/include)
  else()
    find_path(UIQT_INCLUDE_DIR plugin_if.h HINTS ${WIRESHARK_INCLUDE_DIRS} PATH_SUFFIXES uiqt)
  endif()
  target_include_directories(wireshark-gui SYSTEM INTERFACE ${UIQT_INCLUDE_DIR})
  if(WIN32 OR NOT WIRESHARK_FROM_SOURCE)
    find_library(UIQT_LIBRARY uiqt_plugin HINTS ${WIRESHARK_LIBDIR} ${WIRESHARK_IMPORT_DIR}
                 NO_CMAKE_FIND_ROOT_PATH)
    if(NOT UIQT_LIBRARY OR NOT UIQT_INCLUDE_DIR)
      message(FATAL_ERROR "Wireshark ${WIRESHARK_VERSION} lacks its library uiqt_plugin or uiqt/plugin_if.h.")
    endif()
    target_link_libraries(wireshark-gui INTERFACE ${UIQT_LIBRARY})
  endif()
endif()

string(REGEX MATCH "^[0-9]+\\.[0-9]+" WIRESHARK_SERIES "${WIRESHARK_VERSION}")

# The application for macOS has a dash in its plugins' folder, since a signed bundle allows no dot.
set(SERIES_FOLDER ${WIRESHARK_SERIES})
if(APPLE AND WIRESHARK_FROM_SOURCE)
  string(REPLACE . - SERIES_FOLDER ${WIRESHARK_SERIES})
endif()
