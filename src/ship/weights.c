/* Chooses the arrays that go into a weights file, and lays that out. */
#include "base/checksum.h"
#include "formats/encoding.h"
#include "ship/folder.h"

enum {
  MOST_INLINE_BYTES = 16 * 1024, /* of all arrays together, before there is a weights file */
  SMALLEST_WEIGHT = 256,
};

typedef struct {
  bool of_site;
  int index;
  const char *bytes;
  size_t size;
} constant;

static constant *constants_of(const eddy_shipping_plan *plan, eddy_arena *arena, int *out_count) {
  constant *found = NULL;
  int count = 0;
  for (int i = 0; i < plan->site_count; i++) {
    const eddy_node *node = plan->sites[i];
    if (node->op == EDDY_OP_DATA)
      EDDY_PUSH(arena, found, count, (constant){true, i, node->text, node->text_size});
  }
  const eddy_contract *contract = &plan->contract;
  for (int i = 0; i < contract->capture_count; i++) {
    const eddy_array *array = &plan->captures[i].value.array;
    if (eddy_is_array(contract->parameters[contract->argument_count + i].type))
      EDDY_PUSH(arena, found, count, (constant){false, i, array->data, eddy_dense_bytes(array)});
  }
  *out_count = count;
  return found;
}

eddy_weights_file eddy_ship_weights(eddy_folder *folder, const eddy_shipping_plan *plan) {
  int constant_count;
  const constant *constants = constants_of(plan, folder->arena, &constant_count);
  size_t total = 0;
  for (int i = 0; i < constant_count; i++) total += constants[i].size;
  const char *name = eddy_arena_printf(folder->arena, "%s.weights", folder->bundle.name);
  eddy_text *file = eddy_folder_add(folder, name, total > MOST_INLINE_BYTES);
  if (!file) return (eddy_weights_file){0};

  eddy_weight *weights = NULL;
  int count = 0;
  for (int i = 0; i < constant_count; i++) {
    static const char zeros[EDDY_PAYLOAD_ALIGNMENT];
    const constant *c = &constants[i];
    if (c->size < SMALLEST_WEIGHT) continue;
    eddy_text_append(file, zeros, -file->size % sizeof zeros);
    EDDY_PUSH(folder->arena, weights, count, (eddy_weight){c->of_site, c->index, file->size});
    eddy_text_append(file, c->bytes, c->size);
  }
  return (eddy_weights_file){name, weights, count, file->size,
                             eddy_checksum(file->data, file->size)};
}
