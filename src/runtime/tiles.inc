/* The blocks of a matrix product whose sums stay in vector registers. A template, which follows
   runtime/vectors.inc and has its parameters.

   The numbers of rows, vectors and columns must be constants. A tile may cover less than they
   allow: it then repeats its last row, or overlaps its last vectors, so edges need no other code.
 */

#define EDDY_SUM_DEPTH 256 /* the terms that are added one after another */
#define EDDY_VECTOR EDDY_NAMED(vector)
#define EDDY_LANES ((int64_t)(EDDY_VECTOR_BYTES / sizeof(EDDY_REAL)))

EDDY_INLINE EDDY_TARGET EDDY_VECTOR EDDY_NAMED(load_vector)(const EDDY_REAL *from, int64_t stride) {
  if (stride == 1) return *(const EDDY_VECTOR *)from;
  EDDY_VECTOR gathered = {0};
  EDDY_UNROLLED
  for (int lane = 0; lane < EDDY_LANES; lane++) gathered[lane] = from[lane * stride];
  return gathered;
}

/* Sets `height` rows of `width` results, or adds to them. Needs rows * vectors <= 16, vectors <= 8,
   and a width of at least one vector. */
EDDY_INLINE EDDY_TARGET void
EDDY_NAMED(shallow_tile)(int rows, int vectors, int64_t height, int64_t k, int64_t width,
                         const EDDY_REAL *a, int64_t a_row, int64_t a_col, const EDDY_REAL *b,
                         int64_t b_row, int64_t b_col, EDDY_REAL *out, int64_t out_row, bool add) {
#define EDDY_ROW(r) ((r) ? eddy_least(r, height - 1) : 0)
#define EDDY_COLUMN(v) ((v) ? eddy_least((v)*EDDY_LANES, width - EDDY_LANES) : 0)
#define EDDY_RESULT(t)                                                                             \
  (*(EDDY_VECTOR *)&out[EDDY_ROW((t) / vectors) * out_row + EDDY_COLUMN((t) % vectors)])
  EDDY_VECTOR sums[16];
  EDDY_UNROLLED
  for (int t = 0; t < rows * vectors; t++) sums[t] = (EDDY_VECTOR){0};
  EDDY_OFTEN_SHORT
  for (int64_t p = 0; p < k; p++) {
    EDDY_VECTOR across[8];
    EDDY_UNROLLED
    for (int v = 0; v < vectors; v++) {
      const EDDY_REAL *from = &b[p * b_row + EDDY_COLUMN(v) * b_col];
      across[v] = EDDY_NAMED(load_vector)(from, b_col);
    }
    EDDY_UNROLLED
    for (int t = 0; t < rows * vectors; t++) {
      EDDY_VECTOR factor = EDDY_NAMED(splat)(a[EDDY_ROW(t / vectors) * a_row + p * a_col]);
      sums[t] = EDDY_NAMED(madd)(factor, across[t % vectors], sums[t]);
    }
  }
  if (add) {
    EDDY_UNROLLED
    for (int t = 0; t < rows * vectors; t++) sums[t] += EDDY_RESULT(t);
  }
  EDDY_UNROLLED
  for (int t = 0; t < rows * vectors; t++) EDDY_RESULT(t) = sums[t];
#undef EDDY_ROW
#undef EDDY_COLUMN
#undef EDDY_RESULT
}

/* The same for any k. Blocked summation keeps the error of a long sum small. */
EDDY_INLINE EDDY_TARGET void EDDY_NAMED(row_tile)(int rows, int vectors, int64_t height, int64_t k,
                                                  int64_t width, const EDDY_REAL *a, int64_t a_row,
                                                  int64_t a_col, const EDDY_REAL *b, int64_t b_row,
                                                  int64_t b_col, EDDY_REAL *out, int64_t out_row,
                                                  bool add) {
  int64_t p = 0;
  do {
    EDDY_NAMED(shallow_tile)
    (rows, vectors, height, eddy_least(k - p, EDDY_SUM_DEPTH), width, a + p * a_col, a_row, a_col,
     b + p * b_row, b_row, b_col, out, out_row, add || p);
  } while ((p += EDDY_SUM_DEPTH) < k);
}

EDDY_INLINE EDDY_TARGET EDDY_REAL EDDY_NAMED(sum_lanes)(EDDY_VECTOR x) {
  typedef EDDY_REAL piece __attribute__((vector_size(16)));
  union {
    EDDY_VECTOR whole;
    piece pieces[EDDY_VECTOR_BYTES / 16];
  } parts = {x};
  piece sum = parts.pieces[0];
  EDDY_UNROLLED
  for (int i = 1; i < EDDY_VECTOR_BYTES / 16; i++) sum += parts.pieces[i];
  enum { LAST = 16 / sizeof(EDDY_REAL) - 1 };
  return LAST == 1 ? sum[0] + sum[1] : (sum[0] + sum[1]) + (sum[LAST - 1] + sum[LAST]);
}

/* Sets `height` rows of `width` results, where the rows of a and the columns of b are dense. Needs
   rows * columns <= 16, and a k of at least one vector. */
