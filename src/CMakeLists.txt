file(GLOB CORE_SOURCES CONFIGURE_DEPENDS etf/*.c trace/*.c analysis/*.c)

# The tests build their own copy, with sanitizers.
function(add_core_library name)
  get_target_property(sources core_sources INTERFACE_SOURCES)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PUBLIC PkgConfig::GLIB PkgConfig::ZLIB)
endfunction()

add_library(core_sources INTERFACE)
target_sources(core_sources INTERFACE ${CORE_SOURCES})
add_core_library(core)

file(GLOB CLI_SOURCES CONFIGURE_DEPENDS cli/*.c)
add_executable(erltrace ${CLI_SOURCES})
target_link_libraries(erltrace PRIVATE core)
set_target_properties(erltrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
