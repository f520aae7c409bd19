/* The product of one float dtype with one width of vector: a template of runtime/gemm.c. It takes
   the parameters of runtime/tiles.inc, and undefines EDDY_REAL and EDDY_NAMED. */

#include "runtime/vectors.inc"

#include "runtime/tiles.inc"

#define LANES ((int64_t)(EDDY_VECTOR_BYTES / sizeof(EDDY_REAL)))

EDDY_INLINE EDDY_TARGET void EDDY_NAMED(by_dots)(int rows, int columns, eddy_product p) {
  const EDDY_REAL *a = p.a, *b = p.b;
  EDDY_REAL *out = p.out;
  for (int64_t j = 0; j < p.n; j += columns)
    for (int64_t i = 0; i < p.m; i += rows) EDDY_NAMED(dot_tile)
  (rows, columns, p.m - i, p.k, p.n - j, a + i * p.a_row, p.a_row, b + j * p.b_col, p.b_col,
   out + i * p.out_row + j, p.out_row);
}

/* Reads the rows of b where they lie. */
EDDY_INLINE EDDY_TARGET void EDDY_NAMED(by_rows)(int rows, int vectors, int64_t b_col,
                                                 eddy_product p) {
  const EDDY_REAL *a = p.a, *b = p.b;
  EDDY_REAL *out = p.out;
  int64_t depth = is_streamed(&p) ? STREAMED_ROWS : EDDY_SUM_DEPTH;
  for (int64_t q = 0; q < p.k; q += depth)
    for (int64_t i = 0; i < p.m; i += rows)
      for (int64_t j = 0, width; j < p.n; j += width) {
        /* Tiles that add must not overlap, so leave the last a whole vector. */
        width = p.n - j <= vectors * LANES ? p.n - j : eddy_least(vectors * LANES, p.n - j - LANES);
        EDDY_NAMED(shallow_tile)
        (rows, vectors, p.m - i, eddy_least(depth, p.k - q), width, a + i * p.a_row + q * p.a_col,
         p.a_row, p.a_col, b + q * p.b_row + j * b_col, p.b_row, b_col, out + i * p.out_row + j,
         p.out_row, q > 0);
      }
}

/* Multiplies `p.m` rows of a by a panel that holds at most two vectors of each row of b. */
static EDDY_TARGET void EDDY_NAMED(by_panel)(eddy_product p, bool add) {
  enum { ROWS = 6, WIDTH = 2 * LANES };
  for (int64_t i = 0; i < p.m; i += ROWS) {
    const EDDY_REAL *a = (const EDDY_REAL *)p.a + i * p.a_row;
    EDDY_REAL *out = (EDDY_REAL *)p.out + i * p.out_row, sums[ROWS * WIDTH];
    int64_t height = eddy_least(ROWS, p.m - i);
    if (height == ROWS && p.n == WIDTH) {
      EDDY_NAMED(shallow_tile)
      (ROWS, 2, ROWS, p.k, WIDTH, a, p.a_row, p.a_col, p.b, WIDTH, 1, out, p.out_row, add);
      continue;
    }
    EDDY_NAMED(shallow_tile)
    (ROWS, 2, height, p.k, WIDTH, a, p.a_row, p.a_col, p.b, WIDTH, 1, sums, WIDTH, false);
    for (int64_t r = 0; r < height; r++, out += p.out_row)
      for (int64_t j = 0; j < p.n; j++) out[j] = (add ? out[j] : 0) + sums[r * WIDTH + j];
  }
}

/* Any strides: copies b, a panel at a time, to where the first level of cache holds it. */
static EDDY_TARGET void EDDY_NAMED(by_panels)(const eddy_product *p) {
  enum { WIDTH = 2 * LANES };
  _Alignas(64) EDDY_REAL panel[PANEL_DEPTH][WIDTH];
  eddy_product piece = *p;
  piece.b = panel;
  for (int64_t q = 0; q < p->k; q += PANEL_DEPTH)
    for (int64_t i = 0; i < p->m; i += PANEL_HEIGHT)
      for (int64_t j = 0; j < p->n; j += WIDTH) {
        piece.m = eddy_least(PANEL_HEIGHT, p->m - i);
        piece.k = eddy_least(PANEL_DEPTH, p->k - q);
        piece.n = eddy_least(WIDTH, p->n - j);
        piece.a = (const EDDY_REAL *)p->a + i * p->a_row + q * p->a_col;
        piece.out = (EDDY_REAL *)p->out + i * p->out_row + j;
        for (int64_t r = 0; r < piece.k; r++) {
          const EDDY_REAL *b = (const EDDY_REAL *)p->b + (q + r) * p->b_row + j * p->b_col;
          if (p->b_col == 1 && piece.n == WIDTH) {
            memcpy(panel[r], b, sizeof panel[r]);
            continue;
          }
          memset(panel[r], 0, sizeof panel[r]);
          for (int64_t c = 0; c < piece.n; c++) panel[r][c] = b[c * p->b_col];
        }
        EDDY_NAMED(by_panel)(piece, q > 0);
      }
}

