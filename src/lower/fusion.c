/* Producer-consumer fusion: decides which arrays are lazy. One is if a single loop nest wants each
   of its elements once, or if it is large and cheap to compute again; and if nothing that it reads
   is stored to meanwhile.
 */
#include <limits.h>

#include "lower/plan.h"
#include "runtime/inline.h"

enum {
  CHEAP = 6,        /* the cost at which computing again is as fast as a trip to memory */
  VAST = 1 << 19,   /* elements, which no cache of one core holds */
  SPARE = 32,       /* the cost that takes as long as storing one of those and reading it back */
  MIDDLING = 256,   /* elements */
  LARGE = 2048,     /* elements */
  MOST_COST = 400,  /* of one formula, which keeps the C compiler's time linear */
  MOST_DEPTH = 512, /* of one formula with its views, which is written by recursion */
  MOST_READS = 12,  /* of arrays that are stored to, in one formula */
};

typedef struct {
  const eddy_value *array;
  bool in_step;
} read;

typedef struct {
  bool needs_memory;
  int depth; /* the most maps and views between it and a sink */
  int cost;  /* if all that may be lazy is */
  read *reads;
  int read_count;

  /* Who wants its elements. `path` is the last node on the way that changes the index. */
  const eddy_node *sink, *path;
  bool is_shared, is_repeated, has_other_sinks;
  int copies;         /* of its formula, at most, if it is lazy */
  bool wants_vectors; /* an operation on the way is slow on single elements */
  int until;          /* the position of the last sink */
} demand;

typedef struct {
  eddy_plan *plan;
  demand *demands;           /* by value */
  int *next_write;           /* by group: a position in the block in hand... */
  const eddy_block **within; /* ...if this is that block */
  int next_call;             /* which may write any group */
} fusion;

static bool takes_lazy(const eddy_node *node, eddy_op_class op_class, int index) {
  switch (node->op) {
  case EDDY_OP_SIZE: return true;
  case EDDY_OP_GATHER: return index > 0;
  case EDDY_OP_STORE:
  case EDDY_OP_STORE_WHERE: return index > 0;
  case EDDY_OP_SCATTER: return op_class == EDDY_CLASS_SINK && index == 1;
  default: return op_class != EDDY_CLASS_OPAQUE;
  }
}

static void find_memory_needs(fusion *f, const eddy_block *block) {
  for (int i = 0; i < block->yield_count; i++) f->demands[block->yields[i]->id].needs_memory = true;
  for (const eddy_node *node = block->last; node; node = node->previous) {
    eddy_op_class op_class = eddy_class_of(f->plan, node);
    for (int i = 0; i < node->block_count; i++) find_memory_needs(f, node->blocks[i]);
    int depth = op_class <= EDDY_CLASS_VIEW ? f->demands[node->results[0]->id].depth + 1 : 0;
    if (depth > MOST_DEPTH) f->demands[node->results[0]->id].needs_memory = true, depth = 0;
    bool passes_need = op_class == EDDY_CLASS_VIEW && f->demands[node->results[0]->id].needs_memory;
    if (eddy_runs_alone(node)) passes_need = f->demands[node->results[0]->id].needs_memory = true;
    for (int i = 0; i < node->operand_count && node->op != EDDY_OP_SIZE; i++) {
      const eddy_value *operand = node->operands[i];
      if (depth > f->demands[operand->id].depth) f->demands[operand->id].depth = depth;
      f->demands[operand->id].needs_memory |=
          passes_need || operand->block != block || !takes_lazy(node, op_class, i);
    }
  }
}

static bool may_be_lazy(const fusion *f, const eddy_value *value) {
  if (!value->node || f->demands[value->id].needs_memory ||
      !eddy_is_immutable(&f->plan->aliases, value))
    return false;
  eddy_op_class op_class = eddy_class_of(f->plan, value->node);
  return op_class == EDDY_CLASS_MAP || op_class == EDDY_CLASS_VIEW;
}

static void add_read(fusion *f, demand *d, read added) {
  for (int i = 0; i < d->read_count; i++) {
    if (d->reads[i].array != added.array) continue;
    d->reads[i].in_step &= added.in_step;
    return;
  }
  EDDY_PUSH(&f->plan->module->scratch, d->reads, d->read_count, added);
}

