/* Routes expressions through the runtime, in Python's order of evaluation. */
#include <assert.h>

#include "translate/build.h"
#include "translate/kinds.h"
#include "translate/lower.h"

const char *eddy_operator_name(const eddy_syn *op, bool in_place) {
  static const struct {
    const char *class_name, *name, *in_place;
  } operators[] = {
      {"Add", "add", "iadd"},
      {"Sub", "sub", "isub"},
      {"Mult", "mul", "imul"},
      {"Div", "truediv", "itruediv"},
      {"FloorDiv", "floordiv", "ifloordiv"},
      {"Mod", "mod", "imod"},
      {"Pow", "pow", "ipow"},
      {"MatMult", "matmul", "imatmul"},
      {"LShift", "lshift", "ilshift"},
      {"RShift", "rshift", "irshift"},
      {"BitAnd", "and_", "iand"},
      {"BitOr", "or_", "ior"},
      {"BitXor", "xor", "ixor"},
      {"USub", "neg", NULL},
      {"UAdd", "pos", NULL},
      {"Invert", "invert", NULL},
      {"Not", "not_", NULL},
      {"Lt", "lt", NULL},
      {"LtE", "le", NULL},
      {"Gt", "gt", NULL},
      {"GtE", "ge", NULL},
      {"Eq", "eq", NULL},
      {"NotEq", "ne", NULL},
      {"Is", "is_", NULL},
      {"IsNot", "is_not", NULL},
      {"In", "in_", NULL},
      {"NotIn", "not_in", NULL},
  };
  size_t i = 0;
  while (!eddy_syn_spells(op, operators[i].class_name)) {
    i++;
    assert(i < sizeof operators / sizeof *operators);
  }
  return in_place ? operators[i].in_place : operators[i].name;
}

eddy_syn *eddy_lower_unsupported(eddy_tree *tree, const eddy_syn *node) {
  if (eddy_syn_spells(node, "TryStar"))
    return eddy_build_refusal(tree, "`except*` cannot be compiled", "use a plain `except`");
  if (IS(node, ClassDef))
    return eddy_build_refusal(tree, "a class cannot be defined in compiled code",
                              "define it outside the function");
  if (IS(node, Yield) || IS(node, YieldFrom))
    return eddy_build_refusal(tree, "the value of a `yield` cannot be used in compiled code",
                              "write the `yield` as a statement of its own");
  if (IS(node, Match))
    return eddy_build_refusal(tree, "sequence, mapping and class patterns cannot be compiled",
                              "match on values, or use `if`");
  if (IS(node, AsyncFunctionDef) || IS(node, comprehension))
    return eddy_build_refusal(tree, "asynchronous code cannot be compiled",
                              "move the computation into an ordinary function");
  return eddy_build_refusal(tree, "this syntax cannot be compiled",
                            "move it out of the compiled function");
}

static eddy_syn *lower(eddy_lowering *low, eddy_syn *node, bool is_test);

static eddy_syn *value(eddy_lowering *low, eddy_syn *node) { return lower(low, node, false); }

static eddy_syn *value_or_none(eddy_lowering *low, eddy_syn *node) {
  return node ? value(low, node) : eddy_build_none(low->tree);
}

static eddy_syn *thunk(eddy_lowering *low, eddy_syn *node, bool is_test) {
  return NODE(low->tree, Thunk, lower(low, node, is_test));
}

static eddy_syn *lower_children(eddy_lowering *low, eddy_syn *node) {
  for (size_t i = 0; i < eddy_syn_count(node); i++)
    eddy_syn_children(node)[i] = value(low, eddy_syn_children(node)[i]);
  return node;
}

/* Nests to the right, because `(a and b) and c` would ask a false `a` for its truth twice. */
static eddy_syn *lower_boolean(eddy_lowering *low, eddy_syn *node, bool is_test) {
  static const char *const names[2][2] = {{"logical_or", "logical_and"}, {"test_or", "test_and"}};
  eddy_syn *values = node->BoolOp.values;
  eddy_syn *first = lower(low, values->items[0], is_test);
  values->items++;
  values->count--;
  eddy_syn *rest = thunk(low, values->count == 1 ? values->items[0] : node, is_test);
  return RUNTIME(low->tree, names[is_test][eddy_syn_spells(node->BoolOp.op, "And")], first, rest);
}

