/* The operations that move complex values without computing, on their stored forms: an array's last
   axis is carried along, and a list of scalars is indexed in pairs. */
#include "legalize/phases.h"

#define OP(id, ...) EDDY_EMIT(b, id, EDDY_OPERANDS(__VA_ARGS__))
#define INT(value) eddy_build_int(b, value)

static eddy_value *again(eddy_builder *b, const eddy_node *node, eddy_value **in, int count) {
  eddy_spec spec = {node->op, in, count, node->attrs, .attr_count = node->attr_count};
  if (node->result_count) spec.type = eddy_stored_type(node->results[0]->type);
  return eddy_result(eddy_build(b, &spec));
}

static eddy_value *moved_axis(eddy_builder *b, eddy_value *x, int from, int to) {
  if (!x) return NULL;
  int64_t sources[EDDY_MAX_RANK];
  for (int axis = 0, next = 0; axis < x->type.rank; axis++) {
    next += next == from;
    sources[axis] = axis == to ? from : next++;
  }
  return EDDY_EMIT(b, TRANSPOSE, EDDY_OPERANDS(x), .attrs = sources, .attr_count = x->type.rank);
}

static eddy_value *with_last_axis(eddy_builder *b, eddy_value *x) {
  return x ? EDDY_EMIT(b, EXPAND, EDDY_OPERANDS(x), EDDY_ATTRS(x->type.rank)) : NULL;
}

static eddy_value *with_last_attr(eddy_builder *b, const eddy_node *node, eddy_value **in,
                                  int64_t last) {
  int64_t attrs[EDDY_MAX_RANK + 1];
  for (int i = 0; i < node->attr_count; i++) attrs[i] = node->attrs[i];
  attrs[node->attr_count] = last;
  return eddy_result(eddy_build(b, &(eddy_spec){node->op, in, node->operand_count, attrs,
                                                node->attr_count + 1, node->text, node->text_size,
                                                eddy_stored_type(node->results[0]->type)}));
}

/* `in` has room for one more. */
static eddy_value *move_arrays(eddy_builder *b, const eddy_node *node, eddy_value **in, int count) {
  int rank = count ? node->operands[0]->type.rank : 0;
  switch (node->op) {
  case EDDY_OP_DATA: return with_last_attr(b, node, in, 2);
  case EDDY_OP_TRANSPOSE: return with_last_attr(b, node, in, rank);
  case EDDY_OP_BROADCAST:
  case EDDY_OP_RESHAPE: in[count++] = INT(2); break;
  case EDDY_OP_DIAGONAL:
    return moved_axis(b, OP(DIAGONAL, moved_axis(b, in[0], rank, 0)), 0, rank - 1);
  case EDDY_OP_WINDOW: return moved_axis(b, again(b, node, in, count), rank, rank + 1);
  case EDDY_OP_ORDER_LIKE:
    for (int i = 0; i < count; i++) {
      if (eddy_is_complex(node->operands[i]->type) == eddy_is_complex(node->operands[0]->type))
        continue;
      in[i] = in[i]->type.rank == rank
                  ? with_last_axis(b, in[i])
                  : EDDY_EMIT(b, PICK, EDDY_OPERANDS(in[i], INT(0)), EDDY_ATTRS(rank));
    }
    break;
  default: break;
  }
  return again(b, node, in, count);
}

/* ---- Lists of scalars ---- */

static eddy_value *length_of(eddy_builder *b, eddy_value *list) {
  return OP(RIGHT_SHIFT, OP(LIST_LENGTH, list), INT(1));
}

/* Where the real part of an item is, or would be inserted. */
static eddy_value *place_of(eddy_builder *b, eddy_value *list, eddy_value *index, bool clamps) {
  eddy_value *length = length_of(b, list);
  eddy_value *at = OP(SELECT, OP(LESS, index, INT(0)), OP(ADD, index, length), index);
  if (clamps)
    at = OP(MINIMUM, OP(MAXIMUM, at, INT(0)), length);
  else
    eddy_build_check(b, OP(BITWISE_AND, OP(LESS_EQUAL, INT(0), at), OP(LESS, at, length)),
                     "IndexError:list index {} is out of range", index);
  return OP(ADD, at, at);
}

static eddy_parts move_pairs(eddy_builder *b, const eddy_node *node, eddy_value **in, int count) {
  eddy_value *list = in[0], *at = NULL;
  if (eddy_operand_letter(node->op, 1) == 'i')
    at = place_of(b, list, in[1], node->op == EDDY_OP_LIST_INSERT);
  eddy_parts result = {0};
  switch (node->op) {
  case EDDY_OP_LIST_LENGTH: result.re = length_of(b, list); break;
  case EDDY_OP_LIST_GET:
    result.re = OP(LIST_GET, list, at);
    result.im = OP(LIST_GET, list, OP(ADD, at, INT(1)));
    break;
  case EDDY_OP_LIST_POP:
    result.re = OP(LIST_POP, list, at);
    result.im = OP(LIST_POP, list, at);
    break;
  case EDDY_OP_LIST_SET:
    OP(LIST_SET, list, at, in[2]);
    OP(LIST_SET, list, OP(ADD, at, INT(1)), in[3]);
    break;
  case EDDY_OP_LIST_INSERT:
    OP(LIST_INSERT, list, at, in[3]);
    OP(LIST_INSERT, list, at, in[2]);
    break;
  case EDDY_OP_LIST_APPEND:
    OP(LIST_APPEND, list, in[1]);
    OP(LIST_APPEND, list, in[2]);
    break;
  case EDDY_OP_LIST_COPY:
  case EDDY_OP_LIST_DRAIN:
    result.re =
        EDDY_EMIT(b, RESHAPE, EDDY_OPERANDS(again(b, node, in, 1), INT(-1), INT(2)), EDDY_ATTRS(0));
    break;
  default: result.re = again(b, node, in, count);
  }
  return result;
}

eddy_parts eddy_move_parts(eddy_builder *b, const eddy_node *node, eddy_value **in, int count) {
  if (count && eddy_is_list(in[0]->type) && eddy_is_scalar(eddy_item_type(in[0]->type)))
    return move_pairs(b, node, in, count);
  return (eddy_parts){move_arrays(b, node, in, count), NULL};
}
