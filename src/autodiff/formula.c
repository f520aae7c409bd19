/* Builds the IR of a formula by recursive descent. Formulas are our own text, so a fault in one is
   asserted. */
#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "autodiff/rules.h"

typedef struct {
  eddy_terms *terms;
  eddy_builder *b;
  const char *at;
} parser;

eddy_terms eddy_terms_of(eddy_sweep *r, eddy_primal_op *primal) {
  const eddy_node *node = primal->node;
  eddy_terms terms = {r, primal, .dtype = node->results[0]->type.dtype};
  for (int i = 0; i < node->result_count; i++)
    EDDY_TERM(terms, "ghk"[i]) = eddy_total(r, eddy_result_info(r, primal, i));
  return terms;
}

eddy_terms eddy_terms_at(eddy_sweep *r, eddy_primal_op *primal) {
  const eddy_node *node = primal->node;
  eddy_terms terms = {r, primal, .dtype = node->results[0]->type.dtype};
  for (int i = 0; i < node->operand_count && i < 3; i++)
    EDDY_TERM(terms, "xyz"[i]) = node->operands[i];
  EDDY_TERM(terms, 'r') = node->results[0];
  return terms;
}

static bool accept(parser *p, const char *token) {
  while (*p->at == ' ') p->at++;
  size_t size = strlen(token);
  if (strncmp(p->at, token, size) != 0) return false;
  p->at += size;
  return true;
}

static void expect(parser *p, const char *token) {
  bool found = accept(p, token);
  assert(found);
  (void)found;
}

static eddy_value *apply(parser *p, eddy_op op, eddy_value **operands, int count) {
  return eddy_apply_one(p->b, &(eddy_spec){.op = op, .operands = operands, .operand_count = count});
}

static eddy_value *binary(parser *p, eddy_op op, eddy_value *left, eddy_value *right) {
  return apply(p, op, (eddy_value *[]){left, right}, 2);
}

static eddy_value *transposed(eddy_builder *b, eddy_value *matrices) {
  return matrices ? eddy_move_axis(b, matrices, matrices->type.rank - 1, matrices->type.rank - 2)
                  : NULL;
}

static eddy_value *call(parser *p, const char *name, size_t size, eddy_value **in, int count) {
  eddy_builder *b = p->b;
  if (b->status) return NULL;
  int rank = in[0]->type.rank;
#define IS(helper) (size == strlen(helper) && strncmp(name, helper, size) == 0)
  /* The row, and the column, of each element of a matrix. */
  if (IS("rows")) return eddy_positions(b, eddy_length_of(b, in[0], rank - 2), 0, 2);
  if (IS("columns")) return eddy_positions(b, eddy_length_of(b, in[0], rank - 1), 1, 2);
  /* A matrix of the same size with no pattern but symmetry. */
  if (IS("generic")) {
    eddy_terms own = *p->terms;
    EDDY_TERM(own, 'a') = in[0];
    return eddy_as_dtype(b, eddy_formula(&own, "sin((rows(a) + 1) * (columns(a) + 1))"), own.dtype);
  }
  /* A value that has the shape of another, with the facts that say so. */
  if (IS("shaped")) return eddy_deep_copy(b, eddy_shaped_like(b, EDDY_OP_BROADCAST, in[0], in[1]));
  /* A vector as a column, and as a row. */
  if (IS("down")) return eddy_with_axis(b, in[0], rank);
  if (IS("across")) return eddy_with_axis(b, in[0], rank - 1);
  if (IS("row_sums") || IS("row_products"))
    return EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(in[0]),
                     EDDY_ATTRS(IS("row_sums") ? EDDY_OP_ADD : EDDY_OP_MULTIPLY, 1 << (rank - 1)));
  if (IS("solve_lower") || IS("solve_upper"))
    return EDDY_APPLY(b, SOLVE_TRIANGULAR, EDDY_OPERANDS(in[0], in[1]),
                      EDDY_ATTRS(IS("solve_lower")));
