# Writes OUTPUT, which defines the table of native/sources.h: the files NAMES under ROOT, as text.
set(arrays "")
set(rows "")
foreach(name ${NAMES})
  string(MAKE_C_IDENTIFIER ${name} array)
  file(READ ${ROOT}/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND arrays "static const char ${array}[] = \"${bytes}\";\n")
  string(APPEND rows "    {\"${name}\", ${array}, sizeof ${array} - 1},\n")
endforeach()
list(LENGTH NAMES count)
file(WRITE ${OUTPUT} "#include \"native/sources.h\"\n${arrays}"
     "const eddy_source eddy_sources[] = {\n${rows}};\nconst int eddy_source_count = ${count};\n")
