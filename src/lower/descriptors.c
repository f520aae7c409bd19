/* Descriptors of arrays and lists: their memory, their reference counts, and their slots. */
#include "lower/lowering.h"

eddy_descriptor eddy_new_descriptor(eddy_lowering *l, const eddy_value *value) {
  eddy_expr zero = eddy_int(l->lir, 0);
  int rank = value->type.rank;
  eddy_descriptor made = {.buffer = zero,
                          .read_only = zero,
                          .origin = zero,
                          .type = value->type,
                          .sizes = EDDY_NEW(l->lir->arena, eddy_expr, rank),
                          .strides = EDDY_NEW(l->lir->arena, eddy_expr, rank),
                          .is_dense = value->dense};
  for (int axis = 0; axis < rank; axis++)
    if (value->sizes[axis] >= 0) made.sizes[axis] = eddy_int(l->lir, value->sizes[axis]);
  return made;
}

static eddy_expr with_facts(eddy_lir *lir, eddy_expr size, eddy_size fact) {
  if (fact >= 0) return eddy_int(lir, fact);
  /* Its check has failed, but what follows must compile. */
  if (eddy_is_known(size) && size->value < 0) return eddy_int(lir, 0);
  return eddy_annotate(lir, size, fact, size->is_likely_one);
}

void eddy_define(eddy_lowering *l, const eddy_value *value, eddy_descriptor descriptor) {
  if (eddy_is_array(value->type)) {
    const eddy_expr *given = descriptor.sizes;
    descriptor.sizes = EDDY_NEW(l->lir->arena, eddy_expr, value->type.rank);
    for (int axis = 0; axis < value->type.rank; axis++)
      descriptor.sizes[axis] = with_facts(l->lir, given[axis], value->sizes[axis]);
  }
  descriptor.type = value->type;
  if (eddy_is_array(value->type) && descriptor.is_dense) eddy_make_dense(l, &descriptor);
  *eddy_descriptor_of(l, value) = descriptor;
  if (descriptor.is_owner) EDDY_PUSH(l->lir->arena, l->block->owners, l->block->owner_count, value);
}

void eddy_define_scalar(eddy_lowering *l, const eddy_value *value, eddy_expr scalar) {
  eddy_define(l, value, (eddy_descriptor){.value = scalar});
}

eddy_expr eddy_count_of(eddy_lowering *l, const eddy_expr *sizes, int rank) {
  eddy_expr count = eddy_int(l->lir, 1);
  for (int axis = 0; axis < rank; axis++)
    if (!eddy_is_exactly(sizes[axis], 1))
      count = eddy_is_exactly(count, 1) ? sizes[axis]
                                        : EDDY_CALL_OF(l->lir, CHECKED_PRODUCT, count, sizes[axis]);
  return count;
}

void eddy_make_dense(eddy_lowering *l, eddy_descriptor *array) {
  eddy_expr stride = eddy_int(l->lir, 1);
  array->strides = EDDY_NEW(l->lir->arena, eddy_expr, array->type.rank);
  for (int axis = array->type.rank - 1; axis >= 0; axis--) {
    array->strides[axis] = stride;
    stride = eddy_multiply(l->lir, stride, array->sizes[axis]);
  }
  array->is_dense = true;
}

eddy_descriptor eddy_on_stack(eddy_lowering *l, const eddy_value *like) {
  eddy_descriptor array = eddy_new_descriptor(l, like);
  array.value = eddy_stack_array(l->lir, like->type.dtype, eddy_constant_count(like));
  eddy_make_dense(l, &array);
  return array;
}

void eddy_allocate(eddy_lowering *l, const eddy_node *node, eddy_descriptor *array, bool escapes) {
  eddy_lir *lir = l->lir;
  eddy_dtype dtype = array->type.dtype;
  eddy_expr count = eddy_count_of(l, array->sizes, array->type.rank);
  bool is_small = eddy_is_known(count) && count->value > 0 && count->value <= EDDY_MOST_ON_STACK;
  int64_t bytes = is_small ? count->value * eddy_dtypes[dtype].size : INT32_MAX;
  eddy_make_dense(l, array);
  const eddy_aliases *aliases = &l->plan.aliases;
  bool needs_address = node->result_count && aliases->compared[eddy_group(aliases, *node->results)];
  if (eddy_is_exactly(count, 0) && !needs_address) { /* never read, so any address will do */
    array->value =
        eddy_let(lir, EDDY_TYPED_CALL(lir, ELEMENTS_AT, dtype, EDDY_CALL_OF(lir, RUN, NULL)));
  } else if (!escapes && bytes <= EDDY_MOST_ON_STACK &&
             l->stack_bytes + bytes <= EDDY_STACK_BUDGET) {
    l->stack_bytes += bytes;
    array->value = eddy_stack_array(lir, dtype, count->value);
  } else {
    if (eddy_inspection_of(node)) eddy_inspect_allocation(node, array);
    array->buffer = eddy_let(lir, EDDY_TYPED_CALL(lir, NEW_BUFFER, dtype, count));
    eddy_ensure_now(l, node, array->buffer, EDDY_TOO_LARGE, NULL, NULL);
    array->value = eddy_let(lir, EDDY_TYPED_CALL(lir, DATA, dtype, array->buffer));
    array->is_owner = true;
  }
}

