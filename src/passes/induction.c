/* Induction variable analysis, which turns a counted `while` into the `for` that it is. In
   `while i < n: ...; i += c`, the test becomes the loop's limit, and `i` a function of the trip. */
#include "analysis/bounds.h"
#include "passes/stages.h"

/* The limit saturates at 2^63, which with such a step is more trips than any run makes. */
enum { MOST_STEP = 1024, MOST_FACTS = 32 };

/* A condition whose value is known whenever the loop goes on. */
typedef struct {
  eddy_value *condition;
  bool holds;
  bool is_sole; /* it decides nothing else */
} fact;

typedef struct {
  const int *uses;
  fact facts[MOST_FACTS];
  int count;
} facts;

static void assume(facts *all, eddy_value *condition, bool holds, bool is_sole) {
  if (all->count == MOST_FACTS || condition->type.dtype != EDDY_BOOL) return;
  is_sole &= all->uses[condition->id] == 1;
  all->facts[all->count++] = (fact){condition, holds, is_sole};
  const eddy_node *node = condition->node;
  if (!node) return;
  if (node->op == EDDY_OP_CAST || node->op == EDDY_OP_INVERT) {
    assume(all, node->operands[0], holds != (node->op == EDDY_OP_INVERT), is_sole);
  } else if (holds && node->op == EDDY_OP_BITWISE_AND) {
    for (int i = 0; i < 2; i++) assume(all, node->operands[i], true, is_sole);
  } else if (holds && node->op == EDDY_OP_SELECT) {
    for (int arm = 1; arm <= 2; arm++) {
      if (!eddy_is_int(node->operands[3 - arm], 0)) continue;
      assume(all, node->operands[0], arm == 1, is_sole);
      assume(all, node->operands[arm], true, is_sole);
    }
  }
}

/* Looks through the switches that the facts decide, such as that of a `break`. */
static eddy_value *decided(const facts *all, eddy_value *value) {
  value = eddy_plain(value);
  const eddy_node *node = value->node;
  for (int i = 0; node && i < all->count; i++) {
    if (!node->operand_count || all->facts[i].condition != node->operands[0]) continue;
    int arm = !all->facts[i].holds;
    if (node->op == EDDY_OP_SELECT) return decided(all, node->operands[1 + arm]);
    for (int k = 0; node->op == EDDY_OP_SWITCH && k < node->result_count; k++)
      if (node->results[k] == value) return decided(all, node->blocks[arm]->yields[k]);
  }
  return value;
}

/* 0 unless `next` is `carried` plus a small constant. */
static int64_t step_of(const eddy_value *carried, const eddy_value *next) {
  int64_t step;
  bool is_sum = eddy_is_op(next, EDDY_OP_ADD);
  if (!is_sum && !eddy_is_op(next, EDDY_OP_SUBTRACT)) return 0;
  int own = is_sum && eddy_plain(next->node->operands[1]) == carried;
  if (eddy_plain(next->node->operands[own]) != carried ||
      !eddy_constant_int(next->node->operands[!own], &step) || step > MOST_STEP ||
      step < -MOST_STEP)
    return 0;
  return is_sum ? step : -step;
}

typedef struct {
  eddy_value *bound;
  bool is_strict;
} exit_test;

/* Whether the condition says that `counter` has not passed a bound, in the direction of `step`. */
static bool find_test(const facts *all, eddy_value *condition, eddy_value *counter, int64_t step,
                      exit_test *out_test) {
  eddy_op op = condition->node ? condition->node->op : EDDY_OP_CONST;
  bool is_less = op == EDDY_OP_LESS || op == EDDY_OP_LESS_EQUAL;
  if (!is_less && op != EDDY_OP_GREATER && op != EDDY_OP_GREATER_EQUAL) return false;
  int own = is_less != (step > 0);
  *out_test = (exit_test){eddy_plain(condition->node->operands[!own]),
                          op == EDDY_OP_LESS || op == EDDY_OP_GREATER};
  return decided(all, condition->node->operands[own]) == counter;
}

