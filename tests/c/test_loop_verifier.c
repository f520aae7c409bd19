/* The loop IR's verifier accepts a sound program, and names the fault in each broken one. */
#include <stdio.h>
#include <string.h>

#include "loops/lir.h"

static eddy_expr real(eddy_lir *lir) { return eddy_mutable(lir, eddy_value_of(EDDY_F64), NULL); }
static eddy_expr whole(eddy_lir *lir) { return eddy_mutable(lir, eddy_value_of(EDDY_I64), NULL); }

static void put(eddy_lir *lir, eddy_stmt_kind kind) { eddy_append(lir, (eddy_stmt){.kind = kind}); }

static void put_check(eddy_lir *lir) {
  eddy_append(lir, (eddy_stmt){EDDY_STMT_CHECK, .check.holds = eddy_int(lir, 1)});
}

static void open_nest(eddy_lir *lir) {
  eddy_open_stmt(lir, (eddy_stmt){EDDY_STMT_NEST, .task.is_outlined = eddy_int(lir, 1)});
}

/* Gives the counter. */
static eddy_expr open_loop(eddy_lir *lir, bool is_vector) {
  eddy_expr begin = eddy_int(lir, 0), end = eddy_int(lir, 4);
  return eddy_use(lir, eddy_open_for(lir, begin, end, 1, eddy_int(lir, is_vector))->var);
}

/* ---- The programs. The verifier does not mind that their last lists stay open. ---- */

static void sound_nest(eddy_lir *lir) {
  eddy_expr array = eddy_stack_array(lir, EDDY_F64, 4), value = real(lir);
  put_check(lir);
  open_nest(lir);
  eddy_expr i = open_loop(lir, true);
  eddy_assign(lir, eddy_load(lir, array, i, EDDY_LOAD_VOLATILE), value);
}

static void counter_after_its_loop(eddy_lir *lir) {
  eddy_expr i = open_loop(lir, false);
  eddy_close(lir);
  eddy_let(lir, i);
}

static void variable_of_the_other_arm(eddy_lir *lir) {
  eddy_stmt *branch = eddy_open_if(lir, whole(lir));
  eddy_expr x = real(lir);
  eddy_open_else(lir, branch);
  eddy_let(lir, x);
}

static void second_definition(eddy_lir *lir) {
  eddy_append(lir, (eddy_stmt){EDDY_STMT_LET, .var = real(lir)->var, .value = eddy_int(lir, 0)});
}

static void let_of_another_type(eddy_lir *lir) {
  eddy_let_as(lir, eddy_value_of(EDDY_F32), real(lir));
}

static void operands_of_two_dtypes(eddy_lir *lir) {
  eddy_expr x = real(lir), n = whole(lir);
  eddy_let(lir, eddy_scalar(lir, EDDY_OP_ADD, EDDY_PLAIN_FORM, EDDY_F64, x, n));
}

static void real_index(eddy_lir *lir) {
  eddy_expr array = eddy_stack_array(lir, EDDY_F64, 4);
  eddy_let(lir, eddy_load(lir, array, real(lir), EDDY_LOAD_VOLATILE));
}

static void assignment_to_a_let(eddy_lir *lir) {
  eddy_expr x = real(lir);
  eddy_assign(lir, eddy_let(lir, x), x);
}

static void assignment_of_another_type(eddy_lir *lir) {
  eddy_expr n = whole(lir);
  eddy_assign(lir, n, real(lir));
}

static void nest_that_assigns_outside(eddy_lir *lir) {
  eddy_expr x = real(lir);
  open_nest(lir);
  eddy_assign(lir, x, x);
}

static void nest_in_a_nest(eddy_lir *lir) {
  open_nest(lir);
  open_nest(lir);
}

static void check_in_a_nest(eddy_lir *lir) {
  open_nest(lir);
  put_check(lir);
}

static void poll_in_a_nest(eddy_lir *lir) {
  open_nest(lir);
  EDDY_DO(lir, POLL, NULL);
}

static void break_without_a_loop(eddy_lir *lir) { put(lir, EDDY_STMT_BREAK); }

static void break_in_a_vector_loop(eddy_lir *lir) {
  open_loop(lir, true);
  put(lir, EDDY_STMT_BREAK);
}

static void guard_without_versions(eddy_lir *lir) { eddy_guard(lir, whole(lir)); }

static void call_with_an_argument_too_many(eddy_lir *lir) {
  eddy_expr x = real(lir);
  lir->functions = EDDY_NEW(lir->arena, eddy_function, 1);
  eddy_append(lir, (eddy_stmt){EDDY_STMT_CALL, .task.arguments = eddy_tuple(lir, &x, 1),
                               .callee = lir->functions});
}

static const char SOUND[] = "no fault";

static const struct {
  void (*build)(eddy_lir *lir);
  const char *fault;
  bool is_final;
} cases[] = {
    {sound_nest, SOUND, false},
    {sound_nest, "the passes have left", true},
    {counter_after_its_loop, "out of scope", false},
    {variable_of_the_other_arm, "out of scope", false},
    {second_definition, "defined twice", false},
    {let_of_another_type, "a let's type", false},
    {operands_of_two_dtypes, "wrong dtype", false},
    {real_index, "a bad load", false},
    {assignment_to_a_let, "cannot change", false},
    {assignment_of_another_type, "wrong type", false},
    {nest_that_assigns_outside, "an outer variable", false},
    {nest_in_a_nest, "a nest within a nest", false},
    {check_in_a_nest, "a stray check", false},
    {poll_in_a_nest, "out of place", false},
    {break_without_a_loop, "a stray exit", false},
    {break_in_a_vector_loop, "a stray exit", false},
    {guard_without_versions, "a stray guard", false},
    {call_with_an_argument_too_many, "does not fit", false},
};

int main(void) {
  bool has_failed = false;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    eddy_arena arena = {0};
    eddy_lir lir;
    eddy_lir_init(&lir, &arena);
    cases[i].build(&lir);
    eddy_status status = eddy_lir_verify(&lir, cases[i].is_final);
    const char *found = status ? status->message : SOUND;
    if (!strstr(found, cases[i].fault)) {
      fprintf(stderr, "case %zu gives '%s', not '%s'\n", i, found, cases[i].fault);
      has_failed = true;
    }
    eddy_status_destroy(status);
    eddy_arena_deinit(&arena);
  }
  return has_failed;
}
