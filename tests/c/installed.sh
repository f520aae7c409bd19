#!/bin/sh
# Installs a build, moves the copy, and builds and runs examples/c against it, with CMake and with
# pkg-config: installed.sh BUILD LIBDIR. CFLAGS and CXXFLAGS carry the build's sanitizers.
set -eux
command -v c++ && command -v pkg-config || exit 77 # skipped
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --component c --prefix "$work/first"
mv "$work/first" "$work/eddy"
export EDDY_ENGINE=vm

cmake -S examples/c -B "$work/build" -DCMAKE_PREFIX_PATH="$work/eddy"
cmake --build "$work/build"
"$work/build/nested_blocks" "$work/nested.eddy" >"$work/printed"
test "$(grep -c '^the variable is 7$' "$work/printed")" = 10
test "$(tail -n 1 "$work/printed")" = "counted to 10: 1 2 3 4 5 6 7 8 9 10"
test "$("$work/eddy/bin/eddy" run "$work/nested.eddy" 3 | tail -n 1)" = "[1, 2, 3]"
test "$("$work/build/threads" tests/saved/halve.eddy | tail -n 4 | tr '\n' ,)" = \
  "2 ,4 2 ,8 4 2 ,16 8 4 2 ,"

export PKG_CONFIG_PATH="$work/eddy/$2/pkgconfig" LD_LIBRARY_PATH="$work/eddy/$2"
cc ${CFLAGS:-} examples/c/nested_blocks.c $(pkg-config --cflags --libs eddy) -o "$work/shared"
"$work/shared" | cmp - "$work/printed"
rm "$work/eddy/$2"/libeddy.so*
cc ${CFLAGS:-} examples/c/nested_blocks.c $(pkg-config --static --cflags --libs eddy) -o "$work/static"
"$work/static" | cmp - "$work/printed"
