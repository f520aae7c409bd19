/* Expression constructors, with constant folding and structural hashing. */
#include <string.h>

#include "loops/lir.h"
#include "runtime/indexing.h"

#define AS_ROW(id, symbol, count, gives_condition) {symbol, count, gives_condition},
const eddy_operator_info eddy_operators[] = {EDDY_OPERATORS(AS_ROW)};
#undef AS_ROW

#define HOME_ANYWHERE EDDY_ANYWHERE
#define HOME_NEST EDDY_ONLY_IN_NEST
#define HOME_ENTRY EDDY_ONLY_IN_ENTRY
#define AS_ROW(id, name, count, result, effect, home)                                              \
  {#name, count, EDDY_LIR_##result, EDDY_##effect, HOME_##home},
const eddy_intrinsic_info eddy_intrinsics[] = {EDDY_INTRINSICS(AS_ROW)};
#undef AS_ROW

typedef struct eddy_expr_node node;

static uint64_t mixed(uint64_t hash, uint64_t part) {
  return (hash ^ part ^ hash >> 29) * 0x9E3779B97F4A7C15;
}

static eddy_expr make(eddy_lir *lir, node given) {
  node *made = EDDY_NEW(lir->arena, node, 1);
  *made = given;
  if (given.count)
    made->operands = eddy_arena_copy(lir->arena, given.operands, given.count * sizeof(eddy_expr));
  made->hash = mixed(mixed(given.kind << 16 | given.code, (uint64_t)given.value),
                     given.var ? (uint64_t)given.var->id : 0);
  made->weight = 1;
  for (int i = 0; i < given.count; i++) {
    made->hash = mixed(made->hash, given.operands[i]->hash);
    made->weight += given.operands[i]->weight;
  }
  return made;
}

eddy_expr eddy_int(eddy_lir *lir, int64_t value) {
  return make(lir, (node){EDDY_EXPR_INT, eddy_value_of(EDDY_I64), .value = value});
}

eddy_expr eddy_literal(eddy_lir *lir, eddy_dtype dtype, const void *value) {
  eddy_slot slot = {.i64 = 0};
  memcpy(&slot, value, eddy_dtypes[dtype].size);
  if (eddy_dtypes[dtype].kind == 'f' || dtype == EDDY_U64)
    return make(lir, (node){EDDY_EXPR_LITERAL, eddy_value_of(dtype), dtype, .value = slot.i64});
#define AS_INT(id, suffix, ...)                                                                    \
  if (dtype == EDDY_##id) return eddy_int(lir, (int64_t)slot.suffix);
  EDDY_DTYPES(AS_INT)
#undef AS_INT
  return NULL;
}

eddy_expr eddy_use(eddy_lir *lir, const eddy_var *var) {
  return make(lir, (node){EDDY_EXPR_VAR, var->type, .var = var});
}

/* Arithmetic wraps around, since the code after a check that has failed must still compile. */
static int64_t evaluate(eddy_operator code, int64_t a, int64_t b) {
  uint64_t x = (uint64_t)a, y = (uint64_t)b;
  switch (code) {
  case EDDY_PLUS: return (int64_t)(x + y);
  case EDDY_MINUS: return (int64_t)(x - y);
  case EDDY_TIMES: return (int64_t)(x * y);
  case EDDY_OVER: return b > 0 ? a / b : 0;
  case EDDY_MODULO: return b > 0 ? a % b : 0;
  case EDDY_BIT_AND: return a & b;
  case EDDY_BIT_OR: return a | b;
  case EDDY_BIT_NOT: return ~a;
  case EDDY_EQUALS: return a == b;
  case EDDY_DIFFERS: return a != b;
  case EDDY_IS_BELOW: return a < b;
  case EDDY_IS_AT_MOST: return a <= b;
  case EDDY_AND: return a && b;
  case EDDY_OR: return a || b;
  case EDDY_NOT: return !a;
  }
  return 0;
}

/* An operand that makes no difference, or all the difference. Conditions are 0 or 1. */
static eddy_expr by_identity(eddy_operator code, eddy_expr a, eddy_expr b) {
  switch (code) {
  case EDDY_PLUS: return eddy_is_exactly(b, 0) ? a : eddy_is_exactly(a, 0) ? b : NULL;
  case EDDY_MINUS: return eddy_is_exactly(b, 0) ? a : NULL;
  case EDDY_OVER: return eddy_is_exactly(b, 1) ? a : NULL;
  case EDDY_TIMES:
  case EDDY_AND:
    return eddy_is_exactly(a, 0) || eddy_is_exactly(b, 1)   ? a
           : eddy_is_exactly(b, 0) || eddy_is_exactly(a, 1) ? b
                                                            : NULL;
  case EDDY_OR:
    return eddy_is_exactly(a, 1) || eddy_is_exactly(b, 0)   ? a
           : eddy_is_exactly(b, 1) || eddy_is_exactly(a, 0) ? b
                                                            : NULL;
  default: return NULL;
  }
}

eddy_expr eddy_operate(eddy_lir *lir, eddy_operator code, eddy_expr a, eddy_expr b) {
  const eddy_operator_info *info = &eddy_operators[code];
  if (eddy_is_known(a) && (!b || eddy_is_known(b)))
    return eddy_int(lir, evaluate(code, a->value, b ? b->value : 0));
  eddy_expr simpler = b ? by_identity(code, a, b) : NULL;
  if (simpler) return simpler;
  eddy_lir_type type = info->gives_condition ? eddy_value_of(EDDY_BOOL)
                       : eddy_is_known(a)    ? b->type
                                             : a->type;
  return make(lir, (node){EDDY_EXPR_OPERATOR, type, .code = code, .count = info->operand_count,
                          .operands = (eddy_expr[]){a, b}});
}

eddy_expr eddy_scalar_of(eddy_lir *lir, eddy_op op, eddy_form form, eddy_dtype dtype,
                         const eddy_expr *operands, int count) {
  eddy_expr a = operands[0];
  /* What a check makes of an overflow test that versioning has decided. */
  if (op == EDDY_OP_INVERT && dtype == EDDY_BOOL && eddy_is_known(a)) return eddy_not(lir, a);
  eddy_lir_type type = eddy_value_of(eddy_ops[op].gives_bool ? EDDY_BOOL : dtype);
  return make(lir, (node){EDDY_EXPR_SCALAR, type, dtype, op, count, form, .operands = operands});
}

eddy_expr eddy_scalar(eddy_lir *lir, eddy_op op, eddy_form form, eddy_dtype dtype, eddy_expr a,
                      eddy_expr b) {
  return eddy_scalar_of(lir, op, form, dtype, (eddy_expr[]){a, b}, b ? 2 : 1);
}

eddy_expr eddy_cast(eddy_lir *lir, eddy_dtype to, eddy_dtype from, eddy_expr a) {
  if (to == from) return a;
  return make(lir, (node){EDDY_EXPR_CAST, eddy_value_of(to), from, .count = 1, .operands = &a});
}

eddy_expr eddy_select(eddy_lir *lir, eddy_lir_type type, eddy_expr condition, eddy_expr a,
                      eddy_expr b) {
  if (eddy_is_known(condition)) return condition->value ? a : b;
  return make(
      lir, (node){EDDY_EXPR_SELECT, type, .count = 3, .operands = (eddy_expr[]){condition, a, b}});
}

eddy_expr eddy_load(eddy_lir *lir, eddy_expr pointer, eddy_expr index, eddy_load_kind kind) {
  return make(lir, (node){EDDY_EXPR_LOAD, eddy_value_of(pointer->type.dtype), .code = kind,
                          .count = 2, .operands = (eddy_expr[]){pointer, index}});
}

static bool evaluate_intrinsic(eddy_intrinsic intrinsic, int64_t a, int64_t b, int64_t *out_value) {
  switch (intrinsic) {
  case EDDY_IN_LEAST: *out_value = eddy_least(a, b); return true;
  case EDDY_IN_WITHIN: *out_value = eddy_within(a, b); return true;
  case EDDY_IN_IS_MODEST: *out_value = eddy_is_modest(a); return true;
  case EDDY_IN_CHECKED_PRODUCT: *out_value = eddy_times(a, b); return true;
  default: return false;
  }
}

eddy_expr eddy_intrinsic_of(eddy_lir *lir, eddy_intrinsic intrinsic, eddy_dtype dtype,
                            const eddy_expr *operands) {
  const eddy_intrinsic_info *info = &eddy_intrinsics[intrinsic];
  int last = info->operand_count - 1;
  int64_t value;
  if (last >= 0 && eddy_is_known(operands[0]) && eddy_is_known(operands[last]) &&
      evaluate_intrinsic(intrinsic, operands[0]->value, operands[last]->value, &value))
    return eddy_int(lir, value);
  eddy_lir_type type = info->result == EDDY_LIR_CONDITION ? eddy_value_of(EDDY_BOOL)
                       : info->result == EDDY_LIR_VALUE   ? eddy_value_of(dtype)
                       : info->result == EDDY_LIR_POINTER ? eddy_pointer_to(dtype)
                                                          : eddy_handle_of(info->result);
  return make(lir, (node){EDDY_EXPR_INTRINSIC, type, dtype, intrinsic, info->operand_count,
                          .operands = operands});
}

eddy_expr eddy_versioned(eddy_lir *lir, eddy_expr guarded, eddy_expr general) {
  if (eddy_equal(guarded, general)) return general;
  return make(lir,
              (node){EDDY_EXPR_VERSIONED, eddy_is_known(general) ? guarded->type : general->type,
                     .count = 2, .operands = (eddy_expr[]){guarded, general}});
}

eddy_expr eddy_broadcast_step(eddy_lir *lir, eddy_expr size) {
  eddy_expr moves = eddy_operate(lir, EDDY_DIFFERS, size, eddy_int(lir, 1));
  return eddy_is_known(moves) ? moves : EDDY_CALL_OF(lir, CONVERT, moves);
}

eddy_expr eddy_tuple(eddy_lir *lir, const eddy_expr *items, int count) {
  return make(lir, (node){EDDY_EXPR_TUPLE, .count = count, .operands = items});
}

eddy_expr eddy_rebuild(eddy_lir *lir, eddy_expr like, const eddy_expr *operands) {
  eddy_expr second = like->count > 1 ? operands[1] : NULL;
  switch (like->kind) {
  case EDDY_EXPR_OPERATOR: return eddy_operate(lir, like->code, operands[0], second);
  case EDDY_EXPR_SELECT: return eddy_select(lir, like->type, operands[0], second, operands[2]);
  case EDDY_EXPR_SCALAR:
    return eddy_scalar_of(lir, like->code, (eddy_form)like->value, like->dtype, operands,
                          like->count);
  case EDDY_EXPR_INTRINSIC: return eddy_intrinsic_of(lir, like->code, like->dtype, operands);
  default: break;
  }
  node copy = *like;
  copy.operands = operands;
  return make(lir, copy);
}

eddy_expr eddy_annotate(eddy_lir *lir, eddy_expr size, eddy_size symbol, bool is_likely_one) {
  node *copy = eddy_arena_copy(lir->arena, size, sizeof *size);
  copy->symbol = symbol;
  copy->is_likely_one = is_likely_one;
  return copy;
}

bool eddy_equal(eddy_expr a, eddy_expr b) {
  if (a == b) return true;
  bool is_equal = a->hash == b->hash && a->kind == b->kind && a->code == b->code &&
                  a->value == b->value && a->var == b->var && a->count == b->count &&
                  a->dtype == b->dtype && eddy_same_lir_type(a->type, b->type);
  for (int i = 0; is_equal && i < a->count; i++)
    is_equal = eddy_equal(a->operands[i], b->operands[i]);
  return is_equal;
}

bool eddy_same_size(eddy_expr a, eddy_expr b) {
  return (a->symbol && a->symbol == b->symbol) || eddy_equal(a, b);
}

eddy_effect eddy_effect_of(eddy_expr e, eddy_load_kind steady) {
  bool reads = (e->kind == EDDY_EXPR_LOAD && (eddy_load_kind)e->code < steady) ||
               (e->kind == EDDY_EXPR_SCALAR && e->value == EDDY_FOLD_FORM);
  eddy_effect effect = e->kind == EDDY_EXPR_INTRINSIC ? eddy_intrinsics[e->code].effect
                       : reads                        ? EDDY_READS
                                                      : EDDY_PURE;
  for (int i = 0; i < e->count; i++) {
    eddy_effect inner = eddy_effect_of(e->operands[i], steady);
    if (inner > effect) effect = inner;
  }
  return effect;
}
