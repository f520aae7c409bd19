/* Implicit conversions and broadcasting, as in NumPy. Operands are brought into the form that the
   op table demands. */
#include "typing/builder.h"

static eddy_value *without_0d(eddy_builder *b, eddy_value *value) {
  if (!value || !eddy_is_array(value->type) || value->type.rank) return value;
  return EDDY_EMIT(b, ITEM, EDDY_OPERANDS(value));
}

static eddy_value *as_array(eddy_builder *b, eddy_value *value) {
  return eddy_is_scalar(value->type) ? EDDY_EMIT(b, FULL, EDDY_OPERANDS(value)) : value;
}

static eddy_value *expand(eddy_builder *b, eddy_value *array, int axis) {
  return EDDY_EMIT(b, EXPAND, EDDY_OPERANDS(array), EDDY_ATTRS(axis));
}

static eddy_value *drop_axis(eddy_builder *b, eddy_value *array, int axis) {
  return EDDY_EMIT(b, PICK, EDDY_OPERANDS(array, eddy_build_int(b, 0)), EDDY_ATTRS(axis));
}

static void align_ranks(eddy_builder *b, eddy_value **values, int count, int rank) {
  for (int i = 0; i < count && !b->status; i++)
    if (values[i]->type.rank > rank) rank = values[i]->type.rank;
  for (int i = 0; i < count; i++)
    while (!b->status && eddy_is_array(values[i]->type) && values[i]->type.rank < rank)
      values[i] = expand(b, values[i], 0);
}

static eddy_dtype common_dtype(eddy_builder *b, eddy_value *const *values, int count) {
  eddy_type *types = EDDY_NEW(&b->module->arena, eddy_type, count);
  for (int i = 0; i < count; i++) types[i] = values[i]->type;
  return eddy_promote(types, count);
}

static void cast_all(eddy_builder *b, eddy_value **values, int count, eddy_dtype dtype) {
  for (int i = 0; i < count; i++) values[i] = eddy_as_dtype(b, values[i], dtype);
}

/* The dtype of the ufunc loop that NumPy picks. */
static eddy_dtype loop_dtype(eddy_builder *b, eddy_op op, eddy_dtype dtype) {
  const eddy_op_info *info = &eddy_ops[op];
  if (eddy_is_in_domain(op, dtype)) return dtype;
  bool wants_floats = !eddy_is_in_domain(op, EDDY_I64);
  int size = eddy_dtypes[dtype].size;
  if (wants_floats && eddy_dtypes[dtype].kind != 'c')
    return op == EDDY_OP_DIVIDE || info->gives_bool || size > 2 ? EDDY_F64
           : size == 2                                          ? EDDY_F32
                                                                : EDDY_F16;
  if (dtype == EDDY_BOOL && !(info->flags & EDDY_REFUSES_BOOLS)) return EDDY_I8;
  eddy_builder_fail(
      b, wants_floats
             ? eddy_fail(EDDY_UNSUPPORTED, b->loc,
                         "eddy has no %s of complex numbers; work on .real and .imag", info->name)
             : eddy_fail(EDDY_TYPE_ERROR, b->loc, "ufunc '%s' is not supported for %s", info->name,
                         eddy_dtypes[dtype].name));
  return dtype;
}

static eddy_value *build_elementwise(eddy_builder *b, eddy_op op, eddy_value **in, int count) {
  align_ranks(b, in, count, 0);
  return eddy_result(eddy_build(b, &(eddy_spec){.op = op, .operands = in, .operand_count = count}));
}

static eddy_value *cast_raw(eddy_builder *b, eddy_value *value, eddy_dtype dtype) {
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(value), .type = eddy_scalar_type(dtype));
}

