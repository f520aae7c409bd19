/* Register tiles, epilogues and row copies for one float dtype and one width of vector: a template
   of runtime/convolution_loops.c. It takes the parameters of runtime/vectors.inc, and undefines
   EDDY_REAL and EDDY_NAMED. */

#include "runtime/vectors.inc"

#define VECTOR EDDY_NAMED(vector)
#define LANES ((int64_t)(EDDY_VECTOR_BYTES / sizeof(EDDY_REAL)))

/* `maps` and `vectors` are constants, whose product is at most 12. */
EDDY_INLINE EDDY_TARGET void EDDY_NAMED(add_products)(int maps, int vectors, const EDDY_REAL *taps,
                                                      int64_t filter_row, const EDDY_REAL *met,
                                                      VECTOR *sums) {
  EDDY_UNROLLED
  for (int t = 0; t < maps * vectors; t++) {
    VECTOR factor = EDDY_NAMED(splat)(taps[t / vectors * filter_row]);
    sums[t] = EDDY_NAMED(madd)(factor, ((const VECTOR *)met)[t % vectors], sums[t]);
  }
}

EDDY_INLINE EDDY_TARGET void EDDY_NAMED(tile)(int maps, int vectors, int64_t depth,
                                              const EDDY_REAL *filters, int64_t filter_row,
                                              const EDDY_REAL *band, const int32_t *offsets,
                                              EDDY_REAL *out, int64_t out_row, bool add) {
  VECTOR sums[12];
  EDDY_UNROLLED
  for (int t = 0; t < maps * vectors; t++) sums[t] = (VECTOR){0};
  int64_t k = 0;
  if (maps * vectors == 12 && sizeof(EDDY_REAL) == 4) /* unrolling all would double the code */
    for (; k + 2 <= depth; k += 2) {
      EDDY_NAMED(add_products)(maps, vectors, filters + k, filter_row, band + offsets[k], sums);
      EDDY_NAMED(add_products)
      (maps, vectors, filters + k + 1, filter_row, band + offsets[k + 1], sums);
    }
  for (; k < depth; k++)
    EDDY_NAMED(add_products)(maps, vectors, filters + k, filter_row, band + offsets[k], sums);
  if (add) {
    EDDY_UNROLLED
    for (int t = 0; t < maps * vectors; t++)
      sums[t] += ((VECTOR *)&out[t / vectors * out_row])[t % vectors];
  }
  EDDY_UNROLLED
  for (int t = 0; t < maps * vectors; t++)
    ((VECTOR *)&out[t / vectors * out_row])[t % vectors] = sums[t];
}

/* A piece of the filters stays in the first level of cache while tiles sweep the band. Weights
   mostly come from memory, so the next piece is fetched meanwhile. */
EDDY_INLINE EDDY_TARGET void EDDY_NAMED(sweep)(int maps, int vectors, int64_t depth, int64_t span,
                                               const EDDY_REAL *filters, const EDDY_REAL *band,
                                               const int32_t *offsets, EDDY_REAL *sums,
                                               int64_t sums_row, eddy_lookahead *ahead) {
  enum { LINE = EDDY_CACHE_LINE / sizeof(EDDY_REAL), LINES_AHEAD = 4 };
  int64_t k = 0, width = vectors * LANES;
  do {
    int64_t piece = eddy_least(depth - k, EDDY_TILE_DEPTH), j = 0,
            fetched = maps > 1 ? 0 : EDDY_TILE_DEPTH;
    int64_t next = k + piece < depth ? k + piece : maps * depth;
    for (; j + width / 2 < span; j += width) {
      for (int line = 0; line < LINES_AHEAD && fetched < piece; line++, fetched += LINE) {
        EDDY_UNROLLED
        for (int r = 0; r < maps; r++) __builtin_prefetch(&filters[r * depth + next + fetched]);
      }
      if (ahead) eddy_look_ahead(ahead);
      EDDY_NAMED(tile)
      (maps, vectors, piece, filters + k, depth, band + j, offsets + k, sums + j, sums_row, k > 0);
    }
    if (j >= span) continue;
    EDDY_NAMED(tile)
    (maps, vectors / 2, piece, filters + k, depth, band + j, offsets + k, sums + j, sums_row,
     k > 0);
  } while ((k += EDDY_TILE_DEPTH) < depth);
}

