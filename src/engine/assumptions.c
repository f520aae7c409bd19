/* Derives a variant's assumptions from arguments, binds them to a module, and tests them. */
#include "engine/assumptions.h"

#include "runtime/array.h"

/* Arguments that keep changing in new ways lose all their sizes, and then their layouts. */
enum { WITHOUT_SIZES = EDDY_MAX_GENERATIONS - 2, WITHOUT_LAYOUTS = EDDY_MAX_GENERATIONS - 1 };

/* Such an axis is likely a state's or a point's, and its loops unroll once it is bound. */
enum { LONGEST_SHORT_AXIS = 16 };

static int64_t actual_size(const eddy_assumed_size *entry, const eddy_slot *arguments) {
  return arguments[entry->parameter].array.dims[entry->axis].size;
}

static bool were_equal(const eddy_assumed_size *a, const eddy_assumed_size *b) {
  return a->size >= 0 ? a->size == b->size : a->leader == b->leader;
}

static void assume_size(eddy_assumptions *now, const eddy_assumptions *earlier, int index,
                        const eddy_slot *arguments) {
  eddy_assumed_size *entry = &now->sizes[index];
  int64_t size = actual_size(entry, arguments);
  if (now->generation >= WITHOUT_SIZES) return;
  if (!earlier || earlier->sizes[index].size == size) {
    entry->size = size;
    return;
  }
  for (int other = 0; other < index && entry->leader == index; other++)
    if (were_equal(&earlier->sizes[index], &earlier->sizes[other]) &&
        actual_size(&now->sizes[other], arguments) == size)
      entry->leader = other;
}

/* What EDDY_BIND_SHORT makes of an entry. Its leader has the same size, and so the same fate. */
static eddy_assumed_size bound_if_short(eddy_assumed_size entry, int index, int64_t size) {
  if (size > LONGEST_SHORT_AXIS) return entry;
  return (eddy_assumed_size){entry.parameter, entry.axis, size, index};
}

static bool was_dense(const eddy_assumptions *earlier, int parameter) {
  for (int i = 0; earlier && i < earlier->dense_count; i++)
    if (earlier->dense[i] == parameter) return true;
  return !earlier;
}

eddy_assumptions eddy_assume(eddy_module *module, const eddy_occasion *occasion) {
  const eddy_slot *arguments = occasion->arguments;
  const eddy_assumptions *earlier = occasion->derivation == EDDY_WIDEN ? occasion->earlier : NULL;
  eddy_assumptions now = {.generation = earlier ? earlier->generation + 1 : 0, .is_full = true};
  now.overlap =
      occasion->overlap || (earlier && earlier->overlap) || now.generation >= WITHOUT_LAYOUTS;
  module->arguments_overlap = now.overlap;

  eddy_value **parameters = module->body->arguments;
  for (int i = 0; i < module->body->argument_count; i++) {
    eddy_value *parameter = parameters[i];
    if (!eddy_is_array(parameter->type)) continue;
    parameter->dense =
        parameter->type.rank == 0 || (now.generation < WITHOUT_LAYOUTS && was_dense(earlier, i) &&
                                      eddy_array_is_dense(&arguments[i].array));
    if (parameter->dense) EDDY_PUSH(&module->arena, now.dense, now.dense_count, i);
    for (int axis = 0; axis < parameter->type.rank; axis++) {
      int index = now.size_count;
      EDDY_PUSH(&module->arena, now.sizes, now.size_count, (eddy_assumed_size){i, axis, -1, index});
      eddy_assumed_size *entry = &now.sizes[index];
      if (occasion->derivation == EDDY_BIND_SHORT)
        *entry =
            bound_if_short(occasion->earlier->sizes[index], index, actual_size(entry, arguments));
      else
        assume_size(&now, earlier, index, arguments);
      now.strength += entry->size >= 0 ? 2 : entry->leader != index;
      now.is_full &= entry->size >= 0 && parameter->dense;
      const eddy_assumed_size *leader = &now.sizes[entry->leader];
      parameter->sizes[axis] = leader->size >= 0
                                   ? leader->size
                                   : eddy_own_size(parameters[leader->parameter], leader->axis);
    }
  }
  now.strength += now.dense_count + !now.overlap;
  return now;
}

bool eddy_assumptions_hold(const eddy_assumptions *assumptions, const eddy_slot *arguments,
                           bool overlap) {
  if (overlap && !assumptions->overlap) return false;
  for (int i = 0; i < assumptions->size_count; i++) {
    const eddy_assumed_size *entry = &assumptions->sizes[i];
    int64_t size =
        entry->size >= 0 ? entry->size : actual_size(&assumptions->sizes[entry->leader], arguments);
    if (actual_size(entry, arguments) != size) return false;
  }
  for (int i = 0; i < assumptions->dense_count; i++)
    if (!eddy_array_is_dense(&arguments[assumptions->dense[i]].array)) return false;
  return true;
}

static uint64_t mixed(uint64_t hash, int64_t word) {
  return ((hash << 23 | hash >> 41) + (uint64_t)word + 1) * 0x9e3779b97f4a7c15;
}

void eddy_hash_bindings(const eddy_assumptions *assumptions, const eddy_slot *arguments,
                        uint64_t out_hashes[EDDY_WIDEN]) {
  uint64_t of_short = EDDY_BIND_SHORT, of_all = EDDY_BIND_ALL;
  bool short_adds = false, all_adds = false;
  for (int i = 0; i < assumptions->size_count; i++) {
    const eddy_assumed_size *entry = &assumptions->sizes[i];
    int64_t size = actual_size(entry, arguments), bound = bound_if_short(*entry, i, size).size;
    bool starts_dense = !entry->axis && eddy_array_is_dense(&arguments[entry->parameter].array);
    short_adds |=
        bound != entry->size || (starts_dense && !was_dense(assumptions, entry->parameter));
    all_adds |= bound < 0;
    of_short = mixed(of_short, starts_dense ? ~(bound + 1) : bound + 1);
    of_all = mixed(of_all, starts_dense ? ~size : size);
  }
  out_hashes[EDDY_BIND_SHORT] = short_adds ? of_short | 1 : 0;
  out_hashes[EDDY_BIND_ALL] = all_adds ? of_all | 1 : 0;
}
