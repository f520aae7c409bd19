/* Reductions along any axes. The operand is read in the order of its memory: a row either folds
   into one result, or is combined with a row of results. Float sums use pairwise summation, both
   along rows and across them, so their error does not depend on the layout. */
#include "runtime/identity.h"
#include "runtime/kernels.h"
#include "runtime/loops.h"

enum {
  LEAF = 512,     /* elements that are staged, or summed, at once */
  LEAF_ROWS = 32, /* rows that are added to the same accumulators one after another */
};

/* The positions of the arrays in a walk. */
enum { OPERAND, ACCUMULATORS, MASK };

typedef struct {
  eddy_run *run;
  const eddy_site *site;
  eddy_scalar_op op;
  eddy_dtype dtype;
  eddy_loop *loop;
  eddy_fold *fold;
  const eddy_reduced *operand;
  int64_t operand_bytes, item_bytes; /* before and after the casts */
  int64_t accumulator_count;
  bool pairwise;
} reduction;

typedef struct {
  _Alignas(64) char sides[2][LEAF * sizeof(double)], fillers[LEAF * sizeof(double)], mask[LEAF];
} stage;

/* Makes a block of the row contiguous, and of the reduction's dtype. */
static char *load(const reduction *r, const eddy_walk *walk, int64_t begin, int64_t length,
                  stage *room) {
  const eddy_reduced *operand = r->operand;
  int64_t step = walk->step[OPERAND];
  char *elements = walk->data[OPERAND] + begin * step;
  if (step != r->operand_bytes) {
    eddy_copy_row(room->sides[1], r->operand_bytes, elements, step, length, r->operand_bytes);
    elements = room->sides[1];
  }
  for (int i = 0; i < operand->cast_count; i++) {
    operand->casts[i](length, room->sides[i % 2], elements, NULL, NULL);
    elements = room->sides[i % 2];
  }
  if (!operand->select) return elements;
  eddy_copy_row(room->mask, 1, walk->data[MASK] + begin * walk->step[MASK], walk->step[MASK],
                length, 1);
  operand->select(length, room->sides[0], room->mask, elements, room->fillers);
  return room->sides[0];
}

static int64_t block_size(const reduction *r, const eddy_walk *walk) {
  bool is_staged =
      r->operand->cast_count || r->operand->select || walk->step[OPERAND] != r->operand_bytes;
  return is_staged ? LEAF : EDDY_SPAN;
}

/* Combines the part [begin, end) of the row with one accumulator. */
static eddy_status fold_row(const reduction *r, const eddy_walk *walk, int64_t begin, int64_t end,
                            void *accumulator, stage *room) {
  if (r->pairwise && end - begin > LEAF) {
    int64_t middle = begin + ((end - begin) / 2 + LEAF - 1) / LEAF * LEAF;
    union {
      double f64;
      float f32;
    } sum = {0};
    EDDY_TRY(fold_row(r, walk, begin, middle, &sum, room));
    EDDY_TRY(fold_row(r, walk, middle, end, &sum, room));
    r->fold(1, accumulator, &sum);
    return EDDY_OK;
  }
  for (int64_t part; begin < end; begin += part) {
    part = eddy_least(end - begin, block_size(r, walk));
    EDDY_TRY(eddy_run_spend(r->run, part + EDDY_SPAN_COST));
    char *elements = load(r, walk, begin, part, room);
    if (r->fold)
      r->fold(part, accumulator, elements);
    else
      eddy_combine(r->op, r->dtype, part, accumulator, accumulator, 0, elements, r->item_bytes);
  }
  return EDDY_OK;
}

/* Combines each element of the row with an accumulator of its own. */
static eddy_status merge_row(const reduction *r, const eddy_walk *walk, stage *room) {
  int64_t bytes = r->item_bytes, step = walk->step[ACCUMULATORS];
  for (int64_t begin = 0, part; begin < walk->length; begin += part) {
    part = eddy_least(walk->length - begin, block_size(r, walk));
    EDDY_TRY(eddy_run_spend(r->run, part + EDDY_SPAN_COST));
    char *elements = load(r, walk, begin, part, room),
         *accumulators = walk->data[ACCUMULATORS] + begin * step;
    if (step == bytes)
      r->loop(part, accumulators, accumulators, elements, NULL);
    else
      EDDY_TRY(eddy_map_row(NULL, r->loop, 3, (char *[]){accumulators, accumulators, elements},
                            (int64_t[]){step, step, bytes}, (int64_t[]){bytes, bytes, bytes},
                            part));
  }
  return EDDY_OK;
}

/* The walk ends where it began. */
static eddy_status accumulate(const reduction *r, eddy_walk *walk) {
  stage room;
  if (r->operand->select)
    eddy_copy_row(room.fillers, r->item_bytes, (const char *)r->operand->filler, 0,
                  eddy_least(walk->length, LEAF), r->item_bytes);
  do {
    EDDY_TRY(walk->step[ACCUMULATORS]
                 ? merge_row(r, walk, &room)
                 : fold_row(r, walk, 0, walk->length, walk->data[ACCUMULATORS], &room));
  } while (eddy_walk_next(walk));
  return EDDY_OK;
}

/* The outermost axis to cut in two, or NULL if few enough rows meet in each accumulator. */
static eddy_walk_axis *axis_to_halve(eddy_walk *walk) {
  eddy_walk_axis *outermost = NULL;
  int64_t rows = 1;
  for (int i = walk->outer_count - 1; i >= 0; i--) {
    if (walk->outer[i].step[ACCUMULATORS] || walk->outer[i].size == 1) continue;
    outermost = &walk->outer[i];
    rows *= outermost->size;
  }
  return rows > LEAF_ROWS ? outermost : NULL;
}

