/* The elementwise operations on complex numbers, as formulas over their parts. Infinities, NaN,
   signed zeros and branch cuts are those of NumPy, which takes most from C's Annex G. Where a
   special case selects a constant, `with_gradient` keeps the slope of the general one. */
#include <math.h>

#include "legalize/phases.h"

#define OP(id, ...) EDDY_APPLY(b, id, EDDY_OPERANDS(__VA_ARGS__))
#define NUMBER(value) eddy_build_float(b, value)
#define IS(x, value) OP(EQUAL, x, NUMBER(value))
#define BOTH(p, q) OP(BITWISE_AND, p, q)
#define EITHER(p, q) OP(BITWISE_OR, p, q)
#define LIBM(id, z) ((eddy_parts){OP(id##_RE, (z).re, (z).im), OP(id##_IM, (z).re, (z).im)})

typedef eddy_builder builder;
typedef eddy_parts parts;

/* NumPy and Python multiply out whole powers below this. */
enum { MOST_FACTORS = 100, EXPONENT_BITS = 7 };

static parts constant(builder *b, eddy_dtype dtype, double re, double im) {
  return (parts){eddy_as_dtype(b, NUMBER(re), dtype), eddy_as_dtype(b, NUMBER(im), dtype)};
}

static parts choose(builder *b, eddy_value *condition, parts z, parts w) {
  return (parts){OP(SELECT, condition, z.re, w.re), OP(SELECT, condition, z.im, w.im)};
}

static parts with_gradient(builder *b, parts value, parts slope) {
  return (parts){OP(WITH_GRADIENT, value.re, slope.re), OP(WITH_GRADIENT, value.im, slope.im)};
}

static parts times_i(builder *b, parts z) { return (parts){OP(NEGATIVE, z.im), z.re}; }
static parts over_i(builder *b, parts z) { return (parts){z.im, OP(NEGATIVE, z.re)}; }

static parts times_real(builder *b, parts z, eddy_value *x) {
  return (parts){OP(MULTIPLY, z.re, x), OP(MULTIPLY, z.im, x)};
}

static eddy_value *is_nan(builder *b, parts z) { return EITHER(OP(ISNAN, z.re), OP(ISNAN, z.im)); }
static eddy_value *is_zero(builder *b, parts z) { return BOTH(IS(z.re, 0), IS(z.im, 0)); }

/* Lexicographic, and false if any part is NaN. `last` compares the imaginary parts. */
static eddy_value *precedes(builder *b, eddy_op last, parts z, parts w) {
  eddy_value *are_ordered = OP(INVERT, EITHER(OP(ISNAN, z.im), OP(ISNAN, w.im)));
  eddy_value *by_last = eddy_apply_one(b, &(eddy_spec){.op = last, EDDY_OPERANDS(z.im, w.im)});
  return EITHER(BOTH(OP(LESS, z.re, w.re), are_ordered), BOTH(OP(EQUAL, z.re, w.re), by_last));
}

static parts multiply(builder *b, parts z, parts w) {
  eddy_value *re = OP(SUBTRACT, OP(MULTIPLY, z.re, w.re), OP(MULTIPLY, z.im, w.im));
  return (parts){re, OP(ADD, OP(MULTIPLY, z.re, w.im), OP(MULTIPLY, z.im, w.re))};
}

/* As NumPy's loop over arrays does on a processor that can fuse. Its scalars never do. */
static parts multiply_fused(builder *b, parts z, parts w) {
  return (parts){OP(FMA, z.re, w.re, OP(NEGATIVE, OP(MULTIPLY, z.im, w.im))),
                 OP(FMA, z.re, w.im, OP(MULTIPLY, z.im, w.re))};
}

/* Smith's method, which scales by the larger part of the divisor and so does not overflow early. */
static parts divide(builder *b, parts z, parts w, bool as_python) {
  eddy_value *is_wide = OP(GREATER_EQUAL, OP(ABSOLUTE, w.re), OP(ABSOLUTE, w.im));
  eddy_value *large = OP(SELECT, is_wide, w.re, w.im), *small = OP(SELECT, is_wide, w.im, w.re);
  eddy_value *by_zero = is_zero(b, w), *ratio = OP(DIVIDE, small, large);
  eddy_value *divisor = OP(ADD, large, OP(MULTIPLY, small, ratio));
  eddy_value *near = OP(SELECT, is_wide, z.re, z.im), *far = OP(SELECT, is_wide, z.im, z.re);
  eddy_value *share = OP(MULTIPLY, near, ratio);
  parts top = {OP(ADD, near, OP(MULTIPLY, far, ratio)),
               OP(SELECT, is_wide, OP(SUBTRACT, far, share), OP(SUBTRACT, share, far))};
  if (as_python) return (parts){OP(DIVIDE, top.re, divisor), OP(DIVIDE, top.im, divisor)};
  divisor = OP(SELECT, by_zero, OP(ABSOLUTE, large), divisor);
  return times_real(b, choose(b, by_zero, z, top), OP(DIVIDE, NUMBER(1), divisor));
}

