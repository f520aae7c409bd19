/* Python's operators on Python's numbers: the scalar ops, behind the checks that Python makes. */
#include <string.h>

#include "runtime/exceptions.h"
#include "typing/builder.h"

static const char overflow[] = "OverflowError:the result " EDDY_TOO_WIDE;

static eddy_value *emit(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y) {
  eddy_value *operands[] = {x, y};
  int count = eddy_ops[op].operands[1] ? 2 : 1;
  return eddy_result(
      eddy_build(b, &(eddy_spec){.op = op, .operands = operands, .operand_count = count}));
}

static void forbid(eddy_builder *b, eddy_value *condition, const char *text) {
  eddy_build_check(b, emit(b, EDDY_OP_INVERT, condition, NULL), text, NULL);
}

static eddy_value *both(eddy_builder *b, eddy_value *x, eddy_value *y) {
  return emit(b, EDDY_OP_BITWISE_AND, x, y);
}

static void check_integers(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y) {
  switch (op) {
  case EDDY_OP_ADD: forbid(b, emit(b, EDDY_OP_ADD_OVERFLOWS, x, y), overflow); break;
  case EDDY_OP_SUBTRACT: forbid(b, emit(b, EDDY_OP_SUBTRACT_OVERFLOWS, x, y), overflow); break;
  case EDDY_OP_MULTIPLY: forbid(b, emit(b, EDDY_OP_MULTIPLY_OVERFLOWS, x, y), overflow); break;
  case EDDY_OP_POWER: forbid(b, emit(b, EDDY_OP_POWER_OVERFLOWS, x, y), overflow); break;
  case EDDY_OP_NEGATIVE:
  case EDDY_OP_ABSOLUTE: check_integers(b, EDDY_OP_SUBTRACT, eddy_build_int(b, 0), x); break;
  case EDDY_OP_FLOOR_DIVIDE:
    forbid(b,
           both(b, emit(b, EDDY_OP_EQUAL, y, eddy_build_int(b, -1)),
                emit(b, EDDY_OP_EQUAL, x, eddy_build_int(b, INT64_MIN))),
           overflow);
    break;
  case EDDY_OP_LEFT_SHIFT:
  case EDDY_OP_RIGHT_SHIFT:
    forbid(b, emit(b, EDDY_OP_LESS, y, eddy_build_int(b, 0)), "ValueError:negative shift count");
    if (op == EDDY_OP_RIGHT_SHIFT) break;
    eddy_value *shifted_back = emit(b, EDDY_OP_RIGHT_SHIFT, emit(b, op, x, y), y);
    forbid(b, emit(b, EDDY_OP_NOT_EQUAL, shifted_back, x), overflow);
    break;
  default: break;
  }
}

static eddy_value *float_power(eddy_builder *b, eddy_value *x, eddy_value *y) {
  eddy_value *zero = eddy_build_float(b, 0), *power = emit(b, EDDY_OP_POWER, x, y);
  eddy_value *finite =
      both(b, emit(b, EDDY_OP_ISFINITE, x, NULL), emit(b, EDDY_OP_ISFINITE, y, NULL));
  eddy_value *exploded = both(b, finite, emit(b, EDDY_OP_ISINF, power, NULL));
  forbid(b, both(b, exploded, emit(b, EDDY_OP_EQUAL, x, zero)),
         "ZeroDivisionError:0.0 cannot be raised to a negative power");
  forbid(b, exploded, "OverflowError:Numerical result out of range");
  forbid(
      b, both(b, finite, emit(b, EDDY_OP_ISNAN, power, NULL)),
      "TranslationError:a negative number to a fractional power is complex in Python, where eddy "
      "has a float; make the base complex(), take abs() of it, or use np.power");
  return power;
}