/* As accumulate, for accumulators of zero. The second half of the rows gets accumulators of its
   own. */
static eddy_status sum_pairwise(const reduction *r, eddy_walk *walk) {
  eddy_walk_axis *axis = axis_to_halve(walk);
  if (!axis) return accumulate(r, walk);
  char *rows = walk->data[OPERAND], *accumulators = walk->data[ACCUMULATORS],
       *mask = walk->data[MASK];
  int64_t size = axis->size;
  axis->size = size / 2;
  EDDY_TRY(sum_pairwise(r, walk));

  eddy_buffer *second = eddy_buffer_create(r->run, r->accumulator_count, (size_t)r->item_bytes);
  if (!second) return eddy_run_fail(r->site, EDDY_TOO_LARGE, 0, 0);
  memset(second->data, 0, (size_t)(r->accumulator_count * r->item_bytes));
  walk->data[OPERAND] += size / 2 * axis->step[OPERAND];
  walk->data[MASK] += size / 2 * axis->step[MASK];
  walk->data[ACCUMULATORS] = second->data;
  axis->size = size - size / 2;
  EDDY_TRY(sum_pairwise(r, walk));
  r->loop(r->accumulator_count, accumulators, accumulators, second->data, NULL);
  eddy_buffer_release(r->run, second);

  walk->data[OPERAND] = rows;
  walk->data[MASK] = mask;
  walk->data[ACCUMULATORS] = accumulators;
  axis->size = size;
  return EDDY_OK;
}

/* Sets the accumulators to the identity or to the first elements, and leaves in `rest` what
   remains. */
static eddy_status start(const reduction *r, unsigned axes, const eddy_array *accumulators,
                         eddy_array *rest) {
  const eddy_site *site = r->site;
  eddy_slot identity;
  if (eddy_reduce_identity(r->op, r->dtype, &identity)) {
    EDDY_EACH_SPAN (r->run, span, r->accumulator_count) {
      eddy_copy_row((char *)accumulators->data + span.begin * r->item_bytes, r->item_bytes,
                    (char *)&identity, 0, span.size, r->item_bytes);
    }
    return EDDY_OK;
  }
  bool one_axis = __builtin_popcount(axes) == 1;
  if (axes && !one_axis && !eddy_is_extremum(r->op))
    return eddy_fail(EDDY_VALUE_ERROR, site->loc,
                     "this reduction is not reorderable, so at most one axis may be specified");
  eddy_array first;
  eddy_array_borrow(rest, &first);
  for (int axis = 0; axis < rest->rank; axis++) {
    if (!(axes >> axis & 1)) continue;
    if (rest->dims[axis].size == 0) return eddy_run_fail(site, EDDY_EMPTY_REDUCTION, 0, 0);
    first.dims[axis].size = 1;
    if (eddy_is_extremum(r->op)) continue;
    rest->data = (char *)rest->data + eddy_array_step(rest, axis);
    rest->dims[axis].size--;
  }
  EDDY_TRY(eddy_array_assign(r->run, accumulators, &first));
  if (!axes) { /* nothing remains */
    rest->rank = 1;
    rest->dims[0].size = 0;
  }
  return EDDY_OK;
}

eddy_status eddy_reduce(eddy_run *run, const eddy_site *site, const eddy_reduced *operand,
                        eddy_slot *out) {
  const eddy_array *x = operand->array;
  eddy_scalar_op op = (eddy_scalar_op)site->attrs[EDDY_ATTR_COMBINER];
  unsigned axes = (unsigned)site->attrs[EDDY_ATTR_REDUCED_AXES];
  eddy_dtype dtype = site->out_types[0].dtype;
  eddy_array rest, accumulators; /* which keep the reduced axes, with size 1 */
  eddy_array_borrow(x, &rest);
  eddy_array_borrow(x, &accumulators);
  accumulators.dtype = (uint8_t)dtype;
  for (int axis = 0; axis < x->rank; axis++)
    if (axes >> axis & 1) accumulators.dims[axis].size = 1;
  EDDY_TRY(eddy_array_allocate(run, site, &accumulators));

  reduction r = {run,
                 site,
                 op,
                 dtype,
                 .loop = eddy_scalar_loop(op, dtype),
                 .fold = eddy_fold_for(op, dtype),
                 .operand = operand,
                 .operand_bytes = eddy_item_bytes(x),
                 .item_bytes = eddy_item_bytes(&accumulators),
                 .accumulator_count = eddy_array_count(&accumulators),
                 .pairwise = op == EDDY_SCALAR_ADD && eddy_dtypes[dtype].kind == 'f'};
  EDDY_TRY(start(&r, axes, &accumulators, &rest));
  eddy_walk walk;
  const eddy_array *arrays[] = {&rest, &accumulators, operand->mask};
  if (eddy_walk_begin(&walk, arrays, operand->select ? 3 : 2, EDDY_ANY_ORDER))
    EDDY_TRY(r.pairwise ? sum_pairwise(&r, &walk) : accumulate(&r, &walk));
  eddy_array_drop_axes(&accumulators, axes);
  eddy_array_deliver(run, &accumulators, site->out_types[0], out);
  return EDDY_OK;
}

eddy_status eddy_kernel_reduce(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  return eddy_reduce(run, site, &(eddy_reduced){.array = &in[0]->array}, out[0]);
}
