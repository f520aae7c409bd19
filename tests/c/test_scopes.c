/* Named variables, read and written through nested loops and switches. */
#include "base/alloc.h"
#include "running.h"
#include "typing/builder.h"

enum { DEPTH = 50 };

static void add_to(eddy_builder *b, const char *name, eddy_value *amount) {
  eddy_variable *variable = eddy_lookup(b, name);
  eddy_value *old = eddy_read(b, variable);
  eddy_write(b, variable, EDDY_EMIT(b, ADD, EDDY_OPERANDS(old, amount)));
}

static eddy_value *read_name(eddy_builder *b, const char *name) {
  return eddy_read(b, eddy_lookup(b, name));
}

static void give(eddy_builder *b, const char *name) {
  eddy_value *value = read_name(b, name);
  if (value) eddy_block_add_yield(b->block, value);
}

static int trips_at(int level) { return level % 15 == 0 ? 2 : 1; }

/* Levels are loops, cases and defaults in turn. Each loop's `trips` and `going` hide the last's. */
static void build_level(eddy_builder *b, int level) {
  if (level == DEPTH) {
    add_to(b, "total", read_name(b, "step"));
    add_to(b, "vector", read_name(b, "total"));
  } else if (level % 3 == 0) {
    eddy_declare(b, "trips", eddy_build_int(b, 0));
    eddy_begin_while(b, eddy_declare(b, "going", eddy_build_bool(b, true)));
    build_level(b, level + 1);
    add_to(b, "trips", eddy_build_int(b, 1));
    eddy_value *trips = read_name(b, "trips"), *most = eddy_build_int(b, trips_at(level));
    eddy_write(b, eddy_lookup(b, "going"), EDDY_EMIT(b, LESS, EDDY_OPERANDS(trips, most)));
    eddy_end(b);
  } else {
    bool taken = level % 3 == 1;
    eddy_begin_case(b, eddy_build_bool(b, taken));
    for (int side = 0; side < 2; side++) {
      if (side) eddy_begin_default(b);
      if (side != taken)
        build_level(b, level + 1);
      else
        add_to(b, "untouched", eddy_build_int(b, 1));
    }
    eddy_end(b);
  }
}

static void build_nest(eddy_builder *b) {
  eddy_declare(b, "total", eddy_build_int(b, 0));
  eddy_declare(b, "step", eddy_build_int(b, 3));
  eddy_declare(b, "untouched", eddy_build_int(b, 7));
  eddy_declare(b, "vector", EDDY_EMIT(b, IOTA, EDDY_OPERANDS(eddy_build_int(b, 2))));
  build_level(b, 0);
  give(b, "total");
  give(b, "vector");
  give(b, "untouched");
}

static void use_after_block(eddy_builder *b) {
  eddy_begin_case(b, eddy_build_bool(b, true));
  eddy_variable *inner = eddy_declare(b, "inner", eddy_build_int(b, 1));
  eddy_end(b);
  eddy_read(b, inner);
}

static void use_in_other_branch(eddy_builder *b) {
  eddy_begin_case(b, eddy_build_bool(b, true));
  eddy_variable *inner = eddy_declare(b, "inner", eddy_build_int(b, 1));
  eddy_begin_default(b);
  eddy_read(b, inner);
}

static void change_type(eddy_builder *b) {
  eddy_variable *x = eddy_declare(b, "x", eddy_build_int(b, 1));
  eddy_write(b, x, eddy_build_float(b, 1));
}

static void nest_too_deeply(eddy_builder *b) {
  for (int i = 0; i <= EDDY_MAX_NESTING; i++) eddy_begin_case(b, eddy_build_bool(b, true));
}

static void test_an_int(eddy_builder *b) { eddy_begin_case(b, eddy_build_int(b, 1)); }

static eddy_status build_and_verify(eddy_builder *b, void (*build)(eddy_builder *)) {
  eddy_status status;
  EDDY_PROTECT(status,
               (build(b), b->status ? eddy_builder_take_status(b) : eddy_verify(b->module)));
  return status;
}

static outcome outcome_of(void (*build)(eddy_builder *)) {
  eddy_module *module = eddy_module_create();
  if (!module) return failure_outcome(eddy_no_memory());
  eddy_builder b = eddy_builder_for(module);
  eddy_status status = build_and_verify(&b, build);
  outcome result = status ? failure_outcome(status) : run_module(module, NULL);
  eddy_module_destroy(module);
  return result;
}

int main(void) {
  static const struct {
    void (*build)(eddy_builder *);
    const char *expected;
  } cases[] = {
      {build_nest, "48; [408 409]; 7"}, /* four loops of two trips: 3 + 6 + ... + 48 is 408 */
      {use_after_block, "ValueError: a variable is used outside"},
      {use_in_other_branch, "ValueError: a variable is used outside"},
      {change_type, "TypeError: x must keep its dtype"},
      {nest_too_deeply, "ValueError: blocks are nested too deeply"},
      {test_an_int, "TypeError: a condition must be a bool"},
      {eddy_begin_default, "ValueError: a default must follow a case"},
      {eddy_end, "ValueError: there is no block to end"},
  };
  for (int i = 0; i < COUNT(cases); i++) {
    bool failed = true;
    for (long allowed = 0; failed; allowed++) {
      eddy_fail_allocation_after(allowed);
      outcome found = outcome_of(cases[i].build);
      failed = eddy_fail_allocation_after(-1) < 0;
      EXPECT(outcome_is(&found, cases[i].expected) ||
                 (failed && outcome_is(&found, "MemoryError: ")),
             "case %d gives %s", i, found.text);
    }
  }
  return 0;
}