#undef IS
  eddy_op op = eddy_op_named(name, size);
  assert(op != EDDY_OP_COUNT);
  return apply(p, op, in, count);
}

static eddy_value *variable(const parser *p, char letter) {
  eddy_terms *terms = p->terms;
  eddy_value **value = &EDDY_TERM(*terms, letter);
  if (*value || p->b->status) return *value;
  assert(letter >= 'x' || (letter >= 'r' && letter <= 't'));
  eddy_value_info *info = letter >= 'x' ? eddy_operand_info(terms->r, terms->primal, letter - 'x')
                                        : eddy_result_info(terms->r, terms->primal, letter - 'r');
  return *value = eddy_recall_at(terms->r, info, terms->primal);
}

/* Not strtod, which follows the locale. */
static eddy_value *number(parser *p) {
  int64_t digits = 0;
  double unit = 0;
  for (; isdigit((unsigned char)*p->at) || *p->at == '.'; p->at++) {
    unit = *p->at == '.' ? 1 : unit * 10;
    if (*p->at != '.') digits = digits * 10 + (*p->at - '0');
  }
  return eddy_real(p->b, p->terms->dtype, (double)digits / (unit ? unit : 1));
}

static eddy_value *comparison(parser *p);

static eddy_value *primary(parser *p) {
  if (accept(p, "(")) {
    eddy_value *inner = comparison(p);
    expect(p, ")");
    return inner;
  }
  if (isdigit((unsigned char)*p->at)) return number(p);
  const char *name = p->at;
  size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789");
  p->at += size;
  if (size == 1) return variable(p, *name);
  eddy_value *arguments[3];
  int count = 0;
  expect(p, "(");
  do arguments[count++] = comparison(p);
  while (count < 3 && accept(p, ","));
  expect(p, ")");
  return call(p, name, size, arguments, count);
}

static eddy_value *factor(parser *p) {
  if (accept(p, "-")) return apply(p, EDDY_OP_NEGATIVE, (eddy_value *[]){factor(p)}, 1);
  eddy_value *value = primary(p);
  return accept(p, "'") ? transposed(p->b, value) : value;
}

typedef struct {
  const char *token;
  eddy_op op;
} operator_row;

/* Operands joined from the left by the operators, whose list ends with a NULL token. */
static eddy_value *chain(parser *p, eddy_value *(*operand)(parser *), const operator_row *rows) {
  eddy_value *left = operand(p);
  for (const operator_row *row = rows; row->token;) {
    if (!accept(p, row->token)) {
      row++;
      continue;
    }
    left = binary(p, row->op, left, operand(p));
    row = rows;
  }
  return left;
}

static eddy_value *product(parser *p) {
  static const operator_row rows[] = {
      {"*", EDDY_OP_MULTIPLY}, {"/", EDDY_OP_DIVIDE}, {"@", EDDY_OP_MATMUL}, {0}};
  return chain(p, factor, rows);
}

static eddy_value *sum(parser *p) {
  static const operator_row rows[] = {{"+", EDDY_OP_ADD}, {"-", EDDY_OP_SUBTRACT}, {0}};
  return chain(p, product, rows);
}

static eddy_value *comparison(parser *p) {
  static const operator_row rows[] = {
      {"<", EDDY_OP_LESS}, {">", EDDY_OP_GREATER}, {"==", EDDY_OP_EQUAL}, {0}};
  return chain(p, sum, rows);
}

eddy_value *eddy_formula(eddy_terms *terms, const char *text) {
  parser p = {terms, terms->r->b, text};
  eddy_value *value;
  do {
    accept(&p, "");
    char letter = strncmp(p.at + 1, " = ", 3) == 0 ? *p.at : 0;
    if (letter) p.at += 4;
    value = comparison(&p);
    if (letter) EDDY_TERM(*terms, letter) = value;
  } while (accept(&p, ";"));
  assert(!*p.at);
  return value;
}
