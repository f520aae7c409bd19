/* Shape inference for a whole module, as an optimistic fixed point. It starts from the assumption
   that every carried value keeps its first shape and that a list's arrays are all alike, and drops
   each assumption that proves false, until none does. A dropped one is never taken up again, so
   nested loops cost no more than one. A function's arguments and results are assumed to have the
   same constant sizes at every call. */
#include "analysis/effects.h"
#include "analysis/flow.h"
#include "base/sets.h"
#include "typing/rules.h"

enum { MOST_GUESSED = 12, DENSITY = EDDY_MAX_RANK, EVERYTHING = (2 << DENSITY) - 1 };

/* What is assumed of an argument or a result of a function. */
typedef struct {
  eddy_size *sizes; /* NULL until one has been seen */
  unsigned varies;
} port;

typedef struct {
  port *arguments, *results;
  bool is_reached;
} signature;

typedef struct {
  signature **signatures; /* by a function's handle */
  bool is_guessing;       /* the first sweep of a module with functions, which is then forgotten */
  bool has_functions;
  int *families;      /* lists that may be one, or hold one another */
  eddy_size **models; /* by family: the sizes of the first array put in */
  unsigned *varies;   /* by carried value or family: a bit for each axis, and DENSITY */
  bool changed;
} inference;

static void unite_lists(void *context, const eddy_node *node, eddy_value *from, eddy_value *to) {
  (void)node;
  if (eddy_is_list(from->type) && eddy_is_list(to->type))
    eddy_sets_unite(context, from->id, to->id);
}

static void compare(inference *s, int id, const eddy_size *assumed, const eddy_value *found) {
  unsigned varies = s->varies[id] | (unsigned)!found->dense << DENSITY;
  for (int axis = 0; axis < eddy_size_count(found->type); axis++)
    varies |= (unsigned)(assumed[axis] != found->sizes[axis]) << axis;
  s->changed |= varies != s->varies[id];
  s->varies[id] = varies;
}

static void assume(eddy_value *value, const eddy_size *assumed, unsigned varies) {
  value->dense = !(varies >> DENSITY & 1);
  for (int axis = 0; axis < eddy_size_count(value->type); axis++)
    value->sizes[axis] = varies >> axis & 1 ? eddy_own_size(value, axis) : assumed[axis];
}

static void record_item(inference *s, const eddy_value *list, const eddy_value *item) {
  int family = eddy_sets_find(s->families, list->id);
  if (!s->models[family])
    s->models[family] = eddy_arena_copy(&list->block->module->scratch, item->sizes,
                                        item->type.rank * sizeof(eddy_size));
  compare(s, family, s->models[family], item);
}

/* A list is described just before each use. One that is read before anything is put in has given
   its reader no facts, so it promises none later either. */
static void describe_list(inference *s, eddy_value *list) {
  int family = eddy_sets_find(s->families, list->id);
  if (!s->models[family]) s->varies[family] = EVERYTHING;
  assume(list, s->models[family] ? s->models[family] : list->sizes, s->varies[family]);
  eddy_copy_constant_sizes(list, list->sizes);
}

static eddy_status infer_block(inference *s, eddy_block *block);

static eddy_status infer_loop_body(inference *s, const eddy_node *loop) {
  eddy_value *const *carried = eddy_loop_carried(loop);
  for (int i = 0; i < loop->result_count; i++) {
    const eddy_value *first = eddy_loop_firsts(loop)[i];
    if (eddy_is_list(carried[i]->type)) continue;
    if (!first->dense) s->varies[carried[i]->id] |= 1 << DENSITY;
    assume(carried[i], first->sizes, s->varies[carried[i]->id]);
  }
  EDDY_TRY(infer_block(s, eddy_loop_body(loop)));
  for (int i = 0; i < loop->result_count; i++)
    if (!eddy_is_list(carried[i]->type))
      compare(s, carried[i]->id, carried[i]->sizes, eddy_loop_nexts(loop)[i]);
  return EDDY_OK;
}

static void observe(inference *s, port *p, const eddy_value *value) {
  if (eddy_is_list(value->type)) return;
  int count = eddy_size_count(value->type);
  bool is_first = !p->sizes;
  if (is_first)
    p->sizes =
        eddy_arena_copy(&value->block->module->scratch, value->sizes, count * sizeof(eddy_size));
  unsigned varies = p->varies | (unsigned)!value->dense << DENSITY;
  for (int axis = 0; axis < count; axis++)
    varies |= (unsigned)(value->sizes[axis] < 0 || value->sizes[axis] != p->sizes[axis]) << axis;
  s->changed |= is_first || varies != p->varies;
  p->varies = varies;
}

static void assume_port(eddy_value *value, const port *p) {
  if (p->sizes && !eddy_is_list(value->type)) assume(value, p->sizes, p->varies);
}

/* A size that a recursive result has in its base case; negative if none is found. */
static eddy_size guess_size(const eddy_value *value, int axis, int depth) {
  const eddy_node *node = value->node;
  eddy_size size = value->sizes[axis];
  for (int i = 0; size < 0 && depth && eddy_is_op(value, EDDY_OP_SWITCH) && i < node->result_count;
       i++)
    for (int k = 0; node->results[i] == value && size < 0 && k < 2; k++)
      if (!eddy_block_always_fails(node->blocks[k]))
        size = guess_size(node->blocks[k]->yields[i], axis, depth - 1);
  return size;
}