static EDDY_TARGET void EDDY_NAMED(multiply)(int maps, int64_t depth, int64_t span,
                                             const void *filters, const void *band,
                                             const int32_t *offsets, void *sums, int64_t sums_row,
                                             eddy_lookahead *ahead) {
  switch (maps) {
  case 6:
    EDDY_NAMED(sweep)(6, 2, depth, span, filters, band, offsets, sums, sums_row, ahead);
    break;
  case 4:
    EDDY_NAMED(sweep)(4, 2, depth, span, filters, band, offsets, sums, sums_row, ahead);
    break;
  default: EDDY_NAMED(sweep)(1, 8, depth, span, filters, band, offsets, sums, sums_row, ahead);
  }
}

/* `a` where the mask holds, and else `b`. */
#define SELECT(mask, a, b)                                                                         \
  ((VECTOR)(((mask) & (__typeof__(mask))(a)) | (~(mask) & (__typeof__(mask))(b))))

/* Runs all the steps on some vectors, which stay in registers. Those that would pass `last` start
   there. */
EDDY_INLINE EDDY_TARGET void EDDY_NAMED(run_steps)(int vectors, const eddy_convolution *c,
                                                   const EDDY_REAL *const *operands, int64_t first,
                                                   int64_t last, EDDY_REAL *to,
                                                   const EDDY_REAL *from) {
#define AT(array) (*(VECTOR *)&(array)[eddy_least(first + v * LANES, last)])
#define EACH(...)                                                                                  \
  EDDY_UNROLLED for (int v = 0; v < vectors; v++) __VA_ARGS__;                                     \
  break
  VECTOR x[EPILOGUE_VECTORS], kept[EPILOGUE_VECTORS];
  EDDY_UNROLLED
  for (int v = 0; v < vectors; v++) x[v] = AT(from);
  for (int s = 0; s < c->step_count; s++) {
    const EDDY_REAL *operand = operands[s];
    if (c->steps[s].varies) {
      switch (c->steps[s].op) {
      case EDDY_THEN_ADD: EACH(x[v] += AT(operand));
      case EDDY_THEN_SUBTRACT: EACH(x[v] -= AT(operand));
      case EDDY_THEN_MULTIPLY: EACH(x[v] *= AT(operand));
      default: EACH(x[v] /= AT(operand));
      }
      continue;
    }
    VECTOR y = EDDY_NAMED(splat)(*operand);
    switch (c->steps[s].op) {
    case EDDY_THEN_ADD: EACH(x[v] += y);
    case EDDY_THEN_SUBTRACT: EACH(x[v] -= y);
    case EDDY_THEN_MULTIPLY: EACH(x[v] *= y);
    case EDDY_THEN_DIVIDE: EACH(x[v] /= y);
    case EDDY_THEN_AT_LEAST: EACH(x[v] = SELECT(x[v] <= y, y, x[v]));
    case EDDY_THEN_AT_MOST: EACH(x[v] = SELECT(x[v] >= y, y, x[v]));
    case EDDY_THEN_ABOVE: EACH(x[v] = SELECT(x[v] > y, x[v], y));
    case EDDY_THEN_KEEP: EACH(((volatile VECTOR *)kept)[v] = x[v]);
    default: EACH(x[v] *= ((volatile VECTOR *)kept)[v]);
    }
  }
  EDDY_UNROLLED
  for (int v = 0; v < vectors; v++) AT(to) = x[v];
#undef AT
#undef EACH
}

