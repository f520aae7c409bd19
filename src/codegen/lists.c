/* The list operations that loops are full of. A packed list holds its arrays' elements themselves,
   so an append computes straight into it, and joining it takes its memory as it is. */
#include <inttypes.h>

#include "codegen/emit.h"

static const char *item_at(eddy_generator *g, const eddy_value *list, eddy_term index) {
  const eddy_value *packed = eddy_choice_for(&g->plan, list)->item;
  eddy_type type = eddy_item_type(list->type);
  int64_t bytes = eddy_dtypes[type.dtype].size;
  const char *name = eddy_c_of(g, list);
  if (eddy_choice_for(&g->plan, list)->is_packed)
    bytes *= eddy_constant_count(packed);
  else if (!eddy_is_scalar(type)) /* the size of a pointer is the target's business */
    return eddy_c_text(&g->w, "%s->items + %s * %s->item_bytes", name, index.text, name).text;
  return eddy_c_text(&g->w, "%s->items + %s * %" PRId64, name, index.text, bytes).text;
}

static eddy_term length_of(eddy_generator *g, const eddy_value *list) {
  return eddy_c_let(&g->w, 0, 'n', "int64_t", "%s->length", eddy_c_of(g, list));
}

static eddy_place packed_item(eddy_generator *g, const eddy_value *like, const char *address) {
  eddy_place item = eddy_new_place(g, like);
  item.value = eddy_c_let(&g->w, 0, 'p', eddy_c_pointer_to(&g->w, eddy_c_type(like->type)),
                          "(void *)(%s)", address);
  eddy_make_dense(g, &item);
  return item;
}

static void emit_put(eddy_generator *g, const eddy_node *node, bool is_packed) {
  const eddy_value *list = node->operands[0], *item = node->operands[node->operand_count - 1];
  eddy_access written = {list, false, true};
  /* Making room may move the items, which the nest must not be about to write. */
  for (int i = 0; i < g->nest.access_count; i++)
    if (g->nest.accesses[i].array == list) eddy_flush(g);
  eddy_term index = length_of(g, list);
  if (node->op == EDDY_OP_LIST_SET) {
    index = eddy_checked_index(g, node, index, "OUT_OF_LIST");
  } else {
    const char *name = eddy_c_of(g, list);
    eddy_c_line(&g->w, "EDDY_ENSURE(eddy_has_room(run, %s), %d, TOO_LARGE, 0, 0);", name,
                eddy_site_for(g, node, false));
    eddy_c_line(&g->w, "%s->length = %s + 1;", name, index.text);
  }
  if (is_packed) {
    eddy_copy_into(g, item, packed_item(g, item, item_at(g, list, index)), written);
    return;
  }
  eddy_emit_retain(g, eddy_place_of(g, item));
  eddy_write_slot(g, eddy_place_of(g, item), item_at(g, list, index));
}

static void emit_take(eddy_generator *g, const eddy_node *node, bool is_packed) {
  const eddy_value *list = node->operands[0], *result = node->results[0];
  eddy_term index = eddy_checked_index(g, node, length_of(g, list), "OUT_OF_LIST");
  const char *address = item_at(g, list, index);
  eddy_place item = is_packed ? eddy_new_place(g, result) : eddy_declare_place(g, result);
  if (is_packed) {
    eddy_allocate(g, node, &item, eddy_choice_for(&g->plan, result)->escapes);
    eddy_c_line(&g->w, "__builtin_memcpy(%s, %s, %" PRId64 " * sizeof(%s));", item.value.text,
                address, eddy_constant_count(result), eddy_c_type(result->type));
  } else {
    eddy_read_slot(g, &item, address);
    if (node->op == EDDY_OP_LIST_GET) eddy_emit_retain(g, &item);
    if (eddy_is_array(result->type) && result->dense) eddy_make_dense(g, &item);
  }
  if (node->op == EDDY_OP_LIST_POP)
    eddy_c_line(&g->w, "%s->length = %s;", eddy_c_of(g, list), index.text);
  eddy_define(g, result, item);
}

static void emit_packed_join(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  const eddy_value *list = node->operands[0], *result = node->results[0];
  const eddy_choice *choice = eddy_choice_for(&g->plan, list);
  const char *name = eddy_c_of(g, list), *type = eddy_c_type(result->type);
  bool stacks = node->attrs[1];
  eddy_term length = length_of(g, list);
  eddy_emit_failure(g, node, eddy_c_text(w, "!%s", length.text));
  eddy_place joined = eddy_new_place(g, result);
  for (int axis = 0; axis < choice->item->type.rank; axis++)
    joined.sizes[axis + stacks] = eddy_c_int(w, choice->item->sizes[axis]);
  joined.sizes[0] = stacks ? length : eddy_c_product(w, length, joined.sizes[0]);
  if (list->block == node->block && choice->last_use == 2 * g->frame->position) {
    joined.buffer = eddy_c_let(w, 0, 'b', "eddy_buffer *", "%s->storage", name);
    joined.value = eddy_c_let(w, 0, 'p', eddy_c_pointer_to(w, type), "(void *)%s->items", name);
    joined.is_owner = true;
    eddy_emit_retain(g, &joined);
    eddy_make_dense(g, &joined);
  } else {
    eddy_allocate(g, node, &joined, true);
    eddy_c_line(w, "__builtin_memcpy(%s, %s->items, %s * %s->item_bytes);", joined.value.text, name,
                length.text, name);
  }
  eddy_define(g, result, joined);
}

static void emit_packed_new(eddy_generator *g, const eddy_node *node) {
  const eddy_value *list = node->results[0], *item = eddy_choice_for(&g->plan, list)->item;
  eddy_emit_kernel(g, node);
  eddy_c_line(&g->w, "%s->item.kind = EDDY_SCALAR;", eddy_c_of(g, list));
  eddy_c_line(&g->w, "%s->item_bytes = %" PRId64 " * sizeof(%s);", eddy_c_of(g, list),
              eddy_constant_count(item), eddy_c_type(item->type));
}

bool eddy_emit_list(eddy_generator *g, const eddy_node *node) {
  const eddy_value *list = node->op == EDDY_OP_LIST_NEW ? node->results[0] : node->operands[0];
  bool is_packed = eddy_choice_for(&g->plan, list)->is_packed;
  bool is_scalar = eddy_is_scalar(eddy_item_type(list->type));
  if (node->op == EDDY_OP_LIST_LENGTH) {
    eddy_define(g, node->results[0], (eddy_place){.value = length_of(g, list)});
  } else if (node->op == EDDY_OP_LIST_APPEND ||
             (node->op == EDDY_OP_LIST_SET && (is_packed || is_scalar))) {
    emit_put(g, node, is_packed);
  } else if (node->op == EDDY_OP_LIST_GET ||
             (node->op == EDDY_OP_LIST_POP &&
              eddy_c_is(eddy_place_of(g, node->operands[1])->value, -1))) {
    emit_take(g, node, is_packed);
  } else if (is_packed) {
    (node->op == EDDY_OP_LIST_NEW ? emit_packed_new : emit_packed_join)(g, node);
  } else {
    return false;
  }
  return true;
}
