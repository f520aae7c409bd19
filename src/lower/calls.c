/* Calls of the runtime's kernels, and inline code for the cases where a call would cost most. */
#include "lower/lowering.h"
#include "runtime/random.h"

enum {
  MOST_INLINE_PRODUCT = 1 << 19, /* multiply-adds; above this, threads and BLAS pay */
  MOST_LITERAL = 64,             /* elements */
  KERNEL_WORK = 16,
};

static eddy_expr slot_at(eddy_lir *lir, int index) {
  if (index >= lir->slot_count) lir->slot_count = index + 1;
  return EDDY_CALL_OF(lir, SLOT, eddy_int(lir, index));
}

static void call_kernel(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  for (int i = 0; i < node->operand_count; i++)
    eddy_write_slot(l, eddy_input(l, node, i), slot_at(lir, i));
  slot_at(lir, node->operand_count + node->result_count);
  eddy_expr site = eddy_int(lir, eddy_site_for(l, node, true));
  eddy_expr inputs = eddy_int(lir, node->operand_count);
  if (l->block->unwinds)
    eddy_attempt_call(l, EDDY_CALL_OF(lir, GUARDED_KERNEL, site, inputs));
  else
    EDDY_DO(lir, KERNEL, site, inputs);
}

void eddy_fail_if(eddy_lowering *l, const eddy_node *node, eddy_expr fails) {
  eddy_open_if(l->lir, fails)->is_rare = true;
  call_kernel(l, node);
  EDDY_DO(l->lir, UNREACHABLE, NULL);
  eddy_close(l->lir);
}

static void charge_for(eddy_lowering *l, const eddy_descriptor *touched) {
  if (eddy_is_array(touched->type))
    eddy_charge(l, eddy_count_of(l, touched->sizes, touched->type.rank));
}

void eddy_lower_kernel(eddy_lowering *l, const eddy_node *node) {
  eddy_remark_kernel(node);
  call_kernel(l, node);
  eddy_charge(l, eddy_int(l->lir, KERNEL_WORK));
  for (int i = 0; i < node->operand_count; i++) charge_for(l, eddy_input(l, node, i));
  for (int i = 0; i < node->result_count; i++) {
    eddy_descriptor result =
        eddy_read_slot(l, node->results[i], slot_at(l->lir, node->operand_count + i));
    charge_for(l, &result);
    eddy_define(l, node->results[i], result);
  }
}

/* Allocates a node's result, with the sizes of `model`, or its own constant ones without that. */
static eddy_descriptor new_result(eddy_lowering *l, const eddy_node *node,
                                  const eddy_descriptor *model) {
  eddy_descriptor result = eddy_new_descriptor(l, node->results[0]);
  if (model) result.sizes = model->sizes;
  eddy_allocate(l, node, &result, eddy_plan_for(&l->plan, node->results[0])->escapes);
  eddy_define(l, node->results[0], result);
  return result;
}

static eddy_expr at(eddy_lowering *l, const eddy_descriptor *array, int64_t index) {
  return eddy_load(l->lir, array->value, eddy_int(l->lir, index), EDDY_LOAD_VOLATILE);
}

static bool lower_product(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  eddy_type type = node->results[0]->type;
  const eddy_descriptor *a = eddy_input(l, node, 0), *b = eddy_input(l, node, 1);
  if (type.rank != 2 || node->may_fail || !eddy_is_float(type)) return false;
  eddy_expr sizes[] = {a->sizes[0], a->sizes[1], b->sizes[1]}, work = eddy_count_of(l, sizes, 3);
  if (!eddy_is_known(work) || work->value <= 0 || work->value > MOST_INLINE_PRODUCT) return false;
  eddy_expr strides[4];
  for (int i = 0; i < 4; i++) {
    const eddy_descriptor *matrix = i < 2 ? a : b;
    strides[i] =
        eddy_is_exactly(matrix->sizes[i % 2], 1) ? eddy_int(lir, 1) : matrix->strides[i % 2];
    if (!eddy_is_known(strides[i])) return false;
  }
  EDDY_REMARK(node, KERNEL, "matmul, compiled for these sizes");
  eddy_descriptor out = new_result(l, node, NULL);
  eddy_open_stmt(lir, (eddy_stmt){EDDY_STMT_NEST, .task.is_outlined = eddy_int(lir, 1)});
  eddy_do(lir,
          EDDY_TYPED_CALL(lir, SMALL_MATMUL, type.dtype, sizes[0], sizes[1], sizes[2], a->value,
                          strides[0], strides[1], b->value, strides[2], strides[3], out.value));
  eddy_close(lir);
  eddy_charge(l, work);
  return true;
}

void eddy_lower_solve(eddy_lowering *l, const eddy_node *node) {
  eddy_descriptor a = eddy_on_stack(l, node->operands[0]), x = new_result(l, node, NULL);
  eddy_copy_into(l, node->operands[0], a, (eddy_access){0});
  eddy_copy_into(l, node->operands[1], x, (eddy_access){0});
  eddy_flush(l);
  eddy_expr solves =
      EDDY_TYPED_CALL(l->lir, SMALL_SOLVE, a.type.dtype, x.sizes[0], x.sizes[1], a.value, x.value);
  eddy_ensure(l, node, solves, EDDY_SINGULAR, NULL, NULL);
}

static eddy_expr is_bad_state(eddy_lowering *l, const eddy_descriptor *state) {
  eddy_lir *lir = l->lir;
  eddy_expr size = eddy_int(lir, eddy_random_state_size(state->type.dtype));
  eddy_expr is_bad = eddy_operate(lir, EDDY_OR, state->read_only,
                                  eddy_operate(lir, EDDY_DIFFERS, state->sizes[0], size));
  if (state->type.dtype != EDDY_U64) return is_bad;
  eddy_expr is_odd =
      eddy_operate(lir, EDDY_BIT_AND, at(l, state, EDDY_RANDOM_INCREMENT_LOW), eddy_int(lir, 1));
  return eddy_operate(lir, EDDY_OR, is_bad, eddy_not(lir, is_odd));
}