/* Not the C library's, so that it vectorises. */
static parts exponential(builder *b, parts z) {
  double limit = z.re && z.re->type.dtype == EDDY_F32 ? 80 : 700;
  /* A part may be finite though the modulus is not. */
  eddy_value *is_large = OP(GREATER, z.re, NUMBER(limit));
  eddy_value *modulus = OP(EXP, OP(SELECT, is_large, OP(SUBTRACT, z.re, NUMBER(limit)), z.re));
  parts w = times_real(b, (parts){OP(COS, z.im), OP(SIN, z.im)}, modulus);
  w = choose(b, is_large, times_real(b, w, NUMBER(exp(limit))), w);
  eddy_value *is_lost = BOTH(OP(ISINF, z.re), OP(INVERT, OP(ISFINITE, z.im)));
  eddy_value *im = OP(SELECT, BOTH(is_lost, IS(modulus, 0)), OP(COPYSIGN, modulus, z.im), w.im);
  return with_gradient(
      b, (parts){OP(SELECT, is_lost, modulus, w.re), OP(SELECT, IS(z.im, 0), z.im, im)}, w);
}

static parts logarithm(builder *b, parts z) {
  return (parts){OP(CLOG_RE, z.re, z.im), OP(ARCTAN2, z.im, z.re)};
}

static parts sign(builder *b, parts z) {
  eddy_value *size = OP(HYPOT, z.re, z.im), *re_is_inf = OP(ISINF, z.re);
  eddy_value *im_is_inf = OP(ISINF, z.im), *nothing = OP(SCALE, size, NUMBER(0));
  parts unit = {OP(DIVIDE, z.re, size), OP(DIVIDE, z.im, size)};
  parts on_axis =
      choose(b, re_is_inf, (parts){OP(SIGN, z.re), nothing}, (parts){nothing, OP(SIGN, z.im)});
  unit = choose(b, BOTH(OP(ISINF, size), OP(INVERT, BOTH(re_is_inf, im_is_inf))), on_axis, unit);
  return choose(b, IS(size, 0), (parts){nothing, nothing}, unit);
}

/* ---- Powers ---- */

static bool is_constant(const eddy_value *value, double *out_value) {
  value = eddy_resolve((eddy_value *)value);
  if (eddy_is_op(value, EDDY_OP_CAST) && value->type.dtype >= EDDY_F32)
    return is_constant(value->node->operands[0], out_value);
  return eddy_constant_double(value, out_value);
}

/* Whether the exponent is a constant that is multiplied out. */
static bool is_small_whole(const eddy_value *exponent, int *out_count) {
  double re, im = 0;
  exponent = eddy_resolve((eddy_value *)exponent);
  if (!eddy_is_op(exponent, EDDY_OP_COMPLEX) || !is_constant(exponent->node->operands[0], &re) ||
      !is_constant(exponent->node->operands[1], &im) || im != 0 || !(fabs(re) < MOST_FACTORS))
    return false;
  *out_count = (int)re;
  return *out_count == re && re != 0;
}

static parts whole_power(builder *b, parts z, int count, parts one, bool as_python) {
  if (count == 1 && !as_python) return z;
  if (count == 2 && !as_python) return multiply(b, z, z);
  if (count == 3 && !as_python) return multiply(b, z, multiply(b, z, z));
  parts product = one;
  for (int rest = count < 0 ? -count : count; rest; rest >>= 1) {
    if (rest & 1) product = multiply(b, product, z);
    if (rest > 1) z = multiply(b, z, z);
  }
  return count < 0 ? divide(b, one, product, as_python) : product;
}

