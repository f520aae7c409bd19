# Writes OUTPUT, which defines the table of native/sources.h: the files PATHS under ROOT, as text.
set(arrays "")
set(rows "")
foreach(path ${PATHS})
  string(REGEX REPLACE "^(src|include)/" "" name ${path})
  string(MAKE_C_IDENTIFIER ${name} array)
  file(READ ${ROOT}/${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND arrays "static const char ${array}[] = \"${bytes}\";\n")
  string(APPEND rows "    {\"${name}\", ${array}, sizeof ${array} - 1},\n")
endforeach()
list(LENGTH PATHS count)
file(WRITE ${OUTPUT} "#include \"native/sources.h\"\n${arrays}"
     "const eddy_source eddy_sources[] = {\n${rows}};\nconst int eddy_source_count = ${count};\n")
