/* The inference of kinds. It reads the tree as parsed, before any lowering. */
#include "translate/kinds.h"

#include "translate/build.h"

#define AS_NAME(kind) #kind,
const char *const eddy_kind_names[EDDY_KIND_COUNT] = {EDDY_KINDS(AS_NAME)};

enum { TENSORS = EDDY_KIND_TENSOR | EDDY_KIND_PADDLE_RETURN_TYPES };

typedef struct {
  eddy_tree *tree;
  eddy_libraries libraries;
  eddy_kind_scope *scope, *last;
} inference;

static unsigned infer(inference *in, eddy_syn *node);

static void infer_children(inference *in, eddy_syn *node) {
  for (size_t i = 0; i < eddy_syn_count(node); i++) infer(in, eddy_syn_children(node)[i]);
}

static eddy_kind_scope *open_scope(inference *in, eddy_syn *node) {
  eddy_kind_scope *scope = eddy_tree_alloc(in->tree, sizeof *scope);
  scope->parent = in->scope;
  scope->node = node;
  if (in->last) in->last->next = scope;
  in->scope = in->last = scope;
  return scope;
}

static const eddy_kind_binding *look_up(const inference *in, const eddy_syn *name) {
  for (const eddy_kind_scope *scope = in->scope; scope; scope = scope->parent)
    for (const eddy_kind_binding *binding = scope->bindings; binding; binding = binding->next)
      if (binding->name == name) return binding;
  return NULL;
}

static eddy_kind_binding *bind_name(inference *in, eddy_syn *name, unsigned kinds) {
  eddy_kind_binding **link = &in->scope->bindings;
  while (*link && (*link)->name != name) link = &(*link)->next;
  if (!*link) *link = eddy_tree_alloc(in->tree, sizeof **link);
  **link = (eddy_kind_binding){.next = (*link)->next, .name = name, .kinds = kinds};
  return *link;
}

static bool is_display(const eddy_syn *node) { return IS(node, Tuple) || IS(node, List); }

/* `value` is the expression that is assigned, if there is one to match a tuple against. */
static void assign(inference *in, eddy_syn *target, const eddy_syn *value, unsigned kinds) {
  if (IS(target, Name)) {
    target->kinds = bind_name(in, target->Name.id, kinds)->kinds;
  } else if (is_display(target)) {
    const eddy_syn *targets = target->Tuple.elts;
    bool paired = value && is_display(value) && value->Tuple.elts->count == targets->count;
    for (size_t i = 0; i < targets->count; i++) {
      const eddy_syn *item = paired ? value->Tuple.elts->items[i] : NULL;
      assign(in, targets->items[i], item, item ? item->kinds : kinds);
    }
  }
}

static unsigned combine_two(unsigned a, unsigned b) {
  if (a == b || b == EDDY_KIND_UNKNOWN) return a;
  if (a == EDDY_KIND_UNKNOWN) return b;
  if (a < EDDY_KIND_BOOLEAN || b < EDDY_KIND_BOOLEAN) return EDDY_KIND_UNKNOWN;
  if ((a | b) == (EDDY_KIND_TENSOR | EDDY_KIND_NUMPY_NDARRAY)) return EDDY_KIND_UNKNOWN;
  return a > b ? a : b;
}

static unsigned combine(unsigned left, unsigned right) {
  unsigned kinds = 0;
  for (unsigned a = 1; a <= left; a <<= 1)
    for (unsigned b = 1; b <= right; b <<= 1)
      if ((left & a) && (right & b)) kinds |= combine_two(a, b);
  return kinds;
}

/* The `c` of `a.b.c`. */
static const eddy_syn *last_name(const eddy_syn *node) {
  if (IS(node, Attribute)) return node->Attribute.attr;
  return IS(node, Name) ? node->Name.id : NULL;
}

static unsigned annotated(const eddy_syn *annotation) {
  static const struct {
    const char *name;
    unsigned kind;
  } types[] = {
      {"bool", EDDY_KIND_BOOLEAN},
      {"int", EDDY_KIND_INT},
      {"float", EDDY_KIND_FLOAT},
      {"str", EDDY_KIND_STRING},
      {"set", EDDY_KIND_SET},
      {"dict", EDDY_KIND_DICT},
      {"Tensor", EDDY_KIND_TENSOR},
      {"Variable", EDDY_KIND_TENSOR},
      {"ndarray", EDDY_KIND_NUMPY_NDARRAY},
  };
  for (size_t i = 0; i < sizeof types / sizeof *types; i++)
    if (eddy_syn_spells(last_name(annotation), types[i].name)) return types[i].kind;
  return EDDY_KIND_UNKNOWN;
}