/* Python compares an int with a float exactly, though the int may have no float of its own. */
static eddy_value *compare_exactly(eddy_builder *b, eddy_op op, eddy_value *const *operands) {
  int side = operands[1]->type.dtype == EDDY_I64;
  eddy_value *rounded = eddy_as_number(b, operands[side], EDDY_F64), *other = operands[!side];
  /* The two are compared as integers where they are equal as floats. 2^63 is above every int. */
  eddy_value *is_too_large = emit(b, EDDY_OP_EQUAL, rounded, eddy_build_float(b, 0x1p63));
  eddy_value *whole = EDDY_EMIT(b, CAST, EDDY_OPERANDS(rounded), .type = operands[side]->type);
  eddy_value *excess = EDDY_EMIT(b, SELECT,
                                 EDDY_OPERANDS(is_too_large, eddy_build_int(b, -1),
                                               emit(b, EDDY_OP_SUBTRACT, operands[side], whole)));
  eddy_value *zero = eddy_build_int(b, 0);
  return EDDY_EMIT(b, SELECT,
                   EDDY_OPERANDS(emit(b, EDDY_OP_EQUAL, rounded, other),
                                 emit(b, op, side ? zero : excess, side ? excess : zero),
                                 emit(b, op, side ? other : rounded, side ? rounded : other)));
}

/* Python rounds the quotient of two ints once, though they may have no floats of their own. */
static eddy_value *corrected(eddy_builder *b, eddy_value *quotient, eddy_value *x, eddy_value *y) {
  int64_t known;
  if (eddy_constant_int(y, &known) && known > 0 && !(known & (known - 1))) return quotient;
  eddy_value *error = eddy_as_number(b, emit(b, EDDY_OP_QUOTIENT_ERROR, x, y), EDDY_F64);
  eddy_value *share = emit(b, EDDY_OP_MULTIPLY, error, eddy_build_float(b, 0x1p-100));
  return emit(b, EDDY_OP_ADD, quotient, emit(b, EDDY_OP_MULTIPLY, quotient, share));
}

/* Whether floats alone may give the wrong answer for an int and a float. */
static bool needs_exact_comparison(const eddy_value *x, const eddy_value *y) {
  if (x->type.dtype == EDDY_F64 && y->type.dtype == EDDY_I64) return needs_exact_comparison(y, x);
  if (x->type.dtype != EDDY_I64 || y->type.dtype != EDDY_F64) return false;
  int64_t known;
  return !eddy_constant_int(x, &known) || known > 1LL << 53 || known < -(1LL << 53);
}

static eddy_value *part(eddy_builder *b, eddy_op which, eddy_value *z) {
  return eddy_result(eddy_build(b, &(eddy_spec){.op = which, EDDY_OPERANDS(z)}));
}

static eddy_value *complex_operator(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y) {
  bool equates = op == EDDY_OP_EQUAL || op == EDDY_OP_NOT_EQUAL;
  if (!equates && !eddy_op_has_flag(op, EDDY_POLYNOMIAL) && op != EDDY_OP_NEGATIVE &&
      op != EDDY_OP_ABSOLUTE && op != EDDY_OP_DIVIDE && op != EDDY_OP_POWER)
    return eddy_builder_fail(b, eddy_fail(EDDY_TYPE_ERROR, b->loc,
                                          "unsupported operand type for %s: 'complex'",
                                          eddy_ops[op].name));
  eddy_value *zero = eddy_build_float(b, 0);
  if (equates && eddy_is_complex(x->type) != eddy_is_complex(y->type)) { /* exactly, for an int */
    eddy_value *z = eddy_is_complex(x->type) ? x : y;
    eddy_value *reals[] = {part(b, EDDY_OP_REAL, z), z == x ? y : x};
    return emit(b, op == EDDY_OP_EQUAL ? EDDY_OP_BITWISE_AND : EDDY_OP_BITWISE_OR,
                eddy_apply_operator(b, op, reals, 2), emit(b, op, part(b, EDDY_OP_IMAG, z), zero));
  }
  x = eddy_as_number(b, x, EDDY_C128);
  y = eddy_as_number(b, y, EDDY_C128);
  if (op == EDDY_OP_DIVIDE)
    eddy_build_check(b, eddy_as_number(b, y, EDDY_BOOL),
                     "ZeroDivisionError:complex division by zero", NULL);
  if (op == EDDY_OP_POWER) {
    eddy_value *is_pole =
        emit(b, EDDY_OP_BITWISE_OR, emit(b, EDDY_OP_LESS, part(b, EDDY_OP_REAL, y), zero),
             emit(b, EDDY_OP_NOT_EQUAL, part(b, EDDY_OP_IMAG, y), zero));
    forbid(b, both(b, is_pole, emit(b, EDDY_OP_INVERT, eddy_as_number(b, x, EDDY_BOOL), NULL)),
           "ZeroDivisionError:0.0 to a negative or complex power");
  }
  eddy_value *result = emit(b, op, x, y);
  if (op == EDDY_OP_POWER)
    forbid(b, emit(b, EDDY_OP_ISINF, result, NULL), "OverflowError:complex exponentiation");
  if (op == EDDY_OP_ABSOLUTE)
    forbid(b, both(b, emit(b, EDDY_OP_ISFINITE, x, NULL), emit(b, EDDY_OP_ISINF, result, NULL)),
           "OverflowError:absolute value too large");
  return result;
}