static void summarise(fusion *f, const eddy_node *node) {
  demand *d = &f->demands[node->results[0]->id];
  d->cost = eddy_cost_of(node);
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value *operand = node->operands[i];
    const demand *inner = &f->demands[operand->id];
    if (!eddy_is_array(operand->type) || (i && operand == node->operands[i - 1])) continue;
    bool in_step = eddy_reads_in_step(node, i);
    if (!eddy_is_immutable(&f->plan->aliases, operand)) add_read(f, d, (read){operand, in_step});
    if (!may_be_lazy(f, operand)) continue;
    if (in_step || eddy_has_flag(node, EDDY_VIEW)) d->cost += inner->cost;
    for (int k = 0; k < inner->read_count; k++)
      add_read(f, d, (read){inner->reads[k].array, in_step && inner->reads[k].in_step});
  }
  if (!eddy_has_flag(node, EDDY_VIEW))
    d->needs_memory |= d->cost > MOST_COST || d->read_count > MOST_READS;
}

static void note_writes(fusion *f, const eddy_node *node, const eddy_block *block, int position) {
  if (node->op == EDDY_OP_CALL) f->next_call = position;
  if (eddy_has_flag(node, EDDY_WRITES) && eddy_is_array(node->operands[0]->type)) {
    int group = eddy_group(&f->plan->aliases, node->operands[0]);
    f->next_write[group] = position;
    f->within[group] = block;
  }
  for (int i = 0; i < node->block_count; i++)
    EDDY_EACH_NODE (inner, node->blocks[i]) note_writes(f, inner, block, position);
}

/* A store may be fused with reads of its own target, element by element. */
static bool is_overwritten(const fusion *f, const eddy_value *value, const demand *d) {
  if (d->read_count && f->next_call < d->until) return true;
  for (int i = 0; i < d->read_count; i++) {
    int group = eddy_group(&f->plan->aliases, d->reads[i].array);
    int written_at = f->within[group] == value->block ? f->next_write[group] : INT_MAX;
    if (written_at > d->until) continue;
    if (written_at < d->until || d->is_shared) return true;
    const eddy_value *target = d->sink->operands[0];
    if (eddy_may_overlap(&f->plan->aliases, d->reads[i].array, target) &&
        (d->path || !eddy_has_flag(d->sink, EDDY_STORES) || !d->reads[i].in_step ||
         !eddy_are_aligned(d->reads[i].array, target)))
      return true;
  }
  return false;
}

static bool should_be_lazy(const fusion *f, const eddy_value *value) {
  const demand *d = &f->demands[value->id];
  if (!may_be_lazy(f, value)) return false;
  if (!d->sink) return true; /* only its checks and its shape are wanted */
  if (is_overwritten(f, value, d)) return false;
  if (d->is_repeated) return d->cost == 0;
  if (d->wants_vectors && eddy_gathers_elements(value->node)) return false;
  int64_t count = eddy_constant_count(value);
  bool is_cheap =
      count < 0 || count >= LARGE ? d->cost <= CHEAP : count >= MIDDLING && d->cost <= 1;
  /* A stencil of a stencil reads each element a few times, all in one nest. */
  is_cheap |= count >= VAST && !d->has_other_sinks && (d->copies - 1) * d->cost <= SPARE;
  return !d->is_shared || d->cost == 0 || is_cheap;
}

static void want(demand *d, const demand *by) {
  d->is_shared |= by->is_shared || (d->sink && (d->sink != by->sink || d->path != by->path));
  d->has_other_sinks |= by->has_other_sinks || (d->sink && d->sink != by->sink);
  d->copies = (int)eddy_least(d->sink == by->sink && d->path == by->path && d->copies >= by->copies
                                  ? d->copies
                                  : d->copies + by->copies,
                              SPARE + 2);
  d->is_repeated |= by->is_repeated;
  d->wants_vectors |= by->wants_vectors;
  d->sink = by->sink;
  d->path = by->path;
  if (by->until > d->until) d->until = by->until;
}

