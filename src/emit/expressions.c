/* Expressions and types in C's syntax, with the spelling of each intrinsic. */
#include "emit/expressions.h"

#include <math.h>
#include <string.h>

#include "emit/units.h"

/* Here $T is also the C type of the intrinsic's dtype, and $S its suffix. #0 is an operand that
   needs its parentheses. */
static const char *const spellings[EDDY_INTRINSIC_COUNT] = {
    [EDDY_IN_LEAST] = "eddy_least($*)",
    [EDDY_IN_CHECKED_PRODUCT] = "eddy_times($*)",
    [EDDY_IN_WRAPPED] = "eddy_wrapped($*)",
    [EDDY_IN_MARGINS] = "eddy_margins($*)",
    [EDDY_IN_WITHIN] = "eddy_within($*)",
    [EDDY_IN_IS_MODEST] = "eddy_is_modest($*)",
    [EDDY_IN_SLICE_FIRST] = "eddy_slice_range($*).first",
    [EDDY_IN_SLICE_COUNT] = "eddy_slice_range($*).count",
    [EDDY_IN_IS_INNER_ROW] = "eddy_is_inner_row($*)",
    [EDDY_IN_RING_ROW] = "eddy_ring_row($*)",
    [EDDY_IN_CONVERT] = "($T)#0",
    [EDDY_IN_MADD] = "eddy_madd_$S($*)",
    [EDDY_IN_SUM_ERROR] = "eddy_sum_error($*)",
    [EDDY_IN_COMPENSATED] = "eddy_compensated($*)",
    [EDDY_IN_IS_FAR] = "eddy_is_far_$S($*)",
    [EDDY_IN_MASKED] = "eddy_masked_$S($*)",
    [EDDY_IN_ABOVE] = "EDDY_ABOVE($*)",
    [EDDY_IN_BELOW] = "EDDY_BELOW($*)",
    [EDDY_IN_BISECT] = "EDDY_BISECT($*)",
    [EDDY_IN_SMALL_MATMUL] = "eddy_small_matmul_$S($*)",
    [EDDY_IN_SMALL_SOLVE] = "eddy_small_solve_$S($*)",
    [EDDY_IN_COPY] = "__builtin_memcpy($0, $1, #2 * sizeof($T))",
    [EDDY_IN_PART] = "part",
    [EDDY_IN_BEGIN] = "begin",
    [EDDY_IN_END] = "end",
    [EDDY_IN_SPEND] = "EDDY_SPEND($*)",
    [EDDY_IN_RUN] = "run",
    [EDDY_IN_CHARGE] = "fuel -= $0",
    [EDDY_IN_IS_OUT_OF_FUEL] = "(fuel < 0)",
    [EDDY_IN_POLL] = "EDDY_POLL()",
    [EDDY_IN_MARK] = "eddy_run_mark(run, $0)",
    [EDDY_IN_RANDOM_REAL] = "($T)run->services->random_real($*, 0)",
    [EDDY_IN_RANDOM_INTEGER] = "($T)run->services->random_integer($*)",
    [EDDY_IN_ARGUMENT] = "(arguments + $0)",
    [EDDY_IN_RESULT] = "(results + $0)",
    [EDDY_IN_SLOT] = "(slots + $0)",
    [EDDY_IN_KERNEL] = "EDDY_CALL($*)",
    [EDDY_IN_GUARDED_KERNEL] = "EDDY_ATTEMPT($*)",
    [EDDY_IN_FAILURE] = "run->services->run_fail(sites + $0, $1, $2, $3)",
    [EDDY_IN_DEEPEN] = "EDDY_DEEPEN($0)",
    [EDDY_IN_SHARE] = "EDDY_SHARE_CALL(routine_$0, $1, $2)",
    [EDDY_IN_INVOKE] = "EDDY_INVOKE(routine_$0, $1)",
    [EDDY_IN_IS_DEEP] = "EDDY_IS_DEEP()",
    [EDDY_IN_FRAME] = "frame",
    [EDDY_IN_RESUME] = "fuel = run->fuel",
    [EDDY_IN_UNREACHABLE] = "__builtin_trap()",
    [EDDY_IN_ELEMENTS_AT] = "(($T *)#0)",
    [EDDY_IN_ARRAY_AT] = "((eddy_array *)#0)",
    [EDDY_IN_LIST_AT] = "(*(eddy_list **)#0)",
    [EDDY_IN_PUT_LIST] = "*(eddy_list **)#0 = $1",
    [EDDY_IN_DATA] = "(($T *)#0->data)",
    [EDDY_IN_BUFFER_OF] = "#0->buffer",
    [EDDY_IN_IS_READ_ONLY] = "#0->read_only",
    [EDDY_IN_SIZE] = "#0->dims[$1].size",
    [EDDY_IN_STRIDE] = "#0->dims[$1].stride",
    [EDDY_IN_DESCRIBE] = "eddy_describe($*)",
    [EDDY_IN_SET_AXIS] = "#0->dims[$1] = (eddy_dim){$2, $3}",
    [EDDY_IN_NEW_BUFFER] = "run->services->buffer_create(run, $0, sizeof($T))",
    [EDDY_IN_REUSE_BUFFER] = "eddy_reuse_buffer(run, $0, $1, $2, sizeof($T))",
    [EDDY_IN_RETAIN_BUFFER] = "eddy_buffer_retain($0)",
    [EDDY_IN_RELEASE_BUFFER] = "eddy_buffer_release(run, $0)",
    [EDDY_IN_LENGTH] = "#0->length",
    [EDDY_IN_ITEMS] = "#0->items",
    [EDDY_IN_ITEM_BYTES] = "#0->item_bytes",
    [EDDY_IN_STORAGE] = "#0->storage",
    [EDDY_IN_SET_LENGTH] = "#0->length = $1",
    [EDDY_IN_PACK] = "eddy_list_pack($0, #1 * sizeof($T))",
    [EDDY_IN_HAS_ROOM] = "eddy_has_room(run, $0)",
    [EDDY_IN_RESERVE] = "run->services->list_reserve(run, $*)",
    [EDDY_IN_RETAIN_LIST] = "eddy_list_retain($0)",
    [EDDY_IN_RELEASE_LIST] = "eddy_list_release(run, $0)",
};

