/* Automatic differentiation, IR to IR. The code to differentiate is built first, like any other.
   Reverse mode then adds the reverse code where the builder stands, and to the forward code only
   what records the values that the reverse needs. Forward mode adds each tangent beside its value.
   All of it is ordinary IR, so it can be differentiated again. */
#ifndef EDDY_AUTODIFF_AUTODIFF_H
#define EDDY_AUTODIFF_AUTODIFF_H

#include "typing/pieces.h"

/* Some consecutive nodes of a block. */
typedef struct {
  eddy_block *block;
  eddy_node *after; /* the node before them; NULL if they start the block */
  eddy_node *last;  /* NULL if they end it */
} eddy_node_span;

typedef struct {
  eddy_node_span forward; /* in the builder's block, or in one around it */
  /* Distinct floats, float arrays or lists of them, from before the span or from its own block.
     An array that the span stores to shares no memory with another from before the span. */
  eddy_value *const *inputs;
  int input_count;
  /* Each cotangent has its output's dtype, and broadcasts to its shape. Other outputs than floats
     are passed over. */
  eddy_value *const *outputs, *const *cotangents;
  int output_count;
} eddy_derivative;

/* Rewrites the calls and tries from the start of a span to the end of its block, so that they have
   gradients. Results are replaced as by eddy_replace. All that follows needs it done. */
void eddy_normalize_span(eddy_builder *b, eddy_node_span span);

/* Gives a new value of each input's type and shape. Fails with EDDY_UNSUPPORTED, at its line, on an
   operation that has no rule and lies between an input and an output. Frees the module's scratch.
 */
eddy_value **eddy_differentiate(eddy_builder *b, const eddy_derivative *derivative);

/* Forward mode: gives a new tangent for each output, which may be a list of floats too. Each of
   `tangents` has its input's type and shape, and comes from before the span. There are no
   cotangents. If the builder stands in an inner block, the span is built again there; `out_changed`
   is the span that has gained tangents. Fails, and frees the scratch, as eddy_differentiate does.
 */
eddy_value **eddy_push_forward(eddy_builder *b, const eddy_derivative *derivative,
                               eddy_value *const *tangents, eddy_node_span *out_changed);

/* A copy of any value that shares nothing with it, and so can be an input. */
eddy_value *eddy_build_independent(eddy_builder *b, eddy_value *value);
/* A copy of any value that no gradient passes through. */
eddy_value *eddy_build_stopped(eddy_builder *b, eddy_value *value);

/* Keeps those of some independent inputs that the span may store to, and returns how many they are.
   Makes the span fail where such a store would show that an input is a copy. */
int eddy_keep_stored(eddy_builder *b, eddy_node_span span, eddy_value **inputs, int count);

/* Keeps those of the outputs from which a gradient may reach an input, and returns how many they
   are. `kept` may be the outputs' own array. Cotangents are not read, and lists count too. */
int eddy_keep_active(const eddy_derivative *derivative, eddy_value **kept);

/* Makes the first block of a switch a checkpoint: gradients keep what it reads, and run it again.
 */
void eddy_mark_checkpoint(eddy_node *node);
/* Makes a switch a custom rule (ir/access.h). Its block must hold nothing but the function's code,
   which starts from copies of the arguments, unless the rule is not staged. */
void eddy_mark_custom_rule(eddy_node *node, int output_count, bool is_staged);

#endif