/* The first trip does not depend on the test, so there is at least one. */
static eddy_value *build_limit(eddy_builder *b, eddy_value *low, eddy_value *high, int64_t stride,
                               bool is_strict) {
  eddy_value *one = eddy_build_int(b, 1), *span = EDDY_EMIT(b, SUBTRACT, EDDY_OPERANDS(high, low));
  eddy_value *most = eddy_build_int(b, INT64_MAX - 1);
  eddy_value *is_huge = EDDY_EMIT(b, LESS, EDDY_OPERANDS(span, eddy_build_int(b, 0)));
  if (is_strict) span = EDDY_EMIT(b, SUBTRACT, EDDY_OPERANDS(span, one));
  if (stride > 1) span = EDDY_EMIT(b, FLOOR_DIVIDE, EDDY_OPERANDS(span, eddy_build_int(b, stride)));
  span = EDDY_EMIT(b, MINIMUM, EDDY_OPERANDS(span, most));
  span = EDDY_EMIT(b, SELECT, EDDY_OPERANDS(is_huge, most, span));
  eddy_value *has_room = EDDY_EMIT(b, GREATER, EDDY_OPERANDS(high, low));
  return EDDY_EMIT(b, SELECT,
                   EDDY_OPERANDS(has_room, EDDY_EMIT(b, ADD, EDDY_OPERANDS(span, one)), one));
}

static void make_counted(eddy_node *loop, int index, int64_t step, eddy_value *condition,
                         exit_test test) {
  eddy_builder b = eddy_builder_before(loop);
  eddy_value *first = eddy_resolve(eddy_loop_firsts(loop)[index]),
             *bound = eddy_resolve(test.bound);
  eddy_set_loop_limit(loop, step > 0 ? build_limit(&b, first, bound, step, test.is_strict)
                                     : build_limit(&b, bound, first, -step, test.is_strict));
  eddy_replace_scalar(&b, condition, eddy_build_bool(&b, true));
  b = eddy_builder_before(eddy_loop_body(loop)->first);
  eddy_value *moved =
      EDDY_EMIT(&b, MULTIPLY, EDDY_OPERANDS(eddy_loop_trip(loop), eddy_build_int(&b, step)));
  eddy_replace_scalar(&b, eddy_loop_carried(loop)[index],
                      EDDY_EMIT(&b, ADD, EDDY_OPERANDS(first, moved)));
}

/* Python's integers fail before they wrap around. NumPy's cannot wrap if they count by one towards
   a strict bound, which the first value has met too. */
static bool cannot_wrap(const facts *all, const eddy_node *loop, int index, int64_t step,
                        exit_test test) {
  if (eddy_loop_carried(loop)[index]->type.kind == EDDY_NUMBER) return true;
  exit_test entry;
  return (step == 1 || step == -1) && test.is_strict &&
         find_test(all, eddy_plain(eddy_loop_starts(loop)),
                   eddy_plain(eddy_loop_firsts(loop)[index]), step, &entry) &&
         entry.is_strict && entry.bound == test.bound;
}

static bool count_trips(eddy_node *loop, const int *uses) {
  if (!eddy_is_int(eddy_loop_limit(loop), INT64_MAX)) return false;
  facts all = {.uses = uses};
  assume(&all, eddy_loop_goes_on(loop), true, true);
  for (int index = 0; index < loop->result_count; index++) {
    const eddy_value *carried = eddy_loop_carried(loop)[index];
    eddy_value *next = decided(&all, eddy_loop_nexts(loop)[index]);
    int64_t step = eddy_is_scalar(carried->type) && carried->type.dtype == EDDY_I64
                       ? step_of(carried, next)
                       : 0;
    for (int i = 0; step && i < all.count; i++) {
      exit_test test;
      fact known = all.facts[i];
      if (!known.holds || !known.is_sole || !find_test(&all, known.condition, next, step, &test) ||
          eddy_block_contains(eddy_loop_body(loop), test.bound->block) ||
          !cannot_wrap(&all, loop, index, step, test))
        continue;
      make_counted(loop, index, step, known.condition, test);
      return true;
    }
  }
  return false;
}

/* Inner loops first, so that each is matched before anything that it uses has been replaced. */
static bool count_in_block(eddy_block *block, const int *uses) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) changed |= count_in_block(node->blocks[i], uses);
    if (node->op == EDDY_OP_WHILE) changed |= count_trips(node, uses);
  }
  return changed;
}

bool eddy_count_loops(eddy_module *module) {
  bool changed = count_in_block(module->body, eddy_count_uses(module));
  eddy_resolve_block(module->body);
  return changed;
}
