/* Buffer reuse. An elementwise result is computed in the memory of an operand that dies there, so
   the pass touches one array less. Only the run can tell that nothing else refers to that memory.
 */
#include "lower/lowering.h"

/* Whether the pending nest touches the array only at the index of the element in hand. */
static bool is_read_in_step(const eddy_nest *nest, const eddy_value *array) {
  for (int i = 0; i < nest->access_count; i++) {
    eddy_access access = nest->accesses[i];
    if (eddy_root_of(access.array) == array && (access.array != array || !access.in_step))
      return false;
  }
  return true;
}

static bool can_serve(const eddy_lowering *l, const eddy_node *node, const eddy_value *array) {
  const eddy_descriptor *dying = eddy_descriptor_of(l, array);
  return eddy_same_type(array->type, node->results[0]->type) && array->block == node->block &&
         dying->is_owner && dying->is_dense && eddy_root_of(array) == array &&
         eddy_plan_for(&l->plan, array)->last_use == 2 * l->block->position &&
         is_read_in_step(&l->pending, array);
}

static const eddy_descriptor *find_dying(const eddy_lowering *l, const eddy_node *node) {
  const eddy_nest *nest = &l->pending;
  for (int i = 0; i < nest->stmt_count; i++) /* a search may read its operand again */
    if (nest->stmts[i].kind == EDDY_NEST_ARGREDUCE) return NULL;
  for (int i = 0; i < nest->access_count; i++)
    if (can_serve(l, node, nest->accesses[i].array))
      return eddy_descriptor_of(l, nest->accesses[i].array);
  return NULL;
}

bool eddy_reuse_operand(eddy_lowering *l, const eddy_node *node, eddy_descriptor *array) {
  eddy_lir *lir = l->lir;
  eddy_dtype dtype = array->type.dtype;
  int64_t known = eddy_constant_count(node->results[0]);
  if (known >= 0 && known <= EDDY_MOST_ON_STACK / eddy_dtypes[dtype].size) return false;
  const eddy_descriptor *dying = find_dying(l, node);
  if (!dying) return false;
  EDDY_REMARK(node, REUSED, "the memory of an operand, unless something else still refers to it");
  eddy_make_dense(l, array);
  array->buffer =
      eddy_let(lir, EDDY_TYPED_CALL(lir, REUSE_BUFFER, dtype, dying->buffer, dying->value,
                                    eddy_count_of(l, array->sizes, array->type.rank)));
  eddy_ensure_now(l, node, array->buffer, EDDY_TOO_LARGE, NULL, NULL);
  array->value = eddy_let(lir, EDDY_TYPED_CALL(lir, DATA, dtype, array->buffer));
  array->is_owner = l->pending.reuses = true;
  return true;
}
