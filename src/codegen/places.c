/* The C variables of arrays and lists: their memory, their references, and their way into slots. */
#include <inttypes.h>

#include "codegen/emit.h"

enum { MOST_ON_STACK = 8192, STACK_BUDGET = 128 << 10 }; /* bytes */

eddy_place eddy_new_place(eddy_generator *g, const eddy_value *value) {
  eddy_term zero = eddy_c_int(&g->w, 0);
  int rank = value->type.rank;
  eddy_place place = {.buffer = zero,
                      .read_only = zero,
                      .origin = zero,
                      .type = value->type,
                      .sizes = EDDY_NEW(g->w.arena, eddy_term, rank),
                      .strides = EDDY_NEW(g->w.arena, eddy_term, rank),
                      .is_dense = value->dense};
  for (int axis = 0; axis < rank; axis++)
    if (value->sizes[axis] >= 0) place.sizes[axis] = eddy_c_int(&g->w, value->sizes[axis]);
  return place;
}

void eddy_define(eddy_generator *g, const eddy_value *value, eddy_place place) {
  for (int axis = 0; eddy_is_array(value->type) && axis < value->type.rank; axis++) {
    if (value->sizes[axis] >= 0)
      place.sizes[axis] = eddy_c_int(&g->w, value->sizes[axis]);
    else if (place.sizes[axis].value < 0) /* its check has failed, but what follows must compile */
      place.sizes[axis] = eddy_c_int(&g->w, 0);
    else
      place.sizes[axis].symbol = value->sizes[axis];
  }
  place.type = value->type;
  *eddy_place_of(g, value) = place;
  if (place.is_owner) EDDY_PUSH(g->w.arena, g->frame->owners, g->frame->owner_count, value);
}

eddy_term eddy_count_of(eddy_generator *g, const eddy_term *sizes, int rank) {
  eddy_term count = eddy_c_int(&g->w, 1);
  for (int axis = 0; axis < rank; axis++) {
    eddy_term size = sizes[axis];
    int64_t product;
    if (count.is_known && size.is_known && count.value >= 0 && size.value >= 0)
      count = eddy_c_int(&g->w,
                         __builtin_mul_overflow(count.value, size.value, &product) ? -1 : product);
    else if (!eddy_c_is(size, 1))
      count = eddy_c_is(count, 1) ? size
                                  : eddy_c_text(&g->w, "eddy_times(%s, %s)", count.text, size.text);
  }
  return count;
}

void eddy_make_dense(eddy_generator *g, eddy_place *place) {
  eddy_term stride = eddy_c_int(&g->w, 1);
  place->strides = EDDY_NEW(g->w.arena, eddy_term, place->type.rank);
  for (int axis = place->type.rank - 1; axis >= 0; axis--) {
    place->strides[axis] = stride;
    stride = eddy_c_product(&g->w, stride, place->sizes[axis]);
  }
  place->is_dense = true;
}

void eddy_allocate(eddy_generator *g, const eddy_node *node, eddy_place *place, bool escapes) {
  eddy_writer *w = &g->w;
  const char *type = eddy_c_type(place->type), *pointer = eddy_c_pointer_to(w, type);
  eddy_term count = eddy_count_of(g, place->sizes, place->type.rank), zero = eddy_c_int(w, 0);
  bool is_small = count.is_known && count.value > 0 && count.value <= MOST_ON_STACK;
  int64_t bytes = is_small ? count.value * eddy_dtypes[place->type.dtype].size : INT32_MAX;
  eddy_make_dense(g, place);
  const eddy_aliases *aliases = &g->plan.aliases;
  bool needs_address = node->result_count && aliases->compared[eddy_group(aliases, *node->results)];
  if (eddy_c_is(count, 0) && !needs_address) {
    place->value = eddy_c_let(w, 0, 'p', pointer, "(void *)run"); /* never read */
  } else if (!escapes && bytes <= MOST_ON_STACK && g->stack_bytes + bytes <= STACK_BUDGET) {
    g->stack_bytes += bytes;
    place->value = eddy_c_array(w, type, count.value);
  } else {
    place->buffer =
        eddy_c_let(w, 0, 'b', "eddy_buffer *", "run->services->buffer_create(run, %s, sizeof(%s))",
                   count.text, type);
    eddy_c_line(w, "EDDY_ENSURE(%s, %d, TOO_LARGE, %s, %s);", place->buffer.text,
                eddy_site_for(g, node, false), zero.text, zero.text);
    place->value = eddy_c_let(w, 0, 'p', pointer, "%s->data", place->buffer.text);
    place->is_owner = true;
  }
}

