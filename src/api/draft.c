/* The public builder, over the IR's own. A term is an eddy_value. C callers know only scalars and
   arrays of rank 1 and up, so numbers and 0-d arrays become scalars wherever they are stored. */
#include <string.h>

#include "api/program.h"
#include "base/alloc.h"
#include "call/fault.h"
#include "formats/assemble.h"
#include "runtime/array.h"
#include "typing/infer.h"

struct eddy_draft {
  eddy_builder builder;
};

static eddy_value *value_of(eddy_term *term) { return (eddy_value *)term; }

static void *refuse(eddy_builder *b, const char *format, const char *word) {
  char *message = eddy_arena_printf(&b->module->arena, format, word ? word : "(null)");
  return eddy_builder_fail(b, eddy_fail(EDDY_VALUE_ERROR, b->loc, "%s", message));
}

/* All that a public function passes on; each action reads the members that it needs. */
typedef struct {
  const char *name;
  eddy_term *const *terms;
  int count;
  const int64_t *attrs;
  int attr_count;
  eddy_element_type dtype;
  int rank, depth, index;
  const eddy_tensor *tensor;
  eddy_term *term;
  eddy_slot number;
} request;

typedef eddy_value *action(eddy_builder *b, const request *r);

static eddy_status run_action(eddy_builder *b, action *carry_out, const request *r,
                              eddy_value **out_value) {
  eddy_status status;
  EDDY_PROTECT(status, (*out_value = carry_out(b, r), EDDY_OK));
  return status;
}

/* The one way in: it skips a failed draft, and protects the rest. */
static eddy_term *perform(eddy_draft *draft, action *carry_out, const request *r) {
  if (!draft || draft->builder.status) return NULL;
  eddy_value *value = NULL;
  eddy_status status = run_action(&draft->builder, carry_out, r, &value);
  if (status) eddy_builder_fail(&draft->builder, status);
  return draft->builder.status ? NULL : (eddy_term *)value;
}

#define PERFORM(draft, carry_out, ...) perform(draft, carry_out, &(request){__VA_ARGS__})

static eddy_value *usable(eddy_builder *b, eddy_term *term) {
  eddy_value *value = value_of(term);
  return eddy_builder_can_use(b, &value, 1) ? value : NULL;
}

/* Room for one more is left in front. */
static eddy_value **operands_of(eddy_builder *b, const request *r) {
  if (r->count < 0 || r->attr_count < 0 || (r->count && !r->terms) || (r->attr_count && !r->attrs))
    return refuse(b, "%s", "a count does not fit its array");
  eddy_value **values = EDDY_NEW(&b->module->arena, eddy_value *, (size_t)r->count + 1) + 1;
  for (int i = 0; i < r->count; i++) values[i] = usable(b, r->terms[i]);
  return b->status ? NULL : values;
}

/* A number takes the dtype `like`, if NumPy would give it that one. */
static eddy_value *settled(eddy_builder *b, eddy_value *value, const eddy_type *like) {
  if (!value || eddy_is_list(value->type) || value->type.rank) return value;
  if (eddy_is_array(value->type)) return EDDY_EMIT(b, ITEM, EDDY_OPERANDS(value));
  if (value->type.kind != EDDY_NUMBER) return value;
  return eddy_as_dtype(
      b, value, like ? eddy_promote((eddy_type[]){*like, value->type}, 2) : value->type.dtype);
}

static bool type_of(eddy_builder *b, eddy_element_type dtype, int rank, int depth,
                    eddy_type *out_type) {
  if ((unsigned)dtype >= EDDY_DTYPE_COUNT || (unsigned)rank > EDDY_MAX_RANK ||
      (unsigned)depth > EDDY_MAX_LIST_DEPTH) {
    refuse(b, "%s", "a dtype, a rank or a depth is out of range");
    return false;
  }
  *out_type = (eddy_type){rank ? EDDY_ARRAY : EDDY_SCALAR, dtype, rank, depth};
  return true;
}

/* ---- Values ---- */

static eddy_value *locate(eddy_builder *b, const request *r) {
  b->loc = r->name ? eddy_module_loc(b->module, r->name, r->index) : EDDY_NOWHERE;
  return NULL;
}

