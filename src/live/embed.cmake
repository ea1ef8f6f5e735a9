# Writes OUTPUT, a C file with the table of sources.h. Run it with cmake -P.
file(GLOB sources RELATIVE ${CMAKE_CURRENT_LIST_DIR} ${CMAKE_CURRENT_LIST_DIR}/erltrace_*)
set(texts "")
set(rows "")
foreach(name IN LISTS sources)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/${name} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  string(MAKE_C_IDENTIFIER ${name} text)
  string(APPEND texts "static const unsigned char ${text}[] = { ${bytes} };\n")
  string(APPEND rows "    { \"${name}\", ${text}, sizeof ${text} },\n")
endforeach()
file(WRITE ${OUTPUT}
  "#include \"live/sources.h\"\n${texts}const LiveSource live_sources[] = {\n${rows}    { 0 },\n};\n")
