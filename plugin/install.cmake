# Installing: for everyone, for one user, and as a Debian package.

# The folders are Wireshark's, whatever our prefix is: it looks nowhere else.
set(ERLTRACE_PLUGIN_DIR "${wireshark_plugins}" CACHE PATH "Wireshark's folder for this series' plugins")

if(NOT ERLTRACE_PLUGIN_DIR)
  install(CODE [[message(FATAL_ERROR "This Wireshark's own folders are not known. Use the target install-user.")]])
endif()
install(TARGETS erltrace-dissector DESTINATION ${ERLTRACE_PLUGIN_DIR}/epan)
install(TARGETS erltrace-file DESTINATION ${ERLTRACE_PLUGIN_DIR}/wiretap)
install(TARGETS erltrace-capture DESTINATION ${ERLTRACE_EXTCAP_DIR})
install(FILES ${extcap_files} DESTINATION ${ERLTRACE_EXTCAP_DIR})
install(DIRECTORY ${PROJECT_BINARY_DIR}/data/profiles/Erlang ${PROJECT_BINARY_DIR}/data/profiles/Elixir
  DESTINATION ${ERLTRACE_DATA_DIR}/profiles)

configure_file(${CMAKE_CURRENT_LIST_DIR}/manage.in ${PROJECT_BINARY_DIR}/manage @ONLY)
foreach(action install-user uninstall-user uninstall)
  add_custom_target(${action} COMMAND ${PROJECT_BINARY_DIR}/manage ${action} VERBATIM)
endforeach()
add_dependencies(install-user erltrace erltrace-capture erltrace-dissector erltrace-file)

string(REGEX REPLACE "\\..*" "" major ${WIRESHARK_SERIES})
string(REGEX REPLACE ".*\\." "" minor ${WIRESHARK_SERIES})
math(EXPR next_minor "${minor} + 1")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The erltrace maintainers <erltrace@example.invalid>")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RELEASE wireshark${WIRESHARK_SERIES})
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Opens the files that dbg, ttb, fprof and redbug write.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "wireshark-common (>= ${WIRESHARK_SERIES}), wireshark-common (<< ${major}.${next_minor})")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "wireshark | tshark")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS erlang-base)
include(CPack)