static eddy_value *anywhere(builder *b, eddy_value *condition) {
  if (!condition || !condition->type.rank) return condition;
  return EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(condition),
                   EDDY_ATTRS(EDDY_OP_ADD, (1 << condition->type.rank) - 1));
}

static builder enter_block(builder *b) {
  builder outside = *b;
  b->block = eddy_block_create(b->block);
  b->before = NULL;
  return outside;
}

static eddy_block *leave_block(builder *b, const builder *outside, eddy_value **yields, int count) {
  eddy_block *block = b->block;
  for (int i = 0; i < count; i++) eddy_block_add_yield(block, yields[i]);
  b->block = outside->block;
  b->before = outside->before;
  return block;
}

static parts results_of(const eddy_node *node) {
  return node ? (parts){node->results[0], node->results[1]} : (parts){0};
}

/* The same for counts that only the run knows, in a loop over their bits. */
static parts varying_power(builder *b, parts z, eddy_value *count, parts one, bool as_python) {
  eddy_value *bits = eddy_as_dtype(b, OP(ABSOLUTE, count), EDDY_I64), *none = eddy_build_int(b, 0);
  eddy_value *is_few = BOTH(OP(GREATER, count, none), OP(LESS, count, NUMBER(as_python ? 0 : 4)));
  eddy_value *is_negative = OP(LESS, count, none), *never = OP(LESS, bits, none);
  parts product = choose(b, never, z, one), factor = choose(b, never, one, z); /* of one shape */
  eddy_value *firsts[] = {eddy_build_int(b, EXPONENT_BITS),
                          anywhere(b, OP(GREATER, bits, none)),
                          product.re,
                          product.im,
                          factor.re,
                          factor.im},
             *carried[4];
  if (b->status) return product;
  builder outside = enter_block(b);
  eddy_value *bit = eddy_block_add_argument(b->block, eddy_number_type(EDDY_I64));
  for (int i = 0; i < 4; i++) carried[i] = eddy_block_add_argument(b->block, product.re->type);
  product = (parts){carried[0], carried[1]};
  factor = (parts){carried[2], carried[3]};
  eddy_value *rest = OP(RIGHT_SHIFT, bits, bit);
  eddy_value *starts = BOTH(is_few, OP(EQUAL, OP(LEFT_SHIFT, rest, bit), bits));
  product = choose(b, BOTH(rest, eddy_build_int(b, 1)),
                   choose(b, starts, factor, multiply(b, product, factor)), product);
  factor = multiply(b, factor, factor);
  eddy_value *nexts[] = {anywhere(b, OP(GREATER, rest, eddy_build_int(b, 1))), product.re,
                         product.im, factor.re, factor.im};
  product = results_of(eddy_build_while(b, firsts, 6, leave_block(b, &outside, nexts, 5)));
  return choose(b, is_negative, divide(b, one, product, as_python), product);
}

/* As a product in C, which is infinite where a factor is, though the formula gives NaN. */
static parts multiply_as_c(builder *b, parts z, parts w) {
  parts plain = multiply(b, z, w), finite[2] = {z, w};
  eddy_value *is_infinite[2];
  for (int i = 0; i < 2; i++) {
    parts x = finite[i], marks = {OP(ISINF, x.re), OP(ISINF, x.im)};
    is_infinite[i] = EITHER(marks.re, marks.im);
    finite[i] = choose(b, is_infinite[i],
                       (parts){OP(COPYSIGN, marks.re, x.re), OP(COPYSIGN, marks.im, x.im)},
                       (parts){OP(SELECT, OP(ISNAN, x.re), NUMBER(0), x.re),
                               OP(SELECT, OP(ISNAN, x.im), NUMBER(0), x.im)});
  }
  eddy_value *is_lost = BOTH(OP(ISNAN, plain.re), OP(ISNAN, plain.im));
  return choose(b, BOTH(is_lost, EITHER(is_infinite[0], is_infinite[1])),
                times_real(b, multiply(b, finite[0], finite[1]), NUMBER(INFINITY)), plain);
}

static parts polar_power(builder *b, parts z, parts w) {
  eddy_value *size = OP(HYPOT, z.re, z.im), *angle = OP(CLOG_IM, z.re, z.im);
  eddy_value *length = OP(POWER, size, w.re), *phase = OP(MULTIPLY, angle, w.re);
  eddy_value *is_real = IS(w.im, 0);
  parts general = {OP(DIVIDE, length, OP(EXP, OP(MULTIPLY, angle, w.im))),
                   OP(ADD, phase, OP(MULTIPLY, w.im, OP(LIBM_LOG, size)))};
  parts polar = with_gradient(b, choose(b, is_real, (parts){length, phase}, general), general);
  return times_real(b, (parts){OP(COS, polar.im), OP(SIN, polar.im)}, polar.re);
}