void eddy_draft_locate(eddy_draft *draft, const char *file, int line) {
  PERFORM(draft, locate, .name = file, .index = line);
}

static eddy_value *parameter(eddy_builder *b, const request *r) {
  eddy_type type;
  if (!type_of(b, r->dtype, r->rank, r->depth, &type)) return NULL;
  eddy_value *value = eddy_block_add_argument(b->module->body, type);
  if (r->name) value->name = eddy_arena_copy(&b->module->arena, r->name, strlen(r->name));
  return value;
}

eddy_term *eddy_draft_parameter(eddy_draft *draft, const char *name, eddy_element_type dtype,
                                int rank, int depth) {
  return PERFORM(draft, parameter, .name = name, .dtype = dtype, .rank = rank, .depth = depth);
}

static eddy_value *number(eddy_builder *b, const request *r) {
  return eddy_build_constant(b, eddy_number_type((eddy_dtype)r->dtype), &r->number);
}

eddy_term *eddy_draft_bool(eddy_draft *draft, int value) {
  return PERFORM(draft, number, .dtype = EDDY_DTYPE_BOOL, .number.b8 = value != 0);
}

eddy_term *eddy_draft_int(eddy_draft *draft, int64_t value) {
  return PERFORM(draft, number, .dtype = EDDY_DTYPE_INT64, .number.i64 = value);
}

eddy_term *eddy_draft_float(eddy_draft *draft, double value) {
  return PERFORM(draft, number, .dtype = EDDY_DTYPE_FLOAT64, .number.f64 = value);
}

static eddy_value *constant(eddy_builder *b, const request *r) {
  const eddy_tensor *tensor = r->tensor;
  if (!tensor || tensor->items) return refuse(b, "a constant %s", "must be a scalar or an array");
  eddy_type type;
  if (!type_of(b, tensor->dtype, tensor->rank, 0, &type)) return NULL;
  eddy_array view, dense;
  const char *problem = eddy_tensor_view(tensor, &view);
  if (problem) return refuse(b, "a constant %s", problem);
  dense = view;
  eddy_array_pack(&dense);
  size_t size = eddy_dense_bytes(&dense);
  dense.data = eddy_arena_alloc(&b->module->scratch, size + sizeof(eddy_slot), 1);
  eddy_array_copy(&dense, &view);
  if (!type.rank) return eddy_build_constant(b, type, dense.data);
  return EDDY_EMIT(b, DATA, .attrs = tensor->shape, .attr_count = type.rank, .text = dense.data,
                   .text_size = size, .type = type);
}

eddy_term *eddy_draft_constant(eddy_draft *draft, const eddy_tensor *tensor) {
  return PERFORM(draft, constant, .tensor = tensor);
}

static eddy_value *list(eddy_builder *b, const request *r) {
  eddy_type type;
  return type_of(b, r->dtype, r->rank, r->depth, &type) ? EDDY_EMIT(b, LIST_NEW, .type = type)
                                                        : NULL;
}

eddy_term *eddy_draft_list(eddy_draft *draft, eddy_element_type dtype, int rank, int depth) {
  return PERFORM(draft, list, .dtype = dtype, .rank = rank, .depth = depth);
}

/* ---- Operations ---- */

static eddy_op op_named(const char *name) {
  return name ? eddy_op_named(name, strlen(name)) : EDDY_OP_COUNT;
}

static eddy_value *apply(eddy_builder *b, const request *r) {
  eddy_op op = op_named(r->name);
  if (op == EDDY_OP_COUNT) return refuse(b, "there is no operation \"%s\"", r->name);
  if (eddy_ops[op].flags & (EDDY_TYPED | EDDY_BLOCKS | EDDY_OUTPUT | EDDY_TRANSFERS) ||
      op == EDDY_OP_CHECK)
    return refuse(b, "\"%s\" cannot be built by name; see the other eddy_draft functions", r->name);
  eddy_value **in = operands_of(b, r);
  if (!in) return NULL;
  if (eddy_ops[op].flags & EDDY_HOLDS && r->count > 1 && eddy_is_list(in[0]->type)) {
    eddy_type item = eddy_item_type(in[0]->type);
    in[r->count - 1] = settled(b, in[r->count - 1], &item);
  }
  return eddy_apply_one(b, &(eddy_spec){.op = op,
                                        .operands = in,
                                        .operand_count = r->count,
                                        .attrs = r->attrs,
                                        .attr_count = r->attr_count});
}

