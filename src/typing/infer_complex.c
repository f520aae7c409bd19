/* Type rules of the ops that take complex values apart and put them together, and the domains of
   the others among the dtypes that src/legalize removes. */
#include "runtime/stored.h"
#include "typing/rules.h"

/* Those that have a formula in src/legalize. */
static const eddy_op complex_ops[] = {
    EDDY_OP_ADD,     EDDY_OP_SUBTRACT, EDDY_OP_MULTIPLY,     EDDY_OP_DIVIDE, EDDY_OP_POWER,
    EDDY_OP_MAXIMUM, EDDY_OP_MINIMUM,  EDDY_OP_FMAX,         EDDY_OP_FMIN,   EDDY_OP_NEGATIVE,
    EDDY_OP_SIGN,    EDDY_OP_ABSOLUTE, EDDY_OP_RINT,         EDDY_OP_EQUAL,  EDDY_OP_NOT_EQUAL,
    EDDY_OP_LESS,    EDDY_OP_GREATER,  EDDY_OP_LESS_EQUAL,   EDDY_OP_ISNAN,  EDDY_OP_GREATER_EQUAL,
    EDDY_OP_ISINF,   EDDY_OP_ISFINITE, EDDY_OP_SQRT,         EDDY_OP_EXP,    EDDY_OP_EXP2,
    EDDY_OP_EXPM1,   EDDY_OP_LOG,      EDDY_OP_LOG2,         EDDY_OP_LOG10,  EDDY_OP_LOG1P,
    EDDY_OP_SIN,     EDDY_OP_COS,      EDDY_OP_TAN,          EDDY_OP_ARCSIN, EDDY_OP_ARCCOS,
    EDDY_OP_ARCTAN,  EDDY_OP_SINH,     EDDY_OP_COSH,         EDDY_OP_TANH,   EDDY_OP_ARCSINH,
    EDDY_OP_ARCCOSH, EDDY_OP_ARCTANH,  EDDY_OP_WITH_GRADIENT};

bool eddy_is_in_domain(eddy_op op, eddy_dtype dtype) {
  if (eddy_dtypes[dtype].kind != 'c')
    return eddy_ops[op].domain >> (dtype == EDDY_F16 ? EDDY_F32 : dtype) & 1;
  for (size_t i = 0; i < sizeof complex_ops / sizeof *complex_ops; i++)
    if (complex_ops[i] == op) return true;
  return false;
}

eddy_status eddy_require_real(const eddy_node *node) {
  if (!eddy_is_complex(node->operands[0]->type)) return EDDY_OK;
  return eddy_fail(EDDY_UNSUPPORTED, node->loc,
                   "eddy has no %s of complex numbers; work on .real and .imag",
                   eddy_ops[node->op].name);
}

eddy_status eddy_check_declared_types(const eddy_node *node) {
  int own = eddy_own_attr_count(node->op), count = node->operand_count + node->result_count;
  if (own < 0 || node->attr_count == own) return EDDY_OK;
  EDDY_REQUIRE(node, node->attr_count == own + count, "another number of attributes");
  for (int i = 0; i < count; i++) {
    eddy_type type = eddy_attr_as_type(node->attrs[own + i]);
    EDDY_REQUIRE(node,
                 !node->attrs[own + i] || (eddy_type_is_valid(type) && eddy_is_emulated(type) &&
                                           eddy_same_type(eddy_stored_type(type),
                                                          eddy_operand_or_result(node, i)->type)),
                 "values that store their declared types");
  }
  return EDDY_OK;
}

/* The result has as many of its first operand's sizes as both have. */
static eddy_value *give_sizes(eddy_node *node, eddy_type type) {
  const eddy_value *x = node->operands[0];
  eddy_value *result = eddy_give(node, 0, type);
  for (int axis = 0; eddy_is_array(type) && axis < type.rank && axis < x->type.rank; axis++)
    result->sizes[axis] = x->sizes[axis];
  return result;
}

eddy_status eddy_infer_real(eddy_node *node) {
  eddy_type type = node->operands[0]->type;
  EDDY_REQUIRE(node, eddy_is_complex(type), "a complex operand");
  type.dtype = (uint8_t)eddy_part_dtype(type.dtype);
  give_sizes(node, type);
  return EDDY_OK;
}

eddy_status eddy_infer_imag(eddy_node *node) { return eddy_infer_real(node); }

eddy_status eddy_infer_complex(eddy_node *node) {
  eddy_type type = node->operands[0]->type;
  EDDY_REQUIRE(node,
               eddy_same_type(type, node->operands[1]->type) &&
                   (type.dtype == EDDY_F32 || type.dtype == EDDY_F64),
               "two operands of one type, float32 or float64");
  type.dtype = (uint8_t)eddy_complex_dtype(type.dtype);
  give_sizes(node, type);
  return EDDY_OK;
}

eddy_status eddy_infer_as_parts(eddy_node *node) {
  const eddy_value *z = node->operands[0];
  EDDY_REQUIRE(node,
               eddy_is_complex(z->type) && !eddy_is_scalar(z->type) && z->type.rank < EDDY_MAX_RANK,
               "a complex array or list, and room for another axis");
  eddy_value *result = give_sizes(node, eddy_stored_type(z->type));
  if (eddy_is_list(z->type)) return EDDY_OK;
  result->sizes[z->type.rank] = 2;
  result->dense = z->dense;
  return EDDY_OK;
}

eddy_status eddy_infer_as_complex(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  eddy_type type = x->type;
  type.dtype = (uint8_t)eddy_complex_dtype(type.dtype);
  if (type.kind == EDDY_ARRAY) type.rank--;
  EDDY_REQUIRE(node,
               eddy_type_is_valid(type) && !eddy_is_scalar(type) &&
                   eddy_same_type(eddy_stored_type(type), x->type),
               "an array or a list of float32 or float64");
  eddy_value *result = give_sizes(node, type);
  if (eddy_is_list(type)) return EDDY_OK;
  result->dense |= x->dense;
  node->may_fail = x->sizes[type.rank] != 2;
  return EDDY_OK;
}