/* One draw needs no array, and no kernel unless that has a fault to report. */
static bool lower_draw(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  const eddy_value *result = node->results[0];
  const eddy_descriptor *state = eddy_input(l, node, 0);
  eddy_distribution distribution = (eddy_distribution)eddy_distribution_of(node);
  bool is_simple = eddy_random_ends_on_zeros(distribution) ||
                   (distribution == EDDY_RANDOM_INTEGERS && state->type.dtype == EDDY_U64);
  if (result->sizes[0] != 1 || !state->is_dense || !is_simple) return false;
  eddy_fail_if(l, node, is_bad_state(l, state));
  eddy_descriptor draw = new_result(l, node, NULL);
  bool has_offset = node->operand_count == EDDY_FIRST_PARAMETER + 2;
  eddy_expr operands[] = {state->value,
                          eddy_int(lir, state->type.dtype),
                          eddy_int(lir, distribution),
                          eddy_int(lir, result->type.dtype),
                          has_offset ? eddy_input(l, node, EDDY_FIRST_PARAMETER)->value
                                     : eddy_int(lir, 0),
                          eddy_input(l, node, node->operand_count - 1)->value};
  eddy_intrinsic which = eddy_is_float(result->type) ? EDDY_IN_RANDOM_REAL : EDDY_IN_RANDOM_INTEGER;
  eddy_assign(lir, at(l, &draw, 0), eddy_intrinsic_of(lir, which, result->type.dtype, operands));
  return true;
}

/* A few numbers are best seen by the C compiler. */
static bool lower_data(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  const eddy_value *result = node->results[0];
  int64_t count = eddy_constant_count(result);
  if (!count || count > MOST_LITERAL || eddy_plan_for(&l->plan, result)->escapes) return false;
  eddy_dtype dtype = result->type.dtype;
  eddy_expr items[MOST_LITERAL];
  for (int64_t i = 0; i < count; i++)
    items[i] = eddy_literal(lir, dtype, node->text + i * eddy_dtypes[dtype].size);
  eddy_descriptor data = eddy_new_descriptor(l, result);
  data.value = eddy_let(
      lir, EDDY_TYPED_CALL(lir, ELEMENTS_AT, dtype, eddy_table(lir, dtype, items, (int)count)));
  data.read_only = eddy_int(lir, 1);
  data.is_dense = true;
  eddy_define(l, result, data);
  return true;
}

static bool lower_scan(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  const eddy_descriptor *source = eddy_input(l, node, 0);
  if (source->type.rank != 1) return false;
  EDDY_REMARK(node, SCALAR, "%s in one loop", eddy_name_of(node));
  eddy_descriptor out = new_result(l, node, source);
  eddy_open_if(lir, eddy_operate(lir, EDDY_IS_BELOW, eddy_int(lir, 0), source->sizes[0]));
  eddy_expr sum = eddy_mutable(lir, eddy_value_of(source->type.dtype), at(l, source, 0));
  eddy_assign(lir, at(l, &out, 0), sum);
  eddy_expr index =
      eddy_use(lir, eddy_open_for(lir, eddy_int(lir, 1), source->sizes[0], 1, NULL)->var);
  eddy_assign(lir, sum,
              eddy_scalar(lir, eddy_combiner_of(node), EDDY_PLAIN_FORM, source->type.dtype, sum,
                          eddy_in_memory(l, source, &index)));
  eddy_assign(lir, eddy_in_memory(l, &out, &index), sum);
  eddy_close_all(lir, 2);
  eddy_charge(l, source->sizes[0]);
  return true;
}

static bool lower_bisection(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  const eddy_descriptor *sorted = eddy_input(l, node, 0), *wanted = eddy_input(l, node, 1);
  if (wanted->type.rank) return false;
  eddy_descriptor position = new_result(l, node, wanted);
  eddy_expr zero = eddy_int(lir, 0), passed = eddy_mutable(lir, zero->type, zero);
  eddy_expr left = eddy_mutable(lir, zero->type, sorted->sizes[0]);
  eddy_open_stmt(lir, (eddy_stmt){.kind = EDDY_STMT_REPEAT});
  eddy_leave_if(lir, eddy_operate(lir, EDDY_IS_AT_MOST, left, zero), EDDY_STMT_BREAK);
  EDDY_DO(lir, BISECT, sorted->value, sorted->strides[0], left, at(l, wanted, 0),
          eddy_int(lir, eddy_searches_right(node)), passed);
  eddy_assign(lir, left, eddy_operate(lir, EDDY_OVER, left, eddy_int(lir, 2)));
  eddy_close(lir);
  eddy_assign(lir, at(l, &position, 0), passed);
  return true;
}

static bool lower_inline(eddy_lowering *l, const eddy_node *node) {
  switch (node->op) {
  case EDDY_OP_MATMUL: return lower_product(l, node);
  case EDDY_OP_RANDOM: return lower_draw(l, node);
  case EDDY_OP_DATA: return lower_data(l, node);
  case EDDY_OP_SCAN: return lower_scan(l, node);
  case EDDY_OP_SEARCHSORTED: return lower_bisection(l, node);
  default: return eddy_has_flag(node, EDDY_ON_LISTS) && eddy_lower_list(l, node);
  }
}

void eddy_lower_call(eddy_lowering *l, const eddy_node *node) {
  if (!lower_inline(l, node)) eddy_lower_kernel(l, node);
}