EDDY_INLINE EDDY_TARGET void EDDY_NAMED(dot_tile)(int rows, int columns, int64_t height, int64_t k,
                                                  int64_t width, const EDDY_REAL *a, int64_t a_row,
                                                  const EDDY_REAL *b, int64_t b_col, EDDY_REAL *out,
                                                  int64_t out_row) {
#define EDDY_ROW(t) eddy_least((t) / columns, height - 1)
#define EDDY_COLUMN(t) eddy_least((t) % columns, width - 1)
#define EDDY_LEFT(t, p) (*(const EDDY_VECTOR *)&a[EDDY_ROW(t) * a_row + (p)])
#define EDDY_RIGHT(t, p) (*(const EDDY_VECTOR *)&b[EDDY_COLUMN(t) * b_col + (p)])
  /* With few results, each has several sums, or the adder would wait for itself. */
  int count = rows * columns, ways = count <= 2 ? 4 : 1;
  EDDY_VECTOR sums[16];
  EDDY_UNROLLED
  for (int t = 0; t < count * ways; t++) sums[t] = (EDDY_VECTOR){0};
  int64_t p = 0;
  for (; p + ways * EDDY_LANES <= k; p += ways * EDDY_LANES) EDDY_UNROLLED
  for (int t = 0; t < count * ways; t++) {
    int64_t at = p + t / count * EDDY_LANES;
    sums[t] = EDDY_NAMED(madd)(EDDY_LEFT(t % count, at), EDDY_RIGHT(t % count, at), sums[t]);
  }
  EDDY_UNROLLED
  for (int t = count; t < count * ways; t++) sums[t % count] += sums[t];

  /* The last vector overlaps those before. Its products are masked, not its factors: 0 * inf. */
  EDDY_VECTOR lanes = {0};
  EDDY_UNROLLED
  for (int lane = 0; lane < EDDY_LANES; lane++) lanes[lane] = (EDDY_REAL)lane;
  for (int way = 0; way < ways && p < k; way++, p += EDDY_LANES) {
    int64_t start = eddy_least(p, k - EDDY_LANES);
    __typeof__(lanes < 0) fresh = lanes >= (EDDY_REAL)(p - start);
    EDDY_UNROLLED
    for (int t = 0; t < count; t++)
      sums[t] +=
          (EDDY_VECTOR)((__typeof__(fresh))(EDDY_LEFT(t, start) * EDDY_RIGHT(t, start)) & fresh);
  }
  EDDY_UNROLLED
  for (int t = 0; t < count; t++)
    out[EDDY_ROW(t) * out_row + EDDY_COLUMN(t)] = EDDY_NAMED(sum_lanes)(sums[t]);
#undef EDDY_ROW
#undef EDDY_COLUMN
#undef EDDY_LEFT
#undef EDDY_RIGHT
}

/* Whole products, into a dense `out`. The last tile along each axis moves back to overlap the one
   before, so all have one shape. */

EDDY_INLINE EDDY_TARGET void EDDY_NAMED(row_tiles)(int64_t m, int64_t k, int64_t n,
                                                   const EDDY_REAL *a, int64_t a_row, int64_t a_col,
                                                   const EDDY_REAL *b, int64_t b_row, int64_t b_col,
                                                   EDDY_REAL *restrict out) {
  int rows = eddy_tile_size(m, __builtin_constant_p(n) && n == EDDY_LANES ? 8 : 4);
  int vectors =
      eddy_tile_size((n + EDDY_LANES - 1) / EDDY_LANES, rows == 1 ? 8 : eddy_tile_room(rows));
  int64_t height = eddy_least(m, rows), width = eddy_least(n, vectors * EDDY_LANES);
  /* One row uses each element of b once, so b is best read in order, a few of its rows at a time.
   */
  if (__builtin_constant_p(m * k * n) && m == 1 && n > width && n % width == 0 &&
      width % EDDY_LANES == 0 && k % 8 == 0) {
    for (int64_t j = 0; j < n; j += EDDY_LANES) *(EDDY_VECTOR *)&out[j] = (EDDY_VECTOR){0};
    for (int64_t p = 0; p < k; p += 8)
      for (int64_t j = 0; j < n; j += width) {
        EDDY_NAMED(row_tile)
        (1, vectors, 1, 8, width, a + p * a_col, a_row, a_col, b + p * b_row + j * b_col, b_row,
         b_col, out + j, n, true);
      }
    return;
  }
  for (int64_t column = 0; column < n; column += width)
    for (int64_t row = 0; row < m; row += height) {
      int64_t i = eddy_least(row, m - height), j = eddy_least(column, n - width);
      EDDY_NAMED(row_tile)
      (rows, vectors, height, k, width, a + i * a_row, a_row, a_col, b + j * b_col, b_row, b_col,
       out + i * n + j, n, false);
    }
}

EDDY_INLINE EDDY_TARGET void EDDY_NAMED(dot_tiles)(int64_t m, int64_t k, int64_t n,
                                                   const EDDY_REAL *a, int64_t a_row,
                                                   const EDDY_REAL *b, int64_t b_col,
                                                   EDDY_REAL *restrict out) {
  int rows = eddy_tile_size(m, 4), columns = eddy_tile_size(n, eddy_tile_room(rows));
  int64_t height = eddy_least(m, rows), width = eddy_least(n, columns);
  for (int64_t column = 0; column < n; column += width)
    for (int64_t row = 0; row < m; row += height) {
      int64_t i = eddy_least(row, m - height), j = eddy_least(column, n - width);
      EDDY_NAMED(dot_tile)
      (rows, columns, height, k, width, a + i * a_row, a_row, b + j * b_col, b_col, out + i * n + j,
       n);
    }
}

#undef EDDY_VECTOR
#undef EDDY_LANES