/* NumPy compares integers exactly, also where no dtype holds both. Returns NULL if it need not. */
static eddy_value *compare_integers(eddy_builder *b, eddy_op op, eddy_value **in,
                                    eddy_dtype dtype) {
  bool exact = dtype != EDDY_F64;
  for (int i = 0; i < 2; i++) {
    int64_t known;
    if (eddy_is_float(in[i]->type) || eddy_is_complex(in[i]->type)) return NULL;
    if (in[i]->type.kind == EDDY_NUMBER)
      exact &=
          eddy_number_fits(in[i]->type, eddy_constant_int(in[i], &known) ? &known : NULL, dtype);
  }
  if (exact) return NULL;
  int signed_side = in[0]->type.dtype == EDDY_U64 ? 1 : in[1]->type.dtype == EDDY_U64 ? 0 : -1;
  cast_all(b, in, 2, EDDY_I64);
  if (signed_side < 0) return build_elementwise(b, op, in, 2);
  eddy_value *negative = EDDY_APPLY(b, LESS, EDDY_OPERANDS(in[signed_side], eddy_build_int(b, 0)));
  eddy_value *ordered[] = {eddy_build_int(b, signed_side), eddy_build_int(b, !signed_side)};
  cast_all(b, in, 2, EDDY_U64);
  return EDDY_APPLY(b, SELECT,
                    EDDY_OPERANDS(negative, build_elementwise(b, op, ordered, 2),
                                  build_elementwise(b, op, in, 2)));
}

/* NumPy looks at the exponent of each element, so an empty base passes. */
static void check_exponent(eddy_builder *b, eddy_value *base, eddy_value *exponent) {
  int64_t known;
  if (eddy_dtypes[exponent->type.dtype].kind != 'i') return;
  if (eddy_constant_int(exponent, &known) && known >= 0) return;
  eddy_value *holds = EDDY_APPLY(b, GREATER_EQUAL, EDDY_OPERANDS(exponent, eddy_build_int(b, 0)));
  if (exponent->type.rank)
    holds = EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(holds),
                      EDDY_ATTRS(EDDY_OP_MULTIPLY, (1 << exponent->type.rank) - 1));
  for (int axis = 0; axis < base->type.rank; axis++) {
    eddy_value *size = EDDY_EMIT(b, SIZE, EDDY_OPERANDS(base), EDDY_ATTRS(axis));
    eddy_value *is_empty = EDDY_APPLY(b, EQUAL, EDDY_OPERANDS(size, eddy_build_int(b, 0)));
    holds = EDDY_APPLY(b, BITWISE_OR, EDDY_OPERANDS(holds, is_empty));
  }
  eddy_build_check(b, holds, "ValueError:Integers to negative integer powers are not allowed.",
                   NULL);
}

static eddy_value *apply_scalar_op(eddy_builder *b, eddy_op op, eddy_value **in, int count) {
  eddy_dtype dtype = common_dtype(b, in, count);
  eddy_value *compared =
      eddy_op_has_flag(op, EDDY_COMPARES) && count == 2 ? compare_integers(b, op, in, dtype) : NULL;
  if (compared || b->status) return compared;
  dtype = loop_dtype(b, op, dtype);
  if (op == EDDY_OP_POWER && eddy_dtypes[dtype].kind == 'i')
    check_exponent(b, in[0], in[count - 1]);
  cast_all(b, in, count, dtype);
  return build_elementwise(b, op, in, count);
}

/* As np.where, which wraps a Python number that does not fit. */
static eddy_value *apply_select(eddy_builder *b, eddy_value **in) {
  eddy_dtype dtype = common_dtype(b, in + 1, 2);
  in[0] = eddy_as_dtype(b, in[0], EDDY_BOOL);
  for (int i = 1; i < 3; i++)
    if (in[i]->type.dtype != dtype) in[i] = cast_raw(b, in[i], dtype);
  return build_elementwise(b, EDDY_OP_SELECT, in, 3);
}

