/* Random operations, each run as soon as the verifier's rules accept it. Whatever they accept must
   be safe to run, must bear out the inferred facts, and must not depend on its operands' layout.
   An argument sets the number of programs. */
#include "ir/text.h"
#include "running.h"
#include "typing/builder.h"

enum { MOST_VALUES = 96, MOST_OPERANDS = 5, ATTEMPTS = 1500, MOST_ELEMENTS = 20000 };

typedef struct {
  eddy_builder builder;
  eddy_run run;
  eddy_value *values[MOST_VALUES + EDDY_MAX_RESULTS];
  eddy_slot slots[MOST_VALUES + EDDY_MAX_RESULTS];
  int count;
} program;

static int below(int limit) { return (int)(random_bits() % (uint64_t)limit); }

static void complain(const program *p, const char *what) {
  eddy_text text = {.arena = &p->builder.module->arena};
  eddy_status_destroy(eddy_print(p->builder.module, EDDY_TEXT_BARE, &text));
  EXPECT(false, "the last node %s:\n%s", what, text.data);
}

static void fill(eddy_dtype dtype, void *data, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    int value = dtype == EDDY_BOOL ? below(2) : below(4) - 1;
#define AS_CASE(id, suffix, type, ...)                                                             \
  if (dtype == EDDY_##id) ((type *)data)[i] = (type)value;
    EDDY_DTYPES(AS_CASE)
#undef AS_CASE
  }
}

static void add_constant(program *p, eddy_type type, eddy_slot value) {
  p->slots[p->count] = value;
  p->values[p->count++] = eddy_build_constant(&p->builder, type, &value);
}

/* Each of its sizes is known to inference, or not. */
static void add_parameter(program *p, eddy_dtype dtype) {
  static const int64_t choices[] = {0, 1, 1, 2, 2, 3, 3, 3, 3, 37};
  int rank = below(4);
  eddy_value *value = eddy_block_add_argument(p->builder.block, eddy_array_type(dtype, rank));
  int64_t sizes[3];
  for (int axis = 0; axis < rank; axis++) {
    sizes[axis] = choices[below(COUNT(choices))];
    if (below(2)) value->sizes[axis] = sizes[axis];
  }
  value->dense = true;
  eddy_array *array = &p->slots[p->count].array;
  EXPECT(!eddy_array_create(&p->run, NULL, dtype, rank, sizes, array), "no memory");
  fill(dtype, array->data, eddy_array_count(array));
  p->values[p->count++] = value;
}

static bool suits(eddy_type type, char letter) {
  if (letter == 'i') return eddy_is_scalar(type) && type.dtype == EDDY_I64;
  if (letter == 'l') return eddy_is_list(type);
  return letter == 's' ? eddy_is_scalar(type) : letter != 'a' || eddy_is_array(type);
}

static void check_facts(const program *p, int index) {
  const eddy_value *value = p->values[index];
  const eddy_array *array = &p->slots[index].array;
  if (!eddy_is_array(value->type)) return;
  if (array->dtype != value->type.dtype || array->rank != value->type.rank)
    complain(p, "has another type");
  if (value->dense && eddy_array_count(array) && !eddy_array_is_dense(array))
    complain(p, "is not dense");
  for (int axis = 0; axis < array->rank; axis++) {
    eddy_size size = value->sizes[axis];
    if (size >= 0 && size != array->dims[axis].size) complain(p, "has another size");
    for (int i = 0; i < index; i++)
      for (int k = 0; eddy_is_array(p->values[i]->type) && k < p->values[i]->type.rank; k++)
        if (p->values[i]->sizes[k] == size &&
            p->slots[i].array.dims[k].size != array->dims[axis].size)
          complain(p, "gives a symbol a second size");
  }
}

/* Floats may round differently in another order, so only their shapes are compared. */
static void check_against_dense(program *p, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *found) {
  eddy_slot copies[MOST_OPERANDS] = {0}, *dense[MOST_OPERANDS] = {0}, expected;
  for (int i = 0; i < site->in_count; i++) {
    dense[i] = eddy_is_array(site->in_types[i]) ? &copies[i] : in[i];
    if (dense[i] != in[i])
      EXPECT(!eddy_array_clone(&p->run, site, &in[i]->array, &copies[i].array), "no memory");
  }
  EXPECT(!site->kernel(&p->run, site, dense, (eddy_slot *[]){&expected}), "a copy fails");
  eddy_array spare[2];
  const eddy_array *arrays[] = {eddy_as_array(site->out_types[0], found, &spare[0]),
                                eddy_as_array(site->out_types[0], &expected, &spare[1])};
  if (eddy_array_count(arrays[0]) != eddy_array_count(arrays[1]))
    complain(p, "has a shape that depends on layout");
  eddy_walk walk;
  EDDY_EACH_ROW (&walk, arrays, 2, EDDY_C_ORDER) {
    for (int64_t i = 0; i < walk.length && !eddy_is_float(site->out_types[0]); i++)
      if (memcmp(walk.data[0] + i * walk.step[0], walk.data[1] + i * walk.step[1],
                 (size_t)eddy_item_bytes(arrays[0])) != 0)
        complain(p, "depends on layout");
  }
  eddy_slot_release(&p->run, site->out_types[0], &expected);
  for (int i = 0; i < site->in_count; i++)
    if (dense[i] != in[i]) eddy_buffer_release(&p->run, copies[i].array.buffer);
}