eddy_value *eddy_apply_operator(eddy_builder *b, eddy_op op, eddy_value *const *operands,
                                int count) {
  if (!eddy_builder_can_use(b, operands, count)) return NULL;
  bool numbers = eddy_is_scalar_op(op) && count <= 2 && count == (int)strlen(eddy_ops[op].operands);
  for (int i = 0; i < count; i++)
    numbers &= operands[i]->type.kind == EDDY_NUMBER && !operands[i]->type.depth;
  if (!numbers)
    return eddy_apply_one(b, &(eddy_spec){.op = op, .operands = operands, .operand_count = count});

  eddy_value *x = operands[0], *y = operands[count - 1];
  if (eddy_is_complex(x->type) || eddy_is_complex(y->type)) return complex_operator(b, op, x, y);
  if (eddy_op_has_flag(op, EDDY_COMPARES) && needs_exact_comparison(x, y))
    return compare_exactly(b, op, operands);
  bool are_ints = x->type.dtype != EDDY_F64 && y->type.dtype != EDDY_F64;
  eddy_dtype dtype = eddy_promote((eddy_type[]){x->type, y->type}, 2);
  bool keeps_bools = eddy_op_has_flag(op, EDDY_BITWISE);
  if (dtype == EDDY_BOOL && !keeps_bools) dtype = EDDY_I64;
  if (!(eddy_ops[op].domain >> EDDY_I64 & 1)) dtype = EDDY_F64;
  if (!(eddy_ops[op].domain >> dtype & 1))
    return eddy_builder_fail(b, eddy_fail(EDDY_TYPE_ERROR, b->loc,
                                          "unsupported operand type for %s: 'float'",
                                          eddy_ops[op].name));
  x = eddy_as_number(b, x, dtype);
  y = count == 2 ? eddy_as_number(b, y, dtype) : NULL;
  if (op == EDDY_OP_DIVIDE || op == EDDY_OP_FLOOR_DIVIDE || op == EDDY_OP_REMAINDER)
    eddy_build_check(b, eddy_as_number(b, y, EDDY_BOOL), "ZeroDivisionError:division by zero",
                     NULL);
  if (dtype == EDDY_I64) check_integers(b, op, x, y);
  if (dtype == EDDY_F64 && op == EDDY_OP_POWER) return float_power(b, x, y);
  if (op != EDDY_OP_DIVIDE || !are_ints) return emit(b, op, x, y);
  return corrected(b, emit(b, op, x, y), eddy_as_number(b, operands[0], EDDY_I64),
                   eddy_as_number(b, operands[1], EDDY_I64));
}
