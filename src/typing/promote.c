/* NumPy 2's rules for dtypes, and conversions between Python's numbers and NumPy's. */
#include "runtime/exceptions.h"
#include "typing/builder.h"

static char kind_of(eddy_dtype dtype) { return eddy_dtypes[dtype].kind; }
static int size_of(eddy_dtype dtype) { return eddy_dtypes[dtype].size; }

static bool is_integer(eddy_dtype dtype) { return kind_of(dtype) == 'i' || kind_of(dtype) == 'u'; }

/* Bools, then integers, then floats, then complex numbers. */
static int category(eddy_dtype dtype) {
  return kind_of(dtype) == 'c' ? 3 : kind_of(dtype) == 'f' ? 2 : is_integer(dtype);
}

static bool casts_safely(eddy_dtype from, eddy_dtype to) {
  if (category(from) > category(to)) return false;
  if (kind_of(to) == 'c') return casts_safely(eddy_part_dtype(from), eddy_part_dtype(to));
  if (from == EDDY_BOOL || to == EDDY_F64) return true;
  if (kind_of(from) == kind_of(to)) return size_of(from) <= size_of(to);
  bool widens = kind_of(to) == 'f' || (kind_of(from) == 'u' && kind_of(to) == 'i');
  return widens && size_of(from) < size_of(to);
}

eddy_dtype eddy_promote(const eddy_type *types, int count) {
  /* The first of these to which all strong types cast safely is NumPy's. */
  static const eddy_dtype order[] = {EDDY_BOOL, EDDY_I8,  EDDY_U8,  EDDY_I16, EDDY_U16,
                                     EDDY_I32,  EDDY_U32, EDDY_I64, EDDY_U64, EDDY_F16,
                                     EDDY_F32,  EDDY_F64, EDDY_C64, EDDY_C128};
  eddy_dtype strong = EDDY_BOOL, weak = EDDY_BOOL;
  for (int i = 0, tried = 0; i < count; i++) {
    if (types[i].kind == EDDY_NUMBER) {
      if (types[i].dtype > weak) weak = types[i].dtype;
    } else if (!casts_safely(types[i].dtype, strong)) {
      strong = order[++tried];
      i = -1;
    }
  }
  if (kind_of(weak) == 'c' && kind_of(strong) == 'f') return eddy_complex_dtype(strong);
  return category(weak) > category(strong) ? weak : strong;
}

eddy_dtype eddy_accumulator_dtype(eddy_op op, eddy_dtype dtype) {
  if (op == EDDY_OP_DIVIDE && category(dtype) < 2) return EDDY_F64;
  if ((op != EDDY_OP_ADD && op != EDDY_OP_MULTIPLY) || category(dtype) >= 2) return dtype;
  return kind_of(dtype) == 'u' ? EDDY_U64 : EDDY_I64;
}

static int64_t least_of(eddy_dtype dtype) {
  return kind_of(dtype) == 'u' ? 0 : -(INT64_MAX >> (64 - 8 * size_of(dtype))) - 1;
}

/* No more than int64 holds. */
static int64_t most_of(eddy_dtype dtype) {
  if (size_of(dtype) == 8) return INT64_MAX;
  return INT64_MAX >> (64 - 8 * size_of(dtype) - (kind_of(dtype) == 'u'));
}

bool eddy_number_fits(eddy_type number, const int64_t *known, eddy_dtype dtype) {
  if (number.dtype != EDDY_I64 || dtype == EDDY_I64 || !is_integer(dtype)) return true;
  return known && *known >= least_of(dtype) && *known <= most_of(dtype);
}

bool eddy_join_scalars(eddy_type a, const int64_t *a_int, eddy_type b, const int64_t *b_int,
                       eddy_type *out_type) {
  if (!eddy_is_scalar(a) || !eddy_is_scalar(b)) return false;
  if (a.kind != EDDY_NUMBER && b.kind == EDDY_NUMBER)
    return eddy_join_scalars(b, b_int, a, a_int, out_type);
  *out_type = b;
  if (a.kind != EDDY_NUMBER) return eddy_same_type(a, b);
  out_type->dtype = (uint8_t)eddy_promote((eddy_type[]){a, b}, 2);
  return eddy_number_fits(a, a_int, out_type->dtype);
}