static eddy_syn *lower_unary(eddy_lowering *low, eddy_syn *node) {
  const eddy_syn *op = node->UnaryOp.op;
  eddy_syn *operand = node->UnaryOp.operand;
  bool is_number = IS(operand, Constant) && (operand->kinds & (EDDY_KIND_INT | EDDY_KIND_FLOAT));
  if (is_number && eddy_syn_spells(op, "USub")) return node;
  return RUNTIME(low->tree, eddy_operator_name(op, false),
                 lower(low, operand, eddy_syn_spells(op, "Not")));
}

static eddy_syn *lower_comparison(eddy_lowering *low, eddy_syn *node) {
  eddy_tree *tree = low->tree;
  const eddy_syn *ops = node->Compare.ops;
  eddy_syn **operands = node->Compare.comparators->items;
  eddy_syn *left = value(low, node->Compare.left);
  if (ops->count == 1)
    return RUNTIME(tree, eddy_operator_name(ops->items[0], false), left, value(low, operands[0]));
  eddy_syn *args = SEQ(tree, left);
  for (size_t i = 0; i < ops->count; i++) {
    eddy_syn *op = eddy_build_runtime(tree, eddy_operator_name(ops->items[i], false));
    eddy_syn_push(tree, args,
                  eddy_build_tuple(tree, SEQ(tree, op, thunk(low, operands[i], false))));
  }
  return eddy_build_runtime_call(tree, "compare_chain", args);
}

/* super() reads its caller's frame, and a block's frame is not the method's. */
static void spell_out_super(eddy_lowering *low, eddy_syn *call) {
  eddy_tree *tree = low->tree;
  const eddy_syn *function = call->Call.func;
  if (!IS(function, Name) || !eddy_syn_spells(function->Name.id, "super")) return;
  if (call->Call.args->count || call->Call.keywords->count || !low->scope->self) return;
  eddy_syn *class_cell = eddy_syn_text(tree, "__class__");
  if (eddy_scope_find(low->scope, function->Name.id) || !eddy_scope_find(low->scope, class_cell))
    return;
  call->Call.args = SEQ(tree, eddy_build_load(tree, class_cell),
                        NODE(tree, Name, low->scope->self, LEAF(tree, Load)));
}

/* The runtime sees a call's arguments and a list's items again, so a starred one may stand for
   any number of them. */
static void splice_starred(eddy_tree *tree, const eddy_syn *items) {
  for (size_t i = 0; i < items->count; i++)
    if (IS(items->items[i], Starred))
      items->items[i]->Starred.value->Call.func = eddy_build_runtime(tree, "splice");
}

static eddy_syn *lower_call(eddy_lowering *low, eddy_syn *node) {
  spell_out_super(low, node);
  lower_children(low, node);
  splice_starred(low->tree, node->Call.args);
  eddy_syn *call = RUNTIME(low->tree, "call", node->Call.func);
  eddy_syn_extend(low->tree, call->Call.args, node->Call.args, 0);
  call->Call.keywords = node->Call.keywords;
  return call;
}

static eddy_syn *lower_dict(eddy_lowering *low, const eddy_syn *node) {
  eddy_tree *tree = low->tree;
  eddy_syn *items = EMPTY(tree);
  for (size_t i = 0; i < node->Dict.keys->count; i++) {
    eddy_syn *key = value(low, node->Dict.keys->items[i]);
    eddy_syn *item = value(low, node->Dict.values->items[i]);
    eddy_syn_push(tree, items,
                  key ? eddy_build_tuple(tree, SEQ(tree, key, item))
                      : NODE(tree, Starred, RUNTIME(tree, "spread_items", item), LEAF(tree, Load)));
  }
  return eddy_build_runtime_call(tree, "make_dict", items);
}

static eddy_syn *lower_formatted(eddy_lowering *low, const eddy_syn *node) {
  eddy_tree *tree = low->tree;
  long letter = node->FormattedValue.conversion->number;
  eddy_syn *conversion =
      letter < 0 ? eddy_build_none(tree) : eddy_build_string(tree, (char[]){(char)letter, 0});
  eddy_syn *formatted = value(low, node->FormattedValue.value);
  eddy_syn *spec = node->FormattedValue.format_spec;
  if (IS(spec, JoinedStr) && spec->JoinedStr.values->count == 1 &&
      IS(spec->JoinedStr.values->items[0], Constant))
    spec = spec->JoinedStr.values->items[0];
  return eddy_build_tuple(tree, SEQ(tree, formatted, conversion,
                                    spec ? value(low, spec) : eddy_build_string(tree, "")));
}