static parts general_power(builder *b, parts z, parts w, bool as_python) {
  /* A power magnifies the last bit of an angle, so that is the C library's. */
  return as_python ? polar_power(b, z, w) : exponential(b, multiply_as_c(b, w, LIBM(CLOG, z)));
}

static parts power(builder *b, parts z, parts w, const eddy_value *exponent, bool as_python) {
  eddy_dtype dtype = eddy_part_dtype(exponent->type.dtype);
  parts one = constant(b, dtype, 1, 0), zero = constant(b, dtype, 0, 0);
  parts undefined = constant(b, dtype, NAN, NAN);
  eddy_value *of_zero = is_zero(b, z);
  int known;
  if (is_small_whole(exponent, &known)) {
    parts product = whole_power(b, z, known, one, as_python);
    if (as_python) return product;
    return with_gradient(b, choose(b, of_zero, known > 0 ? zero : undefined, product), product);
  }
  eddy_value *rounded = OP(RINT, w.re);
  eddy_value *is_whole = BOTH(BOTH(IS(w.im, 0), OP(EQUAL, rounded, w.re)),
                              OP(LESS, OP(ABSOLUTE, rounded), NUMBER(MOST_FACTORS + as_python)));
  eddy_value *count = OP(SELECT, is_whole, rounded, zero.re);
  parts product = varying_power(b, z, count, one, as_python);
  eddy_value *needs_logarithm = anywhere(b, OP(INVERT, is_whole));
  eddy_block *arms[2];
  for (int i = 0; i < 2; i++) {
    builder outside = enter_block(b);
    parts made = i ? product : choose(b, is_whole, product, general_power(b, z, w, as_python));
    arms[i] = leave_block(b, &outside, (eddy_value *[]){made.re, made.im}, 2);
  }
  parts value = results_of(eddy_build_switch(b, needs_logarithm, arms[0], arms[1]));
  /* Only a gradient computes this. The rest of a whole exponent is 0, but has a slope. */
  parts general = general_power(b, choose(b, BOTH(of_zero, is_whole), one, z),
                                (parts){OP(SUBTRACT, w.re, count), w.im}, as_python);
  eddy_value *is_special = BOTH(of_zero, OP(INVERT, as_python ? is_whole : is_zero(b, w)));
  parts special = as_python ? zero : choose(b, OP(GREATER, w.re, zero.re), zero, undefined);
  return with_gradient(b, choose(b, is_special, special, value), multiply(b, product, general));
}

/* ---- The table ---- */

static parts real(eddy_value *value) { return (parts){value, NULL}; }

static parts elementary(builder *b, eddy_op op, parts z) {
  switch (op) {
  case EDDY_OP_SQRT: return LIBM(CSQRT, z);
  case EDDY_OP_EXP: return exponential(b, z);
  case EDDY_OP_EXP2: return exponential(b, times_real(b, z, NUMBER(0.6931471805599453)));
  case EDDY_OP_EXPM1: {
    eddy_value *half = OP(SIN, OP(DIVIDE, z.im, NUMBER(2)));
    eddy_value *versine = OP(MULTIPLY, OP(MULTIPLY, NUMBER(2), half), half);
    return (parts){OP(SUBTRACT, OP(MULTIPLY, OP(EXPM1, z.re), OP(COS, z.im)), versine),
                   OP(MULTIPLY, OP(EXP, z.re), OP(SIN, z.im))};
  }
  case EDDY_OP_LOG: return logarithm(b, z);
  case EDDY_OP_LOG2: return times_real(b, logarithm(b, z), NUMBER(1.4426950408889634));
  case EDDY_OP_LOG10: return times_real(b, logarithm(b, z), NUMBER(0.4342944819032518));
  case EDDY_OP_LOG1P: {
    eddy_value *re = OP(ADD, z.re, NUMBER(1));
    return (parts){OP(LOG, OP(HYPOT, re, z.im)), OP(ARCTAN2, z.im, re)};
  }
  case EDDY_OP_SINH: return LIBM(CSINH, z);
  case EDDY_OP_COSH: return LIBM(CCOSH, z);
  case EDDY_OP_TANH: return LIBM(CTANH, z);
  case EDDY_OP_ARCSINH: return LIBM(CASINH, z);
  case EDDY_OP_ARCTANH: return LIBM(CATANH, z);
  case EDDY_OP_ARCCOS: return LIBM(CACOS, z);
  case EDDY_OP_ARCCOSH: {
    parts w = LIBM(CACOS, z);
    eddy_value *is_below = BOTH(OP(SIGNBIT, z.im), OP(INVERT, OP(ISNAN, z.im)));
    w = choose(b, is_below, over_i(b, w), times_i(b, w));
    return (parts){OP(WITH_GRADIENT, OP(ABSOLUTE, w.re), w.re), w.im};
  }
  case EDDY_OP_COS: return elementary(b, EDDY_OP_COSH, times_i(b, z));
  case EDDY_OP_SIN: return over_i(b, elementary(b, EDDY_OP_SINH, times_i(b, z)));
  case EDDY_OP_TAN: return over_i(b, elementary(b, EDDY_OP_TANH, times_i(b, z)));
  case EDDY_OP_ARCSIN: return over_i(b, elementary(b, EDDY_OP_ARCSINH, times_i(b, z)));
  default: return over_i(b, elementary(b, EDDY_OP_ARCTANH, times_i(b, z)));
  }
}