eddy_place eddy_declare_place(eddy_generator *g, const eddy_value *value) {
  eddy_writer *w = &g->w;
  eddy_place place = eddy_new_place(g, value);
  const char *type = eddy_c_type(value->type);
  place.is_owner = !eddy_is_scalar(value->type);
  if (!eddy_is_array(value->type)) {
    place.value = eddy_c_variable(w, 'v', eddy_is_list(value->type) ? "eddy_list *" : type);
    return place;
  }
  place.value = eddy_c_variable(w, 'p', eddy_c_pointer_to(w, type));
  place.buffer = eddy_c_variable(w, 'b', "eddy_buffer *");
  place.read_only = eddy_c_variable(w, 'v', "bool");
  for (int axis = 0; axis < value->type.rank; axis++) {
    if (!place.sizes[axis].is_known) place.sizes[axis] = eddy_c_variable(w, 'n', "int64_t");
    if (value->dense) continue;
    place.strides[axis] = eddy_c_variable(w, 'n', "int64_t");
    place.strides[axis].is_likely_one = axis == value->type.rank - 1;
  }
  return place;
}

static const char *member_of(eddy_generator *g, eddy_type type, const char *slot) {
  const char *c_type = eddy_is_list(type) ? "eddy_list *" : eddy_c_type(type);
  return eddy_is_array(type) ? eddy_c_text(&g->w, "((eddy_array *)(%s))", slot).text
                             : eddy_c_text(&g->w, "*(%s *)(%s)", c_type, slot).text;
}

void eddy_read_slot(eddy_generator *g, const eddy_place *variables, const char *slot) {
  eddy_writer *w = &g->w;
  const char *from = member_of(g, variables->type, slot);
  if (!eddy_is_array(variables->type)) {
    eddy_c_line(w, "%s = %s;", variables->value.text, from);
    return;
  }
  eddy_c_line(w, "%s = %s->data;", variables->value.text, from);
  eddy_c_line(w, "%s = %s->buffer;", variables->buffer.text, from);
  eddy_c_line(w, "%s = %s->read_only;", variables->read_only.text, from);
  for (int axis = 0; axis < variables->type.rank; axis++) {
    if (!variables->sizes[axis].is_known)
      eddy_c_line(w, "%s = %s->dims[%d].size;", variables->sizes[axis].text, from, axis);
    if (!variables->is_dense)
      eddy_c_line(w, "%s = %s->dims[%d].stride;", variables->strides[axis].text, from, axis);
  }
}

void eddy_write_slot(eddy_generator *g, const eddy_place *place, const char *slot) {
  eddy_writer *w = &g->w;
  const char *to = member_of(g, place->type, slot);
  if (!eddy_is_array(place->type)) {
    eddy_c_line(w, "%s = %s;", to, place->value.text);
    return;
  }
  eddy_c_line(w, "eddy_describe(%s, %s, %s, %d, %d, %s);", to, place->buffer.text,
              place->value.text, place->type.dtype, place->type.rank, place->read_only.text);
  for (int axis = 0; axis < place->type.rank; axis++)
    eddy_c_line(w, "%s->dims[%d] = (eddy_dim){%s, %s};", to, axis, place->sizes[axis].text,
                place->strides[axis].text);
}

void eddy_emit_retain(eddy_generator *g, const eddy_place *place) {
  if (eddy_is_list(place->type))
    eddy_c_line(&g->w, "eddy_list_retain(%s);", place->value.text);
  else if (eddy_is_array(place->type) && !place->buffer.is_known)
    eddy_c_line(&g->w, "eddy_buffer_retain(%s);", place->buffer.text);
}

void eddy_release_dead(eddy_generator *g, int when) {
  eddy_frame *frame = g->frame;
  int kept = 0;
  for (int i = 0; i < frame->owner_count; i++) {
    const eddy_value *value = frame->owners[i];
    const eddy_place *place = eddy_place_of(g, value);
    if (!place->is_owner) continue; /* its reference was handed on */
    if (eddy_choice_for(&g->plan, value)->last_use >= when)
      frame->owners[kept++] = value;
    else if (eddy_is_list(value->type))
      eddy_c_line(&g->w, "eddy_list_release(run, %s);", place->value.text);
    else
      eddy_c_line(&g->w, "eddy_buffer_release(run, %s);", place->buffer.text);
  }
  frame->owner_count = kept;
}