/* Python's numbers give one of Python's. */
static eddy_value *apply_complex(eddy_builder *b, eddy_value **in) {
  bool are_numbers = in[0]->type.kind == EDDY_NUMBER && in[1]->type.kind == EDDY_NUMBER;
  eddy_dtype dtype = eddy_part_dtype(eddy_complex_dtype(common_dtype(b, in, 2)));
  for (int i = 0; i < 2; i++)
    in[i] = (are_numbers ? eddy_as_number : eddy_as_dtype)(b, in[i], dtype);
  if (!b->status && !(eddy_same_sizes(in[0], in[1]) || in[0]->type.rank + in[1]->type.rank == 0)) {
    eddy_value *always = eddy_build_bool(b, true); /* a selection broadcasts */
    eddy_value *re = EDDY_APPLY(b, SELECT, EDDY_OPERANDS(always, in[0], in[1]));
    in[1] = EDDY_APPLY(b, SELECT, EDDY_OPERANDS(always, in[1], in[0]));
    in[0] = re;
  }
  return EDDY_EMIT(b, COMPLEX, EDDY_OPERANDS(in[0], in[1]));
}

static eddy_value *apply_matmul(eddy_builder *b, eddy_value **in) {
  int left = in[0]->type.rank, right = in[1]->type.rank;
  if (!left || !right)
    return eddy_builder_fail(
        b, eddy_fail(EDDY_VALUE_ERROR, b->loc, "matmul: an operand is a scalar; use * instead"));
  cast_all(b, in, 2, common_dtype(b, in, 2));
  if (left == 1 && right == 1) { /* as a sum, so that it fuses */
    eddy_value *sizes[2];
    for (int i = 0; i < 2; i++) sizes[i] = EDDY_EMIT(b, SIZE, EDDY_OPERANDS(in[i]), EDDY_ATTRS(0));
    static const char text[] = "ValueError:matmul: the inner sizes {} and {} differ";
    EDDY_EMIT(b, CHECK,
              EDDY_OPERANDS(build_elementwise(b, EDDY_OP_EQUAL, sizes, 2), sizes[0], sizes[1]),
              .text = text, .text_size = sizeof text - 1);
    return EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(build_elementwise(b, EDDY_OP_MULTIPLY, in, 2)),
                     EDDY_ATTRS(EDDY_OP_ADD, 1));
  }
  if (right == 1) in[1] = expand(b, in[1], 1);
  eddy_value *product = build_elementwise(b, EDDY_OP_MATMUL, in, 2);
  if (!product || (left > 1 && right > 1)) return product;
  return drop_axis(b, product, product->type.rank - (right == 1 ? 1 : 2));
}

/* A value to store into `rank` axes. NumPy lets it have further leading axes of size 1. */
static eddy_value *as_stored(eddy_builder *b, eddy_value *value, eddy_dtype dtype, int rank) {
  if (value->type.kind == EDDY_NUMBER && eddy_is_complex(value->type) && !value->type.depth &&
      dtype != EDDY_BOOL && dtype < EDDY_C64)
    return eddy_as_number(b, value, EDDY_F64); /* for its TypeError */
  /* Storing a scalar into signed integers goes through int(), and so fails if it does not fit. */
  if (value->type.kind == EDDY_SCALAR && !value->type.depth && value->type.dtype != dtype &&
      eddy_dtypes[dtype].kind == 'i')
    value = eddy_as_number(b, value, EDDY_I64);
  while (value && value->type.rank > rank && rank >= 0) {
    eddy_value *size = EDDY_EMIT(b, SIZE, EDDY_OPERANDS(value), EDDY_ATTRS(0));
    eddy_build_check(b, EDDY_EMIT(b, EQUAL, EDDY_OPERANDS(size, eddy_build_int(b, 1))),
                     "ValueError:could not broadcast an axis of size {} into fewer axes", size);
    value = drop_axis(b, value, 0);
  }
  value = eddy_as_dtype(b, without_0d(b, value), dtype);
  align_ranks(b, &value, 1, rank);
  return value;
}

static void prepare_indices(eddy_builder *b, eddy_value **indices, int count) {
  cast_all(b, indices, count, EDDY_I64);
  align_ranks(b, indices, count, 0);
}