static void guess(port *p, const eddy_value *value) {
  if (eddy_is_list(value->type)) return;
  p->sizes = EDDY_NEW(&value->block->module->scratch, eddy_size, eddy_size_count(value->type) + 1);
  for (int axis = 0; axis < eddy_size_count(value->type); axis++) {
    p->sizes[axis] = guess_size(value, axis, MOST_GUESSED);
    p->varies |= (unsigned)(p->sizes[axis] < 0) << axis;
  }
}

static signature *signature_of(inference *s, const eddy_node *function) {
  signature **found = &s->signatures[function->results[0]->id];
  const eddy_block *body = eddy_function_body(function);
  if (!*found) {
    *found = EDDY_NEW(&body->module->scratch, signature, 1);
    (*found)->results = EDDY_NEW(&body->module->scratch, port, body->yield_count);
  }
  if (!(*found)->is_reached)
    (*found)->arguments = EDDY_NEW(&body->module->scratch, port, body->argument_count);
  return *found;
}

static eddy_status infer_function(inference *s, const eddy_node *function) {
  const signature *assumed = signature_of(s, function);
  eddy_block *body = eddy_function_body(function);
  if (!assumed->is_reached) return EDDY_OK; /* its first call will come back to it */
  for (int i = 1; i < body->argument_count; i++)
    assume_port(body->arguments[i], &assumed->arguments[i]);
  EDDY_TRY(infer_block(s, body));
  for (int i = 0; i < body->yield_count; i++) {
    if (s->is_guessing)
      guess(&assumed->results[i], body->yields[i]);
    else
      observe(s, &assumed->results[i], body->yields[i]);
  }
  return EDDY_OK;
}

static eddy_status infer_call(inference *s, eddy_node *call) {
  EDDY_TRY(eddy_infer_node(call));
  const eddy_node *callee = eddy_callee_of(call);
  if (!callee) return EDDY_OK;
  signature *assumed = signature_of(s, callee);
  for (int i = 1; i < call->operand_count; i++)
    observe(s, &assumed->arguments[i], call->operands[i]);
  for (int i = 1; eddy_is_shared(call) && i <= 2; i++) /* each end takes any value between them */
    observe(s, &assumed->arguments[i], call->operands[3 - i]);
  s->has_functions = true;
  if (!assumed->is_reached) {
    assumed->is_reached = true;
    EDDY_TRY(infer_function(s, callee));
  }
  for (int i = 0; i < call->result_count; i++) {
    eddy_set_type(call->block->module, call->results[i], call->results[i]->type);
    assume_port(call->results[i], &assumed->results[i]);
  }
  return EDDY_OK;
}

static eddy_status infer_block(inference *s, eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_CALL) {
      EDDY_TRY(infer_call(s, node));
      continue;
    }
    if (node->op == EDDY_OP_WHILE)
      EDDY_TRY(infer_loop_body(s, node));
    else if (node->op == EDDY_OP_FUNCTION)
      EDDY_TRY(infer_function(s, node));
    else
      for (int i = 0; i < node->block_count; i++) EDDY_TRY(infer_block(s, node->blocks[i]));
    if (eddy_has_flag(node, EDDY_TAKES) || node->op == EDDY_OP_LIST_JOIN)
      describe_list(s, node->operands[0]);
    EDDY_TRY(eddy_infer_node(node));
    if (!eddy_has_flag(node, EDDY_HOLDS)) continue;
    const eddy_value *item = eddy_held_item(node);
    if (eddy_is_array(item->type)) record_item(s, node->operands[0], item);
  }
  return EDDY_OK;
}

/* A parameter's size is a constant, its own symbol, or one that an earlier array has as its own. */
static void keep_given_sizes(const eddy_block *body, int index) {
  eddy_value *parameter = body->arguments[index];
  for (int axis = 0; axis < eddy_size_count(parameter->type); axis++) {
    eddy_size size = parameter->sizes[axis], own = eddy_own_size(parameter, axis);
    bool known = size >= 0 || size == own;
    for (int i = 0; i <= index && !known && eddy_is_array(parameter->type); i++) {
      const eddy_value *other = body->arguments[i];
      for (int k = 0; eddy_is_array(other->type) && k < other->type.rank; k++)
        known |= size == eddy_own_size(other, k) && size == other->sizes[k];
    }
    if (!known) parameter->sizes[axis] = own;
  }
}

static void start(inference *s, const eddy_module *module, eddy_arena *scratch) {
  s->models = EDDY_NEW(scratch, eddy_size *, module->value_count);
  s->varies = EDDY_NEW(scratch, unsigned, module->value_count);
  for (int i = 0; i < module->body->argument_count; i++) {
    eddy_value *parameter = module->body->arguments[i];
    if (eddy_is_list(parameter->type))
      s->varies[eddy_sets_find(s->families, parameter->id)] = EVERYTHING;
    else
      keep_given_sizes(module->body, i);
  }
}

eddy_status eddy_infer(eddy_module *module) {
  eddy_arena *scratch = &module->scratch;
  inference s = {.families = eddy_sets_create(scratch, module->value_count),
                 .signatures = EDDY_NEW(scratch, signature *, module->value_count),
                 .is_guessing = true};
  eddy_visit_flows(module->body, unite_lists, s.families);
  start(&s, module, scratch);
  EDDY_TRY(infer_block(&s, module->body));
  s.is_guessing = false;
  if (s.has_functions) {
    start(&s, module, scratch);
    for (int id = 0; id < module->value_count; id++)
      if (s.signatures[id]) s.signatures[id]->is_reached = false;
    s.changed = true;
  }
  while (s.changed) {
    s.changed = false;
    EDDY_TRY(infer_block(&s, module->body));
  }
  return EDDY_OK;
}
