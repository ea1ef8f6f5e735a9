# Writes OUTPUT, a C file with the table of sources.h, which holds the FILES. Run it with cmake -P.
set(texts "")
set(rows "")
foreach(path IN LISTS FILES)
  get_filename_component(name ${path} NAME)
  file(READ ${path} digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  string(MAKE_C_IDENTIFIER ${name} text)
  string(APPEND texts "static const unsigned char ${text}[] = { ${bytes} };\n")
  string(APPEND rows "    { \"${name}\", ${text}, sizeof ${text} },\n")
endforeach()
file(WRITE ${OUTPUT}
  "#include \"live/sources.h\"\n${texts}const LiveSource live_sources[] = {\n${rows}    { 0 },\n};\n")
