/* Values of float16 and complex types, as they are declared and as the engines store them.
   src/legalize rewrites a module to work on the stored types, so whatever enters or leaves a run
   changes its description here. No element moves. */
#ifndef EDDY_RUNTIME_STORED_H
#define EDDY_RUNTIME_STORED_H

#include "runtime/run.h"

/* float16 is uint16. A complex array has a last axis of 2 for its parts, and a complex scalar is
   such an axis alone. A list of complex scalars has two items for each. */
static inline eddy_type eddy_stored_type(eddy_type type) {
  if (type.dtype == EDDY_F16) type.dtype = EDDY_U16;
  if (!eddy_is_complex(type)) return type;
  type.dtype = (uint8_t)eddy_part_dtype(type.dtype);
  if (!type.depth) type.kind = EDDY_ARRAY;
  type.rank = (uint8_t)(type.rank + (type.kind == EDDY_ARRAY));
  return type;
}

/* An op that hands values to the host may end in an attribute for each operand and each result: its
   declared type, or 0 if that is the stored one. */
static inline int64_t eddy_type_as_attr(eddy_type type) {
  return type.kind | type.dtype << 8 | type.rank << 16 | (int64_t)type.depth << 24;
}

static inline eddy_type eddy_attr_as_type(int64_t attr) {
  return (eddy_type){(uint8_t)attr, (uint8_t)(attr >> 8), (uint8_t)(attr >> 16),
                     (uint8_t)(attr >> 24)};
}

/* As eddy_entry. */
typedef eddy_status eddy_runner(void *context, eddy_run *run, const eddy_slot *arguments,
                                eddy_slot *results);

typedef struct {
  const eddy_type *types; /* of the parameters, and then of the results */
  int parameter_count, result_count;
} eddy_declaration;

/* Calls code that takes and gives stored values, with declared ones. */
eddy_status eddy_run_as_declared(const eddy_declaration *declared, eddy_runner *runner,
                                 void *context, eddy_run *run, const eddy_slot *arguments,
                                 eddy_slot *results);

/* Calls a kernel with the types that the site's last attributes declare. */
eddy_status eddy_call_as_declared(eddy_kernel *kernel, eddy_run *run, const eddy_site *site,
                                  eddy_slot *const *in, eddy_slot *const *out);
/* Calls a kernel that lets the host look at the caller's lists, of which some are converted. */
eddy_status eddy_call_with_declared_lists(eddy_kernel *kernel, eddy_run *run, const eddy_site *site,
                                          eddy_slot *const *in, eddy_slot *const *out);

#endif