static eddy_syn *lower_by_kind(eddy_lowering *low, eddy_syn *node, bool is_test) {
  eddy_tree *tree = low->tree;
  switch (node->kind) {
  case EDDY_SYN_Name: eddy_scope_resolve(tree, low->scope, node); return node;
  case EDDY_SYN_NamedExpr:
    lower_children(low, node);
    if (node->NamedExpr.target->variable) node->NamedExpr.target->variable->is_volatile = true;
    return node;
  case EDDY_SYN_BoolOp: return lower_boolean(low, node, is_test);
  case EDDY_SYN_UnaryOp: return lower_unary(low, node);
  case EDDY_SYN_Compare: return lower_comparison(low, node);
  case EDDY_SYN_Call: return lower_call(low, node);
  case EDDY_SYN_Dict: return lower_dict(low, node);
  case EDDY_SYN_FormattedValue: return lower_formatted(low, node);
  case EDDY_SYN_Lambda: return eddy_lower_function(low, node);
  case EDDY_SYN_ListComp:
  case EDDY_SYN_SetComp:
  case EDDY_SYN_DictComp:
  case EDDY_SYN_GeneratorExp: return eddy_lower_comprehension(low, node);
  case EDDY_SYN_Set: return eddy_build_runtime_call(tree, "make_set", value(low, node->Set.elts));
  case EDDY_SYN_JoinedStr:
    return eddy_build_runtime_call(tree, "fstring", value(low, node->JoinedStr.values));
  case EDDY_SYN_BinOp:
    return RUNTIME(tree, eddy_operator_name(node->BinOp.op, false), value(low, node->BinOp.left),
                   value(low, node->BinOp.right));
  case EDDY_SYN_IfExp:
    return RUNTIME(tree, "if_exp", lower(low, node->IfExp.test, true),
                   thunk(low, node->IfExp.body, is_test), thunk(low, node->IfExp.orelse, is_test));
  case EDDY_SYN_Slice:
    return RUNTIME(tree, "slice", value_or_none(low, node->Slice.lower),
                   value_or_none(low, node->Slice.upper), value_or_none(low, node->Slice.step));
  case EDDY_SYN_Attribute:
    lower_children(low, node);
    if (!IS(node->Attribute.ctx, Load)) return node;
    return RUNTIME(tree, "getattr", node->Attribute.value,
                   NODE(tree, Constant, node->Attribute.attr));
  case EDDY_SYN_Subscript:
    lower_children(low, node);
    if (!IS(node->Subscript.ctx, Load)) return node;
    return RUNTIME(tree, "getitem", node->Subscript.value, node->Subscript.slice);
  case EDDY_SYN_Starred:
    lower_children(low, node);
    if (IS(node->Starred.ctx, Load))
      node->Starred.value = RUNTIME(tree, "spread", node->Starred.value);
    return node;
  case EDDY_SYN_List:
    lower_children(low, node);
    if (IS(node->List.ctx, Load)) splice_starred(tree, node->List.elts);
    return node;
  case EDDY_SYN_keyword:
    lower_children(low, node);
    if (!node->keyword.arg)
      node->keyword.value = RUNTIME(tree, "spread_mapping", node->keyword.value);
    return node;
  case EDDY_SYN_Yield:
  case EDDY_SYN_YieldFrom:
  case EDDY_SYN_Other: return eddy_lower_unsupported(tree, node);
  default: return lower_children(low, node);
  }
}

/* In a chain of methods over several lines, Python reports the line that names the attribute. */
static eddy_source_span reported_span(const eddy_syn *node) {
  const eddy_syn *named = IS(node, Call) ? node->Call.func : node;
  if (!IS(named, Attribute) || named->span.line == named->span.end_line) return node->span;
  return (eddy_source_span){named->span.end_line, -1, named->span.end_line, -1};
}

static eddy_syn *lower(eddy_lowering *low, eddy_syn *node, bool is_test) {
  if (!node) return NULL;
  if (IS(node, Seq) || node->generated) return lower_children(low, node);
  eddy_source_span outer = eddy_tree_enter(low->tree, reported_span(node));
  node = lower_by_kind(low, node, is_test);
  eddy_tree_leave(low->tree, outer);
  return node;
}

eddy_syn *eddy_lower_expression(eddy_lowering *low, eddy_syn *node) {
  return lower(low, node, false);
}

eddy_syn *eddy_lower_test(eddy_lowering *low, eddy_syn *node) { return lower(low, node, true); }
