/* Gradients at repeated eigenvalues and singular values. Where a result uses both values and
   vectors, their cotangents say nothing of the perturbations that mix two vectors of one value: the
   rule gives 0 / 0. That is harmless if no input can cause such a perturbation, as when the values
   are equal by construction. So the rules take it for zero, and a run that met a tie pulls back a
   probe in its place. If the probe reaches an input, the gradient is refused. */
#include <math.h>

#include "autodiff/rules.h"

static const char refusal[] =
    "TranslationError:this derivative cannot be found from vectors whose eigenvalues or singular "
    "values repeat or vanish; move the matrix off that point, or use solve, cholesky, slogdet or "
    "pinv";

void eddy_probe_ties(eddy_terms *terms, const char *tied, const char *probe) {
  eddy_builder *b = terms->r->b;
  eddy_ties *ties = terms->r->ties;
  if (ties->probing) {
    eddy_formula(terms, probe);
    return;
  }
  eddy_value *met = eddy_reduce_all(b, eddy_formula(terms, tied), EDDY_OP_ADD);
  if (terms->r->analysis.holds_gradient) { /* a probe speaks for the first order only */
    eddy_build_check(b, eddy_build_one(b, EDDY_OP_INVERT, met), refusal, NULL);
    return;
  }
  ties->loc = b->loc;
  ties->tolerance = fmax(ties->tolerance, sqrt(eddy_rounding(terms->dtype)));
  eddy_add_into(b, ties->met, met);
}

static void check_negligible(eddy_builder *b, eddy_value *effect, double tolerance) {
  if (!effect) return;
  if (eddy_is_list(effect->type)) {
    eddy_counted_loop loop = eddy_open_loop(b, eddy_build_one(b, EDDY_OP_LIST_LENGTH, effect));
    check_negligible(b, EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(effect, loop.trip)), tolerance);
    eddy_close_loop(b, &loop);
    return;
  }
  eddy_value *size = EDDY_APPLY(b, ABSOLUTE, EDDY_OPERANDS(effect));
  eddy_value *is_small =
      EDDY_APPLY(b, LESS, EDDY_OPERANDS(size, eddy_real(b, effect->type.dtype, tolerance)));
  eddy_build_check(b, eddy_reduce_all(b, is_small, EDDY_OP_MULTIPLY), refusal, NULL);
}

void eddy_differentiate_checked(eddy_builder *b, const eddy_derivative *derivative,
                                eddy_value **out_gradients) {
  eddy_arena *arena = &b->module->scratch;
  eddy_derivative again = *derivative;
  if (!again.forward.last) again.forward.last = again.forward.block->last;
  eddy_ties ties = {.met = EDDY_EMIT(b, FULL, EDDY_OPERANDS(eddy_build_bool(b, false)))};
  eddy_differentiate_into(b, &again, NULL, &ties, out_gradients);
  if (!ties.tolerance || b->status) return;

  eddy_loc loc = b->loc;
  eddy_value *met = eddy_build_one(b, EDDY_OP_ITEM, ties.met);
  eddy_cursor outside = eddy_move_into_new_block(b);
  eddy_value **zeros = EDDY_NEW(arena, eddy_value *, again.output_count);
  for (int i = 0; i < again.output_count; i++)
    if (eddy_is_float(again.outputs[i]->type))
      zeros[i] = eddy_real(b, again.outputs[i]->type.dtype, 0);
  again.cotangents = zeros;
  ties.probing = true;
  eddy_value **effects = EDDY_NEW(arena, eddy_value *, again.input_count);
  eddy_differentiate_into(b, &again, NULL, &ties, effects);
  b->loc = ties.loc;
  for (int i = 0; i < again.input_count; i++) check_negligible(b, effects[i], ties.tolerance);
  b->loc = loc;
  eddy_block *probed = eddy_leave_block(b, outside, NULL);
  eddy_build_switch(b, met, probed, eddy_block_create(b->block));
}
