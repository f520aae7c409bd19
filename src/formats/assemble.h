/* What the readers of text and of files share: making IR from parts that nobody has checked. */
#ifndef EDDY_FORMATS_ASSEMBLE_H
#define EDDY_FORMATS_ASSEMBLE_H

#include "typing/builder.h"

/* As eddy_build, for any op. `blocks` holds as many finished blocks as the op owns. Only a call
   takes the types of its results. */
eddy_node *eddy_assemble(eddy_builder *b, const eddy_spec *spec, eddy_block *const *blocks,
                         const eddy_type *results, int result_count);

/* The bytes that an array of this type and shape takes, or -1 if there can be no such array. */
int64_t eddy_shape_bytes(eddy_type type, const int64_t *shape, int rank);

/* A view of elements in C order. The shape must be possible. */
eddy_array eddy_dense_view(eddy_type type, const int64_t *shape, const void *elements);
/* A copy in the module's arena of such elements. */
eddy_array eddy_module_array(eddy_module *module, eddy_type type, const int64_t *shape,
                             const void *elements);

/* Whether every element is one of its dtype, as a bool of 2 is not. */
bool eddy_elements_are_valid(eddy_dtype dtype, const void *elements, size_t size);

/* Takes a failure to build or verify, and gives it as EDDY_BAD_FORMAT after `context`. Success and
   lack of memory pass through. */
eddy_status eddy_as_bad_format(eddy_status status, const char *context);

#endif