static void emit_int(eddy_emitter *e, eddy_expr x) {
  const char *digits = eddy_digits_of(e->out->arena, x);
  const char *suffix = x->value >= -INT32_MAX && x->value <= INT32_MAX ? "" : "LL";
  if (x->value == INT64_MIN)
    EDDY_PUT(e, "INT64_MIN");
  else
    EDDY_PUT(e, x->value < 0 ? "(%s%s)" : "%s%s", digits, suffix);
}

static void emit_literal(eddy_emitter *e, eddy_expr x) {
  const char *digits = eddy_digits_of(e->out->arena, x);
  const char *suffix = x->dtype == EDDY_U64 ? "ULL" : x->dtype == EDDY_F32 ? "f" : "";
  if (digits) {
    EDDY_PUT(e, *digits == '-' ? "(%s%s)" : "%s%s", digits, suffix);
    return;
  }
  eddy_slot slot = {.i64 = x->value};
  double value = x->dtype == EDDY_F32 ? slot.f32 : slot.f64;
  EDDY_PUT(e, isnan(value) ? "(%s__builtin_nan%s(\"\"))" : "(%s__builtin_inf%s())",
           signbit(value) ? "-" : "", suffix);
}

static void emit_type(eddy_emitter *e, eddy_lir_type type) {
  static const char *const handles[] = {[EDDY_LIR_BUFFER] = "eddy_buffer",
                                        [EDDY_LIR_LIST] = "eddy_list",
                                        [EDDY_LIR_ARRAY] = "eddy_array",
                                        [EDDY_LIR_RUN] = "eddy_run",
                                        [EDDY_LIR_ADDRESS] = "char"};
  const char *handle = handles[type.kind];
  EDDY_PUT(e, "%s %s", handle ? handle : eddy_dtypes[type.dtype].c_type,
           type.kind == EDDY_LIR_VALUE ? "" : "*");
}

