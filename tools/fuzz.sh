#!/bin/sh
# Fuzzes each reader under ASan and UBSan: tools/fuzz.sh [SECONDS [file|text|npy|npz]...]
# What it learns, and any input that fails, stays in build/fuzz. Needs clang, and NumPy for seeds.
set -e
cd "$(dirname "$0")/.."
seconds=${1:-600}
[ $# -gt 1 ] && shift || set -- file text npy npz
cmake -S . -B build/fuzz -DCMAKE_C_COMPILER=clang -DEDDY_FUZZ=ON -DEDDY_SANITIZE=address,undefined \
  -DEDDY_FIND_BLAS=OFF
# The names of operations, and numbers at the edges.
words=build/fuzz/words
sed -n 's/^  X([A-Z0-9_]*, \([a-z0-9_]*\),.*/"\1"/p' src/ir/ops.h src/runtime/scalar_ops.h >$words
printf '"%s"\n' 9223372036854775807 -9223372036854775808 4294967296 2147483648 nan -inf >>$words
for reader; do
  cmake --build build/fuzz --parallel 2 --target "fuzz_$reader"
  corpus=build/fuzz/corpus/$reader
  mkdir -p "$corpus"
  case $reader in
  file) cp tests/saved/*.eddy "$corpus" ;;
  text) cp tests/saved/*.ir "$corpus" ;;
  npy) "${PYTHON:-python3}" -c "import numpy; numpy.save('$corpus/seed', numpy.ones((2, 3)))" ;;
  npz) "${PYTHON:-python3}" -c "import numpy; numpy.savez_compressed('$corpus/seed', range(99), x=1)" ;;
  esac
  "build/fuzz/fuzz_$reader" "$corpus" -max_total_time="$seconds" -max_len=8192 -timeout=60 \
    -mutate_depth=2 -dict=$words -close_fd_mask=1 -artifact_prefix="build/fuzz/$reader-"
done