static EDDY_TARGET void EDDY_NAMED(finish)(const eddy_convolution *c, int64_t sample, int64_t map,
                                           int64_t position, int64_t count, void *to,
                                           const void *from) {
  enum { WIDTH = EPILOGUE_VECTORS * LANES };
  const EDDY_REAL *operands[EDDY_MOST_EPILOGUE_STEPS];
  EDDY_REAL filled[EDDY_MOST_EPILOGUE_STEPS + 2][LANES];
  size_t bytes = (size_t)count * sizeof(EDDY_REAL);
  for (int s = 0; s < c->step_count; s++) {
    const eddy_epilogue_step *step = &c->steps[s];
    const char *row = step->operand + sample * step->batch_bytes + map * step->map_bytes;
    operands[s] = (const EDDY_REAL *)row + (step->varies ? position : 0);
    if (count < LANES && step->varies)
      operands[s] = memcpy(memset(filled[2 + s], 0, sizeof *filled), operands[s], bytes);
  }
  /* Less than a vector goes through one that is filled up with zeros. */
  EDDY_REAL *out = count < LANES ? filled[1] : to;
  if (count < LANES) from = memcpy(memset(filled[0], 0, sizeof *filled), from, bytes);
  int64_t j = 0;
  for (; j + WIDTH <= count; j += WIDTH)
    EDDY_NAMED(run_steps)(EPILOGUE_VECTORS, c, operands, j, INT64_MAX, out, from);
  for (; j < count; j += WIDTH / 2) EDDY_NAMED(run_steps)
  (EPILOGUE_VECTORS / 2, c, operands, j, count < LANES ? 0 : count - LANES, out, from);
  if (count < LANES) memcpy(to, out, bytes);
}

static EDDY_TARGET void EDDY_NAMED(copy)(int64_t rows, int64_t count, void *first_to,
                                         int64_t to_row, int64_t to_step, const void *first_from,
                                         int64_t from_row, int64_t from_step) {
  typedef __typeof__((VECTOR){0} < 0) indices;
  indices evens;
  EDDY_UNROLLED /* the second vector starts one early, so that it ends on the last one wanted */
      for (int lane = 0; lane < LANES; lane++) evens[lane] = 2 * lane + (lane >= LANES / 2);
  for (int64_t row = 0; row < rows; row++) {
    EDDY_REAL *to = (EDDY_REAL *)first_to + row * to_row;
    const EDDY_REAL *from = (const EDDY_REAL *)first_from + row * from_row;
    if (count >= LANES && to_step == 1 && from_step == 1) {
      for (int64_t j = 0; j < count; j += LANES) {
        int64_t at = eddy_least(j, count - LANES);
        *(VECTOR *)&to[at] = *(const VECTOR *)&from[at];
      }
    } else if (count >= LANES && to_step == 1 && from_step == 2) {
      for (int64_t j = 0; j < count; j += LANES) {
        int64_t at = eddy_least(j, count - LANES);
        VECTOR pair[] = {*(const VECTOR *)&from[2 * at],
                         *(const VECTOR *)&from[2 * at + LANES - 1]};
#ifdef __clang__
        EDDY_UNROLLED
        for (int lane = 0; lane < LANES; lane++)
          to[at + lane] = pair[evens[lane] / LANES][evens[lane] % LANES];
#else
        *(VECTOR *)&to[at] = __builtin_shuffle(pair[0], pair[1], evens);
#endif
      }
    } else {
      for (int64_t j = 0; j < count; j++) to[j * to_step] = from[j * from_step];
    }
  }
}

static const eddy_convolution_loops EDDY_NAMED(loops) = {EDDY_NAMED(multiply), EDDY_NAMED(finish),
                                                         EDDY_NAMED(copy)};

#undef SELECT
#undef VECTOR
#undef LANES
#undef EDDY_REAL
#undef EDDY_NAMED