/* Without vectors, for what is too small to fill one or too scattered to be worth copying. */
static EDDY_TARGET void EDDY_NAMED(by_elements)(eddy_product p) {
  enum { WIDTH = 4, DEPTH = 64 };
  const EDDY_REAL *a = p.a, *b = p.b;
  for (int64_t i = 0; i < p.m; i++)
    for (int64_t j = 0; j < p.n; j += WIDTH) {
      EDDY_REAL accumulators[WIDTH] = {0};
      for (int64_t q = 0; q < p.k;) {
        EDDY_REAL sums[WIDTH] = {0};
        for (int64_t end = eddy_least(q + DEPTH, p.k); q < end; q++) {
          EDDY_UNROLLED
          for (int c = 0; c < WIDTH; c++)
            sums[c] += a[i * p.a_row + q * p.a_col] *
                       b[q * p.b_row + eddy_least(j + c, p.n - 1) * p.b_col];
        }
        EDDY_UNROLLED
        for (int c = 0; c < WIDTH; c++) accumulators[c] += sums[c];
      }
      EDDY_UNROLLED
      for (int c = 0; c < WIDTH; c++)
        ((EDDY_REAL *)p.out)[i * p.out_row + eddy_least(j + c, p.n - 1)] = accumulators[c];
    }
}

static EDDY_TARGET void EDDY_NAMED(multiply)(const eddy_product *p) {
  bool thin = p->m <= EDDY_THIN_ROWS;
  if (p->a_col == 1 && p->b_row == 1 && p->k >= LANES && (thin || p->n <= 3)) {
    if (p->m == 1 && p->n == 1)
      EDDY_NAMED(by_dots)(1, 1, *p);
    else if (p->m == 1)
      EDDY_NAMED(by_dots)(1, 4, *p);
    else
      EDDY_NAMED(by_dots)(4, 3, *p);
  } else if (p->b_col == 1 && p->n >= LANES && (thin || p->k * p->n <= 256)) {
    if (p->m == 1 && is_streamed(p))
      EDDY_NAMED(by_rows)(1, 2, 1, *p);
    else if (p->m == 1)
      EDDY_NAMED(by_rows)(1, 8, 1, *p);
    else
      EDDY_NAMED(by_rows)(4, 2, 1, *p);
  } else if (p->b_col == 2 && p->n >= LANES && thin) { /* a part of a complex matrix */
    EDDY_NAMED(by_rows)(2, 2, 2, *p);
  } else if ((p->m * p->n <= 16 && p->k <= 256) || (p->m == 1 && p->b_col != 1)) {
    EDDY_NAMED(by_elements)(*p);
  } else {
    EDDY_NAMED(by_panels)(p);
  }
}

/* Takes the dot products of `dotted` rows from row i on, and adds up `added` rows from row k on. */
EDDY_INLINE EDDY_TARGET void EDDY_NAMED(sweep_rows)(int dotted, int added, eddy_sweep s, int64_t i,
                                                    int64_t k) {
  typedef EDDY_NAMED(vector) vector;
  const EDDY_REAL *first = (const EDDY_REAL *)s.a + i * s.n, *x = s.x;
  const EDDY_REAL *second = (const EDDY_REAL *)s.a + k * s.n, *y = s.y ? s.y : s.dots;
  EDDY_REAL *sums = s.sums, dots[4] = {0};
  vector factors[4];
  EDDY_UNROLLED
  for (int r = 0; r < added; r++) factors[r] = EDDY_NAMED(splat)(y[k + r]);
  int64_t j = 0;
  while (j + LANES <= s.n) {
    vector lanes[4] = {0};
    for (int64_t end = eddy_least(j + EDDY_SUM_DEPTH * LANES, s.n); j + LANES <= end; j += LANES) {
      EDDY_UNROLLED
      for (int r = 0; r < dotted; r++)
        lanes[r] = EDDY_NAMED(madd)(*(const vector *)&first[r * s.n + j], *(const vector *)&x[j],
                                    lanes[r]);
      if (!added) continue;
      vector sum = *(vector *)&sums[j];
      EDDY_UNROLLED
      for (int r = 0; r < added; r++)
        sum = EDDY_NAMED(madd)(*(const vector *)&second[r * s.n + j], factors[r], sum);
      *(vector *)&sums[j] = sum;
    }
    EDDY_UNROLLED
    for (int r = 0; r < dotted; r++) dots[r] += EDDY_NAMED(sum_lanes)(lanes[r]);
  }
  for (; j < s.n; j++) {
    for (int r = 0; r < dotted; r++) dots[r] += first[r * s.n + j] * x[j];
    for (int r = 0; r < added; r++) sums[j] += second[r * s.n + j] * y[k + r];
  }
  for (int r = 0; r < dotted; r++) ((EDDY_REAL *)s.dots)[i + r] = dots[r];
}

/* Sums that need the dot products lag a few rows behind, and so find those rows in the cache. */
static EDDY_TARGET void EDDY_NAMED(sweep)(const eddy_sweep *s) {
  for (int64_t i = 0, k = 0; k < s->m;) {
    if (i + 4 <= s->m && (s->y || i >= 4)) {
      EDDY_NAMED(sweep_rows)(4, 4, *s, i, k);
      i += 4, k += 4;
    } else if (i < s->m) {
      EDDY_NAMED(sweep_rows)(1, 0, *s, i++, 0);
    } else {
      EDDY_NAMED(sweep_rows)(0, 1, *s, 0, k++);
    }
  }
}

#undef LANES
#undef EDDY_REAL
#undef EDDY_NAMED