static eddy_value *cast(eddy_builder *b, eddy_value *value, eddy_type type) {
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(value), .type = type);
}

static void check_order(eddy_builder *b, eddy_value *low, eddy_value *high, const char *text,
                        eddy_value *shown) {
  eddy_build_check(b, EDDY_EMIT(b, LESS_EQUAL, EDDY_OPERANDS(low, high)), text, shown);
}

/* An imaginary part is dropped only where that is asked for, by `real` or by a `cast` itself. */
static bool can_convert(eddy_builder *b, eddy_value *value, eddy_dtype dtype) {
  if (!eddy_builder_can_use(b, &value, 1)) return false;
  if (!eddy_is_complex(value->type) || dtype == EDDY_BOOL || kind_of(dtype) == 'c') return true;
  return eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, b->loc,
                                        "a complex number would become %s here, and lose its "
                                        "imaginary part; take .real, or abs()",
                                        eddy_dtypes[dtype].name));
}

eddy_value *eddy_as_dtype(eddy_builder *b, eddy_value *value, eddy_dtype dtype) {
  if (!can_convert(b, value, dtype)) return NULL;
  if (value->type.dtype == dtype && value->type.kind != EDDY_NUMBER) return value;
  if (eddy_is_array(value->type) && !value->type.rank) {
    eddy_value *item = eddy_as_dtype(b, EDDY_EMIT(b, ITEM, EDDY_OPERANDS(value)), dtype);
    return EDDY_EMIT(b, FULL, EDDY_OPERANDS(item));
  }
  if (value->type.kind == EDDY_NUMBER && !value->type.depth && is_integer(dtype)) {
    if (value->type.dtype == EDDY_F64 && !(value = eddy_as_number(b, value, EDDY_I64))) return NULL;
    int64_t known;
    if (!eddy_number_fits(value->type, eddy_constant_int(value, &known) ? &known : NULL, dtype)) {
      const char *text = eddy_arena_printf(&b->module->arena,
                                           "OverflowError:Python integer {} out of bounds for %s",
                                           eddy_dtypes[dtype].name);
      check_order(b, eddy_build_int(b, least_of(dtype)), value, text, value);
      check_order(b, value, eddy_build_int(b, most_of(dtype)), text, value);
    }
  }
  return cast(b, value, eddy_scalar_type(dtype));
}

eddy_value *eddy_as_number(eddy_builder *b, eddy_value *value, eddy_dtype dtype) {
  static const char too_wide[] = "OverflowError:{} " EDDY_TOO_WIDE;
  if (!eddy_builder_can_use(b, &value, 1)) return NULL;
  if (eddy_is_complex(value->type) && value->type.kind != EDDY_SCALAR && dtype != EDDY_BOOL &&
      dtype != EDDY_C128)
    return eddy_builder_fail(
        b, eddy_fail(EDDY_TYPE_ERROR, b->loc, "a real number is needed, not a complex one"));
  if (!can_convert(b, value, dtype)) return NULL;
  if (eddy_is_array(value->type) && !(value = EDDY_EMIT(b, ITEM, EDDY_OPERANDS(value))))
    return NULL;
  eddy_type type = eddy_number_type(dtype);
  if (eddy_same_type(value->type, type)) return value;
  if (dtype == EDDY_I64 && eddy_is_float(value->type)) {
    eddy_value *wide = cast(b, value, eddy_number_type(EDDY_F64));
    check_order(b, wide, wide, "ValueError:cannot convert float NaN to integer", NULL);
    eddy_value *is_infinite = EDDY_EMIT(b, ISINF, EDDY_OPERANDS(wide));
    eddy_build_check(b, EDDY_EMIT(b, INVERT, EDDY_OPERANDS(is_infinite)),
                     "OverflowError:cannot convert float infinity to integer", NULL);
    check_order(b, eddy_build_float(b, -0x1p63), wide, too_wide, wide);
    check_order(b, wide, eddy_build_float(b, 0x1.fffffffffffffp62), too_wide, wide);
  }
  eddy_value *number = cast(b, value, type);
  if (dtype == EDDY_I64 && value->type.dtype == EDDY_U64)
    check_order(b, eddy_build_int(b, 0), number, too_wide, value);
  return number;
}