static bool is_large(const program *p, int index) {
  if (!eddy_is_array(p->values[index]->type)) return false;
  eddy_array shape = p->slots[index].array;
  for (int axis = 0; axis < shape.rank; axis++) shape.dims[axis].size += !shape.dims[axis].size;
  return eddy_array_count(&shape) > MOST_ELEMENTS;
}

static void run_node(program *p, eddy_node *node, eddy_slot *const *in) {
  eddy_site site = eddy_node_site(node, &p->builder.module->arena);
  eddy_slot *out[] = {&p->slots[p->count], &p->slots[p->count + 1], &p->slots[p->count + 2]};
  eddy_status status = site.kernel(&p->run, &site, in, out);
  if (status && status->code != EDDY_NO_MEMORY && !node->may_fail) complain(p, status->message);
  if (status) eddy_node_unlink(node);
  eddy_status_destroy(status);
  for (int i = 0; !status && i < node->result_count; i++) {
    p->values[p->count + i] = node->results[i];
    check_facts(p, p->count + i);
  }
  if (status || !node->result_count || is_large(p, p->count)) return;
  if (node->result_count == 1 && eddy_ops[node->op].flags & EDDY_FRESH &&
      !eddy_has_flag(node, EDDY_WRITES) && !eddy_is_list(site.out_types[0]))
    check_against_dense(p, &site, in, out[0]);
  p->count += node->result_count;
}

/* Mostly not elementwise, and never one that needs text or blocks. */
static eddy_op random_op(void) {
  for (bool may_be_scalar = !below(8);;) {
    eddy_op op = (eddy_op)below(EDDY_OP_COUNT);
    if (eddy_is_scalar_op(op)
            ? may_be_scalar
            : op != EDDY_OP_CONST && op != EDDY_OP_DATA && op != EDDY_OP_CHECK &&
                  eddy_ops[op].kernel &&
                  !eddy_op_has_flag(op, EDDY_OUTPUT | EDDY_BLOCKS | EDDY_TRANSFERS))
      return op;
  }
}

static void attempt(program *p) {
  eddy_op op = random_op();
  const eddy_op_info *info = &eddy_ops[op];
  eddy_value *operands[MOST_OPERANDS];
  eddy_slot *in[MOST_OPERANDS];
  int64_t attrs[3];
  eddy_spec spec = {op, operands, .attrs = attrs, .type = p->values[below(p->count)]->type};
  if (op == EDDY_OP_LIST_NEW) spec.type.depth++;
  int count = strchr(info->operands, '*') ? 1 + below(MOST_OPERANDS) : (int)strlen(info->operands);
  for (; spec.operand_count < count; spec.operand_count++) {
    int index = below(p->count);
    for (int i = 0;
         i < 20 && !suits(p->values[index]->type, eddy_operand_letter(op, spec.operand_count)); i++)
      index = below(p->count);
    operands[spec.operand_count] = p->values[index];
    in[spec.operand_count] = &p->slots[index];
  }
  spec.attr_count = info->attr_count < 0 ? below(4) : info->attr_count;
  for (int i = 0; i < spec.attr_count; i++) attrs[i] = below(4) - !below(4);
  if (spec.attr_count == 2 && below(2))
    attrs[0] = below(2) ? below(EDDY_SCALAR_OP_COUNT) : EDDY_OP_MAXIMUM;
  eddy_node *node = eddy_build(&p->builder, &spec);
  eddy_status_destroy(eddy_builder_take_status(&p->builder));
  if (node) run_node(p, node, in);
}

__attribute__((noinline)) static eddy_status try_program(program *p) {
  static const int64_t integers[] = {0, 1, 1, 2, 2, 3, 3, -1, -2, INT64_MAX, INT64_MIN, 1LL << 32};
  eddy_dtype dtypes[] = {EDDY_BOOL, EDDY_I64, EDDY_F64,
                         (eddy_dtype)below(EDDY_MACHINE_DTYPE_COUNT)};
  for (int i = 0; i < 12; i++) add_parameter(p, dtypes[i % 4]);
  for (int i = 0; i < COUNT(integers); i++)
    add_constant(p, eddy_number_type(EDDY_I64), (eddy_slot){.i64 = integers[i]});
  for (int i = 0; i < COUNT(dtypes); i++) {
    eddy_slot value = {.u64 = 0};
    fill(dtypes[i], &value, 1);
    add_constant(p, eddy_scalar_type(dtypes[i]), value);
  }
  for (int i = 0; i < ATTEMPTS && p->count < MOST_VALUES; i++) attempt(p);
  return EDDY_OK;
}

static eddy_status try_protected(program *p) {
  eddy_status status;
  EDDY_PROTECT(status, try_program(p));
  return status;
}

int main(int argc, char **argv) {
  for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 2000; left > 0; left--) {
    program p = {.builder = eddy_builder_for(eddy_module_create())};
    eddy_run_init(&p.run, &(eddy_host){.memory_limit = 1 << 26});
    EXPECT(!try_protected(&p), "no memory");
    eddy_run_deinit(&p.run);
    eddy_module_destroy(p.builder.module);
  }
  return 0;
}
