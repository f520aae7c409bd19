#!/bin/sh
# Fuzzes each reader under ASan and UBSan: tools/fuzz.sh [SECONDS [file|text|npy]...]
# What it learns, and any input that fails, stays in build/fuzz. Needs clang, and NumPy for seeds.
set -e
cd "$(dirname "$0")/.."
seconds=${1:-600}
[ $# -gt 1 ] && shift || set -- file text npy
cmake -S . -B build/fuzz -DCMAKE_C_COMPILER=clang -DEDDY_FUZZ=ON -DEDDY_SANITIZE=address,undefined \
  -DEDDY_FIND_BLAS=OFF
for reader; do
  cmake --build build/fuzz --parallel 2 --target "fuzz_$reader"
  corpus=build/fuzz/corpus/$reader
  mkdir -p "$corpus"
  case $reader in
  file) cp tests/saved/*.eddy "$corpus" ;;
  text) cp tests/saved/*.ir "$corpus" ;;
  npy) "${PYTHON:-python3}" -c "import numpy; numpy.save('$corpus/seed', numpy.ones((2, 3)))" ;;
  esac
  "build/fuzz/fuzz_$reader" "$corpus" -max_total_time="$seconds" -max_len=8192 -timeout=60 \
    -close_fd_mask=1 -artifact_prefix="build/fuzz/$reader-"
done