static unsigned value_or_annotation(const eddy_syn *value, const eddy_syn *annotation) {
  if (value && (value->kinds & ~(unsigned)(EDDY_KIND_UNKNOWN | EDDY_KIND_STATEMENT)))
    return value->kinds;
  return annotated(annotation);
}

static const eddy_syn *default_of(const eddy_syn *arguments, size_t parameter) {
  const eddy_syn *defaults = arguments->arguments.defaults;
  size_t positional = arguments->arguments.posonlyargs->count + arguments->arguments.args->count;
  if (parameter < positional) {
    size_t from_end = positional - parameter;
    return from_end <= defaults->count ? defaults->items[defaults->count - from_end] : NULL;
  }
  size_t first_keyword = positional + (arguments->arguments.vararg ? 1 : 0);
  defaults = arguments->arguments.kw_defaults;
  if (parameter < first_keyword || parameter - first_keyword >= defaults->count) return NULL;
  return defaults->items[parameter - first_keyword];
}

/* Returns the kinds of the function's results. */
static unsigned infer_function(inference *in, eddy_syn *node, eddy_syn *arguments, eddy_syn *body) {
  infer(in, arguments);
  eddy_kind_scope *scope = open_scope(in, node);
  const eddy_syn *parameters = eddy_syn_parameters(in->tree, arguments);
  for (size_t i = 0; i < parameters->count; i++) {
    eddy_syn *parameter = parameters->items[i];
    parameter->kinds = value_or_annotation(default_of(arguments, i), parameter->arg.annotation);
    bind_name(in, parameter->arg.arg, parameter->kinds);
  }
  infer(in, body);
  in->scope = scope->parent;
  return scope->results ? scope->results : EDDY_KIND_UNKNOWN;
}

static unsigned called(const inference *in, const eddy_syn *function) {
  if (eddy_syn_spells(last_name(function), "to_variable")) return EDDY_KIND_TENSOR;
  const eddy_syn *root = function;
  while (IS(root, Attribute)) root = root->Attribute.value;
  if (!IS(root, Name)) return EDDY_KIND_STATEMENT;
  const eddy_kind_binding *local = look_up(in, root->Name.id);
  if (!local && eddy_syn_contains(in->libraries.paddle, root->Name.id))
    return EDDY_KIND_PADDLE_RETURN_TYPES;
  if (!local && eddy_syn_contains(in->libraries.numpy, root->Name.id))
    return EDDY_KIND_NUMPY_NDARRAY;
  if (root != function) return EDDY_KIND_STATEMENT;
  return local && local->is_function ? local->kinds : EDDY_KIND_UNKNOWN;
}

/* The kinds of a node whose children have theirs. */
static unsigned conclude(inference *in, eddy_syn *node) {
  switch (node->kind) {
  case EDDY_SYN_Constant:
    return node->Constant.value ? node->Constant.value->kinds : EDDY_KIND_NONE;
  case EDDY_SYN_Literal: return node->kinds;
  case EDDY_SYN_JoinedStr: return EDDY_KIND_STRING;
  case EDDY_SYN_Set: return EDDY_KIND_SET;
  case EDDY_SYN_Dict: return EDDY_KIND_DICT;
  case EDDY_SYN_Compare:
  case EDDY_SYN_BoolOp: return EDDY_KIND_BOOLEAN;
  case EDDY_SYN_UnaryOp:
    return eddy_syn_spells(node->UnaryOp.op, "Not") ? EDDY_KIND_BOOLEAN
                                                    : node->UnaryOp.operand->kinds;
  case EDDY_SYN_BinOp: return combine(node->BinOp.left->kinds, node->BinOp.right->kinds);
  case EDDY_SYN_Call: return called(in, node->Call.func);
  case EDDY_SYN_Subscript:
    return node->Subscript.value->kinds & TENSORS ? EDDY_KIND_TENSOR : EDDY_KIND_STATEMENT;
  case EDDY_SYN_Name: {
    const eddy_kind_binding *binding = look_up(in, node->Name.id);
    return binding ? binding->kinds : EDDY_KIND_UNKNOWN;
  }
  case EDDY_SYN_Assign:
    for (size_t i = 0; i < node->Assign.targets->count; i++)
      assign(in, node->Assign.targets->items[i], node->Assign.value, node->Assign.value->kinds);
    return node->Assign.value->kinds;
  case EDDY_SYN_NamedExpr:
    assign(in, node->NamedExpr.target, NULL, node->NamedExpr.value->kinds);
    return node->NamedExpr.value->kinds;
  case EDDY_SYN_AnnAssign: {
    unsigned kinds = value_or_annotation(node->AnnAssign.value, node->AnnAssign.annotation);
    assign(in, node->AnnAssign.target, NULL, kinds);
    return kinds;
  }
  case EDDY_SYN_AugAssign: {
    unsigned kinds = combine(node->AugAssign.target->kinds, node->AugAssign.value->kinds);
    assign(in, node->AugAssign.target, NULL, kinds);
    return kinds;
  }
  case EDDY_SYN_Return:
    in->scope->results |= node->Return.value ? node->Return.value->kinds : EDDY_KIND_NONE;
    return EDDY_KIND_STATEMENT;
  case EDDY_SYN_withitem:
    assign(in, node->withitem.optional_vars, NULL, EDDY_KIND_UNKNOWN);
    return EDDY_KIND_STATEMENT;
  default: return EDDY_KIND_STATEMENT;
  }
}

