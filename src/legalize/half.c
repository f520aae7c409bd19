/* Soft promotion of float16. Values are stored as their bits. Each operation decodes its operands,
   computes in float32, and rounds its result, as NumPy does. */
#include "legalize/phases.h"

#define OP(id, ...) EDDY_APPLY(b, id, EDDY_OPERANDS(__VA_ARGS__))

static bool is_half(const eddy_value *value) { return value->type.dtype == EDDY_F16; }

static eddy_value *cast(eddy_builder *b, eddy_value *x, eddy_dtype dtype) {
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(x), .type = eddy_scalar_type(dtype));
}

/* Elementwise ops take no 0-d array. */
static eddy_value *each(eddy_builder *b, eddy_value *x,
                        eddy_value *(*convert)(eddy_builder *, eddy_value *)) {
  if (!x || !eddy_is_array(x->type) || x->type.rank) return x ? convert(b, x) : NULL;
  return EDDY_EMIT(b, FULL, EDDY_OPERANDS(convert(b, EDDY_EMIT(b, ITEM, EDDY_OPERANDS(x)))));
}

/* Until every value is given its stored type at the end, a cast between uint16 and float16 in these
   two stands for the same bits. */
static eddy_value *decode(eddy_builder *b, eddy_value *x) {
  return EDDY_EMIT(b, HALF_VALUE, EDDY_OPERANDS(cast(b, x, EDDY_F32)));
}

static eddy_value *encode(eddy_builder *b, eddy_value *x) {
  /* Rounding to float32 first could make a tie of what is none. */
  if (!eddy_is_float(x->type)) x = cast(b, x, EDDY_F32);
  return cast(b, EDDY_EMIT(b, HALF_BITS, EDDY_OPERANDS(x)), EDDY_F16);
}

/* A step of the bits, which order the numbers of one sign. */
static eddy_value *next_after(eddy_builder *b, eddy_value *bits, eddy_value *x, eddy_value *y) {
  eddy_value *one = eddy_build_float(b, 1), *zero = eddy_build_float(b, 0);
  eddy_value *grows = OP(EQUAL, OP(LESS, x, y), OP(GREATER, x, zero));
  bits = cast(b, bits, EDDY_F32);
  eddy_value *next = OP(HALF_VALUE, OP(SELECT, grows, OP(ADD, bits, one), OP(SUBTRACT, bits, one)));
  next = OP(SELECT, OP(EQUAL, x, zero), OP(COPYSIGN, eddy_build_float(b, 0x1p-24), y), next);
  next = OP(SELECT, OP(EQUAL, x, y), x, next);
  return OP(SELECT, OP(BITWISE_OR, OP(ISNAN, x), OP(ISNAN, y)), OP(ADD, x, y), next);
}

static bool computes(const eddy_node *node) {
  if (eddy_has_flag(node, EDDY_COMBINES)) return eddy_combiner_of(node) >= 0;
  return eddy_is_scalar_op(node->op) || node->op == EDDY_OP_CAST || node->op == EDDY_OP_MATMUL ||
         node->op == EDDY_OP_SORT || node->op == EDDY_OP_ARGSORT ||
         node->op == EDDY_OP_SEARCHSORTED;
}

static eddy_value *promote(eddy_builder *b, const eddy_node *node) {
  eddy_value **in = EDDY_NEW(&b->module->scratch, eddy_value *, node->operand_count);
  for (int i = 0; i < node->operand_count; i++)
    in[i] = is_half(node->operands[i]) ? each(b, node->operands[i], decode) : node->operands[i];
  if (!node->result_count) { /* a scatter */
    eddy_build_with(b, node, in);
    return EDDY_EMIT(b, STORE, EDDY_OPERANDS(node->operands[0], each(b, in[0], encode)));
  }
  bool rounds = is_half(node->results[0]);
  eddy_value *made = node->op == EDDY_OP_CAST && rounds ? in[0]
                     : node->op == EDDY_OP_NEXTAFTER
                         ? next_after(b, node->operands[0], in[0], in[1])
                         : eddy_build_with(b, node, in);
  return rounds ? each(b, made, encode) : made;
}

static void promote_nodes(eddy_builder *b, eddy_node *first, const eddy_node *end) {
  EDDY_EACH_NODE_UNTIL (node, first, end) {
    for (int i = 0; i < node->block_count; i++) promote_nodes(b, node->blocks[i]->first, NULL);
    eddy_declare_types(node, false);
    if (b->status || !computes(node) ||
        !(is_half(node->operands[0]) || (node->result_count && is_half(node->results[0]))))
      continue;
    const eddy_node *previous = node->previous;
    eddy_stand_before(b, node);
    eddy_value *made = node->op == EDDY_OP_SCAN ? eddy_fold_in_loop(b, node) : promote(b, node);
    if (node->op == EDDY_OP_SCAN)
      promote_nodes(b, previous ? previous->next : node->block->first, node);
    if (made) eddy_replace(node->results[0], made);
    eddy_node_unlink(node);
  }
}

static void retype(eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++) values[i]->type = eddy_stored_type(values[i]->type);
}

static void retype_block(const eddy_block *block) {
  retype(block->arguments, block->argument_count);
  EDDY_EACH_NODE (node, block) {
    retype(node->results, node->result_count);
    for (int i = 0; i < node->block_count; i++) retype_block(node->blocks[i]);
  }
}

void eddy_store_halves_as_bits(eddy_builder *b) {
  promote_nodes(b, b->module->body->first, NULL);
  if (b->status) return;
  eddy_resolve_block(b->module->body);
  retype_block(b->module->body);
}