static void emit_var(eddy_emitter *e, const eddy_var *var) {
  if (!var->cell) {
    eddy_print_var(var, e->out);
    return;
  }
  EDDY_PUT(e, var->is_in_cells ? "((" : "(*(");
  emit_type(e, var->type);
  EDDY_PUT(e, "%s)(cells + %lld))", var->is_in_cells ? "" : "*", (long long)var->cell);
}

static void emit_bare(eddy_emitter *e, eddy_expr x);

static void emit_typed(eddy_emitter *e, const char *template, const eddy_expr *operands, int count,
                       eddy_dtype dtype) {
  for (const char *at = template; *at; at += 2) {
    size_t plain = strcspn(at, "$#");
    eddy_text_append(e->out, at, plain);
    if (!*(at += plain)) return;
    if (at[1] == 'T' || at[1] == 'S') {
      EDDY_PUT(e, "%s", at[1] == 'T' ? eddy_dtypes[dtype].c_type : eddy_dtypes[dtype].suffix);
      e->function->dtypes |= (unsigned)(at[1] == 'S') << dtype;
    } else if (at[1] != '*') {
      (*at == '$' ? emit_bare : eddy_emit_expr)(e, operands[at[1] - '0']);
    }
    for (int i = 0; at[1] == '*' && i < count; i++) {
      EDDY_PUT(e, "%s", i ? ", " : "");
      emit_bare(e, operands[i]);
    }
  }
}

void eddy_emit_template(eddy_emitter *e, const char *template, const eddy_expr *operands,
                        int count) {
  emit_typed(e, template, operands, count, EDDY_I64);
}

static void emit_bare(eddy_emitter *e, eddy_expr x) {
  static const char *const forms[] = {"", "lane_", "running_", "fold_", "single_", "near_"};
  const char *template = "";
  switch (x->kind) {
  case EDDY_EXPR_INT: emit_int(e, x); break;
  case EDDY_EXPR_LITERAL: emit_literal(e, x); break;
  case EDDY_EXPR_VAR: emit_var(e, x->var); break;
  case EDDY_EXPR_OPERATOR:
    if (x->count > 1) eddy_emit_expr(e, x->operands[0]);
    EDDY_PUT(e, x->count > 1 ? " %s " : "%s", eddy_operators[x->code].symbol);
    eddy_emit_expr(e, x->operands[x->count - 1]);
    break;
  case EDDY_EXPR_SCALAR:
    EDDY_PUT(e, "eddy_%s%s", forms[x->value], eddy_ops[x->code].name);
    e->function->uses_special_functions |= eddy_op_has_flag(x->code, EDDY_SPECIAL);
    template = "_$S($*)";
    break;
  case EDDY_EXPR_CAST:
    EDDY_PUT(e, "eddy_cast_%s", eddy_dtypes[x->type.dtype].suffix);
    e->function->dtypes |= 1U << x->type.dtype;
    template = "_$S($*)";
    break;
  case EDDY_EXPR_SELECT: template = "#0 ? #1 : #2"; break;
  case EDDY_EXPR_LOAD: template = "#0[$1]"; break;
  case EDDY_EXPR_TUPLE: template = x->count ? "{$*}" : "{0}"; break;
  case EDDY_EXPR_INTRINSIC:
    template = spellings[x->code];
    e->function->uses_matrices |= x->code == EDDY_IN_SMALL_MATMUL || x->code == EDDY_IN_SMALL_SOLVE;
    break;
  case EDDY_EXPR_VERSIONED: break; /* the verifier has seen that none is left */
  }
  emit_typed(e, template, x->operands, x->count, x->dtype);
}

void eddy_emit_expr(eddy_emitter *e, eddy_expr x) {
  bool is_compound = x->kind == EDDY_EXPR_OPERATOR || x->kind == EDDY_EXPR_SELECT;
  EDDY_PUT(e, "%s", is_compound ? "(" : "");
  emit_bare(e, x);
  EDDY_PUT(e, "%s", is_compound ? ")" : "");
}

void eddy_emit_declarator(eddy_emitter *e, const eddy_var *var) {
  if (!var->cell) emit_type(e, var->type);
  emit_var(e, var);
}