static eddy_value *as_letter(eddy_builder *b, eddy_value *value, char letter) {
  if (letter == 'a') return as_array(b, value);
  if (letter == 'v' || letter == 'l' || !(value = without_0d(b, value))) return value;
  if (letter == 'i' && (eddy_is_float(value->type) || eddy_is_complex(value->type)))
    return eddy_builder_fail(
        b, eddy_fail(EDDY_TYPE_ERROR, b->loc, "a float cannot be interpreted as an integer"));
  if (!eddy_is_scalar(value->type)) return value;
  if (letter == 'i' && value->type.dtype != EDDY_I64) return eddy_as_number(b, value, EDDY_I64);
  if (letter == 'b' && value->type.dtype != EDDY_BOOL) return eddy_as_number(b, value, EDDY_BOOL);
  return value;
}

/* Returns the result of an op that it built itself; else NULL, with `in` ready for the op. */
static eddy_value *prepare(eddy_builder *b, const eddy_spec *spec, eddy_value **in, int count) {
  if (eddy_is_scalar_op(spec->op) && count) return apply_scalar_op(b, spec->op, in, count);
  if (spec->op == EDDY_OP_SELECT && count == 3) return apply_select(b, in);
  if (spec->op == EDDY_OP_COMPLEX && count == 2) return apply_complex(b, in);
  if (spec->op == EDDY_OP_MATMUL && count == 2) return apply_matmul(b, in);
  if (spec->op == EDDY_OP_STORE && count == 2) {
    in[1] = as_stored(b, in[1], in[0]->type.dtype, in[0]->type.rank);
  } else if (spec->op == EDDY_OP_GATHER && count > 1) {
    prepare_indices(b, in + 1, count - 1);
  } else if (spec->op == EDDY_OP_SCATTER && count > 2) {
    prepare_indices(b, in + 2, count - 2);
    if (b->status) return NULL;
    in[1] =
        as_stored(b, in[1], in[0]->type.dtype, in[2]->type.rank + in[0]->type.rank - (count - 2));
  } else if (spec->op == EDDY_OP_CONCAT || spec->op == EDDY_OP_SEARCHSORTED) {
    cast_all(b, in, count, common_dtype(b, in, count));
  } else if (eddy_op_has_flag(spec->op, EDDY_LINALG)) {
    bool single = true;
    for (int i = 0; i < count; i++) {
      single &= in[i]->type.dtype == EDDY_F32;
      if (in[i]->type.dtype == EDDY_F16)
        return eddy_builder_fail(
            b, eddy_fail(EDDY_TYPE_ERROR, b->loc, "array type float16 is unsupported in linalg"));
      if (in[i]->type.rank < 2)
        return eddy_builder_fail(
            b, eddy_fail(EDDY_LINALG_ERROR, b->loc, "Array must be at least two-dimensional"));
    }
    cast_all(b, in, count, single ? EDDY_F32 : EDDY_F64);
    align_ranks(b, in, count, 0);
  }
  return NULL;
}

int eddy_apply(eddy_builder *b, const eddy_spec *spec, eddy_value **out_results) {
  int count = spec->operand_count;
  if (!eddy_builder_can_use(b, spec->operands, count)) return 0;
  eddy_value **in = EDDY_NEW(&b->module->arena, eddy_value *, count);
  for (int i = 0; i < count; i++) {
    bool as_given =
        spec->op == EDDY_OP_STOP_GRADIENT || spec->op == EDDY_OP_REAL || spec->op == EDDY_OP_IMAG;
    in[i] = as_letter(b, spec->operands[i], as_given ? 'v' : eddy_operand_letter(spec->op, i));
  }
  if (b->status) return 0;
  if ((out_results[0] = prepare(b, spec, in, count))) return 1;

  eddy_spec prepared = *spec;
  prepared.operands = in;
  const eddy_node *node = eddy_build(b, &prepared);
  if (!node) return 0;
  for (int i = 0; i < node->result_count; i++) out_results[i] = node->results[i];
  return node->result_count;
}

eddy_value *eddy_apply_one(eddy_builder *b, const eddy_spec *spec) {
  eddy_value *results[EDDY_MAX_RESULTS];
  return eddy_apply(b, spec, results) ? results[0] : NULL;
}
