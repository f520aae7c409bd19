/* What a program keeps between calls. A new state is made whole before the old one goes, since an
   update may view any old array, and so that a failure changes nothing. */
#include "base/alloc.h"
#include "call/call.h"
#include "runtime/array.h"

static const eddy_parameter *capture_at(const eddy_contract *contract, int index) {
  return &contract->parameters[contract->argument_count + index];
}

static bool changes(const eddy_parameter *capture) {
  return capture->written || capture->update >= 0;
}

bool eddy_contract_keeps_state(const eddy_contract *contract) {
  for (int i = 0; i < contract->capture_count; i++)
    if (changes(capture_at(contract, i))) return true;
  return false;
}

/* Frees a state's first `count` arrays, but for those that `other` has too. */
static void free_state(const eddy_contract *contract, eddy_slot *state, int count,
                       const eddy_slot *other) {
  for (int i = 0; state && i < count; i++) {
    const eddy_parameter *capture = capture_at(contract, i);
    if (!eddy_is_array(capture->type) || !changes(capture)) continue;
    if (!other || other[i].array.data != state[i].array.data) eddy_free(state[i].array.data);
  }
  eddy_free(state);
}

static bool copy_array(const eddy_array *array, eddy_array *out_copy) {
  eddy_array_borrow(array, out_copy);
  eddy_array_pack(out_copy);
  out_copy->buffer = NULL;
  out_copy->read_only = false;
  out_copy->data = eddy_malloc((size_t)(eddy_array_count(array) * eddy_item_bytes(array)));
  if (out_copy->data) eddy_array_copy(out_copy, array);
  return out_copy->data;
}

/* Without `results`, the next state is the first. */
static eddy_status advance(eddy_callable *callable, const eddy_slot *results) {
  const eddy_contract *contract = callable->contract;
  eddy_slot *next = eddy_malloc((size_t)contract->capture_count * sizeof *next);
  if (!next) return eddy_no_memory();
  for (int i = 0; i < contract->capture_count; i++) {
    const eddy_parameter *capture = capture_at(contract, i);
    next[i] = results ? callable->state[i] : callable->captures[i];
    if (results ? capture->update < 0 : !changes(capture)) continue;
    const eddy_slot *value = results ? &results[capture->update] : &callable->captures[i];
    if (!eddy_is_array(capture->type)) {
      memcpy(&next[i], value, eddy_slot_bytes(capture->type));
    } else if (!results || !eddy_arrays_coincide(&value->array, &next[i].array)) {
      if (copy_array(&value->array, &next[i].array)) continue;
      free_state(contract, next, i, callable->state);
      return eddy_no_memory();
    }
  }
  eddy_slot *old = callable->state;
  callable->state = next; /* first, so that the child of a fork never finds a freed one */
  free_state(contract, old, contract->capture_count, next);
  return EDDY_OK;
}

eddy_status eddy_callable_reset(eddy_callable *callable) { return advance(callable, NULL); }

eddy_status eddy_callable_update(eddy_callable *callable, const eddy_slot *results) {
  for (int i = 0; i < callable->contract->capture_count; i++)
    if (capture_at(callable->contract, i)->update >= 0) return advance(callable, results);
  return EDDY_OK;
}

void eddy_callable_deinit(eddy_callable *callable) {
  if (!callable->state) return;
  free_state(callable->contract, callable->state, callable->contract->capture_count, NULL);
  callable->state = NULL;
}