parts eddy_complex_formula(builder *b, const eddy_node *node, parts z, parts w) {
  bool as_python = node->results[0]->type.kind == EDDY_NUMBER;
  switch (node->op) {
  case EDDY_OP_ADD: return (parts){OP(ADD, z.re, w.re), OP(ADD, z.im, w.im)};
  case EDDY_OP_SUBTRACT: return (parts){OP(SUBTRACT, z.re, w.re), OP(SUBTRACT, z.im, w.im)};
  case EDDY_OP_NEGATIVE: return (parts){OP(NEGATIVE, z.re), OP(NEGATIVE, z.im)};
  case EDDY_OP_RINT: return (parts){OP(RINT, z.re), OP(RINT, z.im)};
  case EDDY_OP_MULTIPLY:
    return eddy_is_array(node->results[0]->type) ? multiply_fused(b, z, w) : multiply(b, z, w);
  case EDDY_OP_DIVIDE: return divide(b, z, w, as_python);
  case EDDY_OP_POWER: return power(b, z, w, node->operands[1], as_python);
  case EDDY_OP_WITH_GRADIENT: return with_gradient(b, z, w);
  case EDDY_OP_SIGN: return sign(b, z);
  case EDDY_OP_ABSOLUTE: return real(OP(HYPOT, z.re, z.im));
  case EDDY_OP_ISNAN: return real(is_nan(b, z));
  case EDDY_OP_ISINF: return real(EITHER(OP(ISINF, z.re), OP(ISINF, z.im)));
  case EDDY_OP_ISFINITE: return real(BOTH(OP(ISFINITE, z.re), OP(ISFINITE, z.im)));
  case EDDY_OP_EQUAL: return real(BOTH(OP(EQUAL, z.re, w.re), OP(EQUAL, z.im, w.im)));
  case EDDY_OP_NOT_EQUAL: return real(EITHER(OP(NOT_EQUAL, z.re, w.re), OP(NOT_EQUAL, z.im, w.im)));
  case EDDY_OP_LESS:
  case EDDY_OP_LESS_EQUAL: return real(precedes(b, node->op, z, w));
  case EDDY_OP_GREATER: return real(precedes(b, EDDY_OP_LESS, w, z));
  case EDDY_OP_GREATER_EQUAL: return real(precedes(b, EDDY_OP_LESS_EQUAL, w, z));
  case EDDY_OP_MAXIMUM:
  case EDDY_OP_MINIMUM:
  case EDDY_OP_FMAX:
  case EDDY_OP_FMIN: {
    bool is_most = node->op == EDDY_OP_MAXIMUM || node->op == EDDY_OP_FMAX;
    bool skips_nan = node->op == EDDY_OP_FMAX || node->op == EDDY_OP_FMIN;
    eddy_value *wins = precedes(b, EDDY_OP_LESS_EQUAL, is_most ? w : z, is_most ? z : w);
    return choose(b, EITHER(is_nan(b, skips_nan ? w : z), wins), z, w);
  }
  default: return elementary(b, node->op, z);
  }
}