static unsigned infer(inference *in, eddy_syn *node) {
  if (!node) return 0;
  node->kinds = IS(node, Literal) ? node->kinds : EDDY_KIND_STATEMENT;
  switch (node->kind) {
  case EDDY_SYN_FunctionDef: {
    infer(in, node->FunctionDef.decorator_list);
    unsigned results = infer_function(in, node, node->FunctionDef.args, node->FunctionDef.body);
    bind_name(in, node->FunctionDef.name, results)->is_function = true;
    break;
  }
  case EDDY_SYN_Lambda: infer_function(in, node, node->Lambda.args, node->Lambda.body); break;
  case EDDY_SYN_AsyncFunctionDef:
  case EDDY_SYN_ClassDef:
  case EDDY_SYN_ListComp:
  case EDDY_SYN_SetComp:
  case EDDY_SYN_DictComp:
  case EDDY_SYN_GeneratorExp: {
    const eddy_kind_scope *scope = open_scope(in, node);
    infer_children(in, node);
    in->scope = scope->parent;
    break;
  }
  case EDDY_SYN_For:
  case EDDY_SYN_comprehension: { /* both begin with the iterable and the target */
    unsigned item = infer(in, node->For.iter) & TENSORS ? EDDY_KIND_TENSOR : EDDY_KIND_UNKNOWN;
    infer(in, node->For.target);
    assign(in, node->For.target, NULL, item);
    for (size_t i = 2; i < eddy_syn_count(node); i++) infer(in, node->fields[i]);
    break;
  }
  default: infer_children(in, node); node->kinds = conclude(in, node);
  }
  return node->kinds;
}

eddy_kind_scope *eddy_infer_kinds(eddy_tree *tree, eddy_syn *root, eddy_libraries libraries) {
  inference in = {.tree = tree, .libraries = libraries};
  eddy_kind_scope *outermost = open_scope(&in, IS(root, Module) ? root : NULL);
  infer(&in, root);
  return outermost;
}

static bool passes_trips_on(const eddy_syn *function) {
  static const char *const names[] = {"range", "enumerate", "zip", "reversed"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (IS(function, Name) && eddy_syn_spells(function->Name.id, names[i])) return true;
  return false;
}

bool eddy_tensor_decides(const eddy_syn *node) {
  if (node->kinds & TENSORS) return true;
  switch (node->kind) {
  case EDDY_SYN_Seq:
    for (size_t i = 0; i < node->count; i++)
      if (eddy_tensor_decides(node->items[i])) return true;
    return false;
  case EDDY_SYN_BoolOp: return eddy_tensor_decides(node->BoolOp.values);
  case EDDY_SYN_UnaryOp: return eddy_tensor_decides(node->UnaryOp.operand);
  case EDDY_SYN_Compare: {
    const eddy_syn *op = node->Compare.ops->items[0];
    if (eddy_syn_spells(op, "Is") || eddy_syn_spells(op, "IsNot")) return false;
    return eddy_tensor_decides(node->Compare.left) ||
           eddy_tensor_decides(node->Compare.comparators);
  }
  case EDDY_SYN_Subscript: /* x.numpy()[0] */
    return IS(node->Subscript.value, Call) && eddy_tensor_decides(node->Subscript.value);
  case EDDY_SYN_Call: {
    const eddy_syn *function = node->Call.func;
    if (IS(function, Attribute)) return eddy_tensor_decides(function->Attribute.value);
    return passes_trips_on(function) && eddy_tensor_decides(node->Call.args);
  }
  default: return false;
  }
}