eddy_term *eddy_draft_apply(eddy_draft *draft, const char *op, eddy_term *const *operands,
                            int operand_count, const int64_t *attributes, int attribute_count) {
  return PERFORM(draft, apply, .name = op, .terms = operands, .count = operand_count,
                 .attrs = attributes, .attr_count = attribute_count);
}

eddy_term *eddy_draft_unary(eddy_draft *draft, const char *op, eddy_term *x) {
  return eddy_draft_apply(draft, op, &x, 1, NULL, 0);
}

eddy_term *eddy_draft_binary(eddy_draft *draft, const char *op, eddy_term *x, eddy_term *y) {
  return eddy_draft_apply(draft, op, (eddy_term *[]){x, y}, 2, NULL, 0);
}

static eddy_value *result(eddy_builder *b, const request *r) {
  const eddy_value *first = usable(b, r->term);
  if (first && first->node && r->index >= 0 && r->index < first->node->result_count)
    return first->node->results[r->index];
  return refuse(b, "%s", "the operation has no such result");
}

eddy_term *eddy_draft_result(eddy_draft *draft, eddy_term *first, int index) {
  return PERFORM(draft, result, .term = first, .index = index);
}

static eddy_value *check_elementwise(eddy_builder *b, const request *r) {
  if (eddy_is_scalar_op(op_named(r->name))) return NULL;
  return refuse(b, "there is no elementwise operation \"%s\"", r->name);
}

int64_t eddy_draft_op(eddy_draft *draft, const char *op) {
  PERFORM(draft, check_elementwise, .name = op);
  return op_named(op);
}

static eddy_value *reduce(eddy_builder *b, const request *r) {
  check_elementwise(b, r);
  eddy_value *x = usable(b, r->term);
  if (!x) return NULL;
  eddy_op op = op_named(r->name);
  int every_axis = (1 << x->type.rank) - 1;
  x = eddy_as_dtype(b, x, eddy_accumulator_dtype(op, x->type.dtype));
  return EDDY_APPLY(b, REDUCE, EDDY_OPERANDS(x), EDDY_ATTRS(op, every_axis));
}

eddy_term *eddy_draft_reduce(eddy_draft *draft, const char *op, eddy_term *x) {
  return PERFORM(draft, reduce, .name = op, .term = x);
}

static eddy_value *cast(eddy_builder *b, const request *r) {
  eddy_type type;
  eddy_value *x = usable(b, r->term);
  return x && type_of(b, r->dtype, 0, 0, &type) ? eddy_as_dtype(b, x, type.dtype) : NULL;
}

eddy_term *eddy_draft_cast(eddy_draft *draft, eddy_term *x, eddy_element_type dtype) {
  return PERFORM(draft, cast, .term = x, .dtype = dtype);
}

/* A check if `index` is set, and else a print. */
static eddy_value *message(eddy_builder *b, const request *r) {
  eddy_value **values = operands_of(b, r);
  if (!values || !r->name) return refuse(b, "%s", "a format is missing");
  if (r->index) values[-1] = usable(b, r->term);
  const char *text =
      eddy_arena_printf(&b->module->arena, r->index ? "ValueError:%s" : "%s\n", r->name);
  return eddy_apply_one(b, &(eddy_spec){.op = r->index ? EDDY_OP_CHECK : EDDY_OP_PRINT,
                                        .operands = values - r->index,
                                        .operand_count = r->count + r->index,
                                        .text = text,
                                        .text_size = strlen(text)});
}

void eddy_draft_print(eddy_draft *draft, const char *format, eddy_term *const *values, int count) {
  PERFORM(draft, message, .name = format, .terms = values, .count = count);
}