static bool repeats_operand(const eddy_node *node, int index) {
  const eddy_value *operand = node->operands[index];
  if (eddy_has_flag(node, EDDY_EACH)) return !eddy_reads_in_step(node, index);
  for (int axis = 0; eddy_has_flag(node, EDDY_STORES) && axis < operand->type.rank; axis++)
    if (operand->sizes[axis] == 1 && node->operands[0]->sizes[axis] != 1) return true;
  return node->op == EDDY_OP_MATMUL || node->op == EDDY_OP_BROADCAST || node->op == EDDY_OP_WINDOW;
}

static void pass_demand(fusion *f, const eddy_node *node, eddy_op_class op_class, int position) {
  demand own = {.sink = node, .copies = 1, .until = position};
  if (op_class != EDDY_CLASS_SINK) {
    const eddy_value *result = node->results[0];
    bool is_lazy = op_class == EDDY_CLASS_VIEW || should_be_lazy(f, result);
    eddy_plan_for(f->plan, result)->is_lazy = is_lazy;
    if (is_lazy) own = f->demands[result->id];
  }
  for (int i = 0; own.sink && i < node->operand_count; i++) {
    if (!eddy_is_array(node->operands[i]->type)) continue;
    demand by = own;
    by.is_repeated |= repeats_operand(node, i);
    by.wants_vectors |= eddy_cost_of(node) > 1 || node->op == EDDY_OP_SELECT ||
                        node->op == EDDY_OP_MAXIMUM || node->op == EDDY_OP_MINIMUM;
    if (by.is_repeated || (op_class != EDDY_CLASS_SINK && !eddy_reads_in_step(node, i)))
      by.path = node;
    want(&f->demands[node->operands[i]->id], &by);
  }
}

/* A gather checks its indices where it stands, in a pass of their own, and reads them again later.
 */
static void want_indices(fusion *f, const eddy_node *gather, int position) {
  demand check = {.sink = gather,
                  .is_shared = true,
                  .has_other_sinks = true,
                  .wants_vectors = true,
                  .until = position};
  for (int i = 1; i < gather->operand_count; i++)
    want(&f->demands[gather->operands[i]->id], &check);
}

static void settle(const fusion *f, const eddy_node *node, eddy_op_class op_class) {
  eddy_value_plan *planned = eddy_plan_for(f->plan, node->results[0]);
  if (op_class == EDDY_CLASS_VIEW)
    planned->is_lazy = eddy_plan_for(f->plan, node->operands[0])->is_lazy;
  planned->cost = eddy_cost_of(node);
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value_plan *operand = eddy_plan_for(f->plan, node->operands[i]);
    if (operand->is_lazy && (!i || node->operands[i] != node->operands[i - 1]))
      planned->cost += operand->cost;
  }
}

static void plan_block(fusion *f, const eddy_block *block) {
  int position = 0;
  f->next_call = INT_MAX;
  EDDY_EACH_NODE (node, block) {
    if (eddy_class_of(f->plan, node) <= EDDY_CLASS_VIEW) summarise(f, node);
    position++;
  }
  for (const eddy_node *node = block->last; node; node = node->previous) {
    eddy_op_class op_class = eddy_class_of(f->plan, node);
    if (op_class != EDDY_CLASS_OPAQUE) pass_demand(f, node, op_class, position);
    if (node->op == EDDY_OP_GATHER) want_indices(f, node, position);
    note_writes(f, node, block, position--);
  }
  EDDY_EACH_NODE (node, block) {
    eddy_op_class op_class = eddy_class_of(f->plan, node);
    if (op_class <= EDDY_CLASS_VIEW) settle(f, node, op_class);
    for (int i = 0; i < node->block_count; i++) plan_block(f, node->blocks[i]);
  }
}

void eddy_plan_fusion(eddy_plan *plan) {
  eddy_arena *scratch = &plan->module->scratch;
  int count = plan->module->value_count;
  fusion f = {plan, EDDY_NEW(scratch, demand, count), EDDY_NEW(scratch, int, count),
              EDDY_NEW(scratch, const eddy_block *, count), INT_MAX};
  find_memory_needs(&f, plan->module->body);
  plan_block(&f, plan->module->body);
}