/* A variable for a part of a descriptor: a let of what it is read from, or else a mutable one. */
static eddy_expr field(eddy_lir *lir, bool is_read, eddy_expr source) {
  return is_read ? eddy_let(lir, source) : eddy_mutable(lir, source->type, NULL);
}

static eddy_expr scalar_at(eddy_lir *lir, eddy_dtype dtype, eddy_expr address) {
  return eddy_load(lir, EDDY_TYPED_CALL(lir, ELEMENTS_AT, dtype, address), eddy_int(lir, 0),
                   EDDY_LOAD_VOLATILE);
}

static eddy_descriptor unpack(eddy_lowering *l, const eddy_value *value, eddy_expr address,
                              bool is_read) {
  eddy_lir *lir = l->lir;
  eddy_descriptor made = eddy_new_descriptor(l, value);
  made.is_owner = !eddy_is_scalar(value->type);
  if (!eddy_is_array(value->type)) {
    made.value = field(lir, is_read,
                       eddy_is_list(value->type) ? EDDY_CALL_OF(lir, LIST_AT, address)
                                                 : scalar_at(lir, value->type.dtype, address));
    return made;
  }
  eddy_expr array =
      address->type.kind == EDDY_LIR_ARRAY ? address : EDDY_CALL_OF(lir, ARRAY_AT, address);
  made.value = field(lir, is_read, EDDY_TYPED_CALL(lir, DATA, value->type.dtype, array));
  made.buffer = field(lir, is_read, EDDY_CALL_OF(lir, BUFFER_OF, array));
  made.read_only = field(lir, is_read, EDDY_CALL_OF(lir, IS_READ_ONLY, array));
  for (int axis = 0; axis < value->type.rank; axis++) {
    eddy_expr which = eddy_int(lir, axis);
    if (!made.sizes[axis])
      made.sizes[axis] = field(lir, is_read, EDDY_CALL_OF(lir, SIZE, array, which));
    if (value->dense) continue;
    eddy_expr stride = field(lir, is_read, EDDY_CALL_OF(lir, STRIDE, array, which));
    made.strides[axis] = eddy_annotate(lir, stride, 0, axis == value->type.rank - 1);
  }
  if (value->dense) eddy_make_dense(l, &made);
  return made;
}

eddy_descriptor eddy_declare_descriptor(eddy_lowering *l, const eddy_value *value) {
  return unpack(l, value, eddy_int(l->lir, 0), false);
}

eddy_descriptor eddy_read_slot(eddy_lowering *l, const eddy_value *value, eddy_expr address) {
  return unpack(l, value, address, true);
}

void eddy_write_slot(eddy_lowering *l, const eddy_descriptor *descriptor, eddy_expr address) {
  eddy_lir *lir = l->lir;
  eddy_type type = descriptor->type;
  if (eddy_is_list(type)) {
    EDDY_DO(lir, PUT_LIST, address, descriptor->value);
  } else if (eddy_is_scalar(type)) {
    eddy_assign(lir, scalar_at(lir, type.dtype, address), descriptor->value);
  } else {
    eddy_expr array = EDDY_CALL_OF(lir, ARRAY_AT, address);
    EDDY_DO(lir, DESCRIBE, array, descriptor->buffer, descriptor->value, eddy_int(lir, type.dtype),
            eddy_int(lir, type.rank), descriptor->read_only);
    for (int axis = 0; axis < type.rank; axis++)
      EDDY_DO(lir, SET_AXIS, array, eddy_int(lir, axis), descriptor->sizes[axis],
              descriptor->strides[axis]);
  }
}

void eddy_retain(eddy_lowering *l, const eddy_descriptor *descriptor) {
  if (eddy_is_list(descriptor->type))
    EDDY_DO(l->lir, RETAIN_LIST, descriptor->value);
  else if (eddy_is_array(descriptor->type) && !eddy_is_known(descriptor->buffer))
    EDDY_DO(l->lir, RETAIN_BUFFER, descriptor->buffer);
}

static void release(eddy_lowering *l, const eddy_descriptor *owner) {
  if (eddy_is_list(owner->type))
    EDDY_DO(l->lir, RELEASE_LIST, owner->value);
  else
    EDDY_DO(l->lir, RELEASE_BUFFER, owner->buffer);
}

void eddy_release_dead(eddy_lowering *l, int when) {
  eddy_block_state *block = l->block;
  int kept = 0;
  for (int i = 0; i < block->owner_count; i++) {
    const eddy_value *value = block->owners[i];
    const eddy_descriptor *owner = eddy_descriptor_of(l, value);
    if (!owner->is_owner) continue; /* its reference was handed on */
    if (eddy_plan_for(&l->plan, value)->last_use >= when)
      block->owners[kept++] = value;
    else
      release(l, owner);
  }
  block->owner_count = kept;
}

void eddy_release_abandoned(eddy_lowering *l) {
  for (const eddy_block_state *block = l->block; block && block->unwinds;
       block = block->unwinds_into)
    for (int i = 0; i < block->owner_count; i++)
      if (eddy_descriptor_of(l, block->owners[i])->is_owner)
        release(l, eddy_descriptor_of(l, block->owners[i]));
}