void eddy_draft_require(eddy_draft *draft, eddy_term *condition, const char *format,
                        eddy_term *const *values, int count) {
  PERFORM(draft, message, .name = format, .terms = values, .count = count, .term = condition,
          .index = 1);
}

/* ---- Variables and blocks ---- */

static eddy_variable *variable_named(eddy_builder *b, const char *name) {
  eddy_variable *variable = name ? eddy_lookup(b, name) : NULL;
  return variable ? variable : refuse(b, "no variable \"%s\" is declared here", name);
}

static eddy_value *declare(eddy_builder *b, const request *r) {
  if (!r->name) return refuse(b, "%s", "a variable needs a name");
  eddy_declare(b, r->name, settled(b, usable(b, r->term), NULL));
  return NULL;
}

void eddy_draft_declare(eddy_draft *draft, const char *name, eddy_term *value) {
  PERFORM(draft, declare, .name = name, .term = value);
}

static eddy_value *get(eddy_builder *b, const request *r) {
  return eddy_read(b, variable_named(b, r->name));
}

eddy_term *eddy_draft_get(eddy_draft *draft, const char *name) {
  return PERFORM(draft, get, .name = name);
}

static eddy_value *set(eddy_builder *b, const request *r) {
  eddy_variable *variable = variable_named(b, r->name);
  const eddy_value *old = eddy_read(b, variable);
  if (old) eddy_write(b, variable, settled(b, usable(b, r->term), &old->type));
  return NULL;
}

void eddy_draft_set(eddy_draft *draft, const char *name, eddy_term *value) {
  PERFORM(draft, set, .name = name, .term = value);
}

enum { WHILE, CASE, DEFAULT, END };

static eddy_value *bracket(eddy_builder *b, const request *r) {
  switch (r->index) {
  case WHILE: eddy_begin_while(b, variable_named(b, r->name)); break;
  case CASE: eddy_begin_case(b, value_of(r->term)); break;
  case DEFAULT: eddy_begin_default(b); break;
  default: eddy_end(b);
  }
  return NULL;
}

void eddy_draft_while(eddy_draft *draft, const char *condition) {
  PERFORM(draft, bracket, .index = WHILE, .name = condition);
}

void eddy_draft_case(eddy_draft *draft, eddy_term *condition) {
  PERFORM(draft, bracket, .index = CASE, .term = condition);
}

void eddy_draft_default(eddy_draft *draft) { PERFORM(draft, bracket, .index = DEFAULT); }

void eddy_draft_end(eddy_draft *draft) { PERFORM(draft, bracket, .index = END); }

/* ---- Beginning and end ---- */

eddy_draft *eddy_draft_create(void) {
  eddy_module *module = eddy_module_create();
  eddy_draft *draft = module ? eddy_malloc(sizeof *draft) : NULL;
  if (draft)
    draft->builder = eddy_builder_for(module);
  else if (module)
    eddy_module_destroy(module);
  return draft;
}

void eddy_draft_destroy(eddy_draft *draft) {
  if (!draft) return;
  eddy_status_destroy(draft->builder.status);
  eddy_module_destroy(draft->builder.module);
  eddy_free(draft);
}

static eddy_value *finish(eddy_builder *b, const request *r) {
  if (b->block != b->module->body) return refuse(b, "%s", "a loop or a switch was not ended");
  eddy_value **results = operands_of(b, r);
  for (int i = 0; i < r->count && !b->status; i++)
    eddy_block_add_yield(b->block, settled(b, results[i], NULL));
  if (!b->status) b->status = eddy_verify(b->module);
  return NULL;
}

eddy_fault *eddy_draft_finish(eddy_draft *draft, eddy_term *const *results, int count,
                              eddy_program **out_program) {
  *out_program = NULL;
  if (!draft) return eddy_fault_take(eddy_no_memory());
  PERFORM(draft, finish, .terms = results, .count = count);
  eddy_builder builder = draft->builder;
  eddy_free(draft);
  if (!builder.status) return eddy_fault_take(eddy_program_take(builder.module, NULL, out_program));
  eddy_module_destroy(builder.module);
  return eddy_fault_take(builder.status);
}
