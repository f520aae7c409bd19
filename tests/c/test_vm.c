/* Programs with known outcomes. Each must also release all that it holds, and fail cleanly
   whichever of its allocations fails. */
#include "base/alloc.h"
#include "running.h"

#define MAX "9223372036854775807"
#define MIN "-9223372036854775808"
#define VECTOR "%v = iota 5;"
#define MATRIX "%six = iota 6; %m = reshape[0] %six, 2, 3;"
#define INDICES(n, ...) "%i: i64[?] = data[" #n "] {" #__VA_ARGS__ "};"
#define FLOATS(n, ...) "%f: f64[?] = data[" #n "] {" #__VA_ARGS__ "};"
#define INTS "%l: list<int> = list_new; list_append %l, 1; list_append %l, 2; list_append %l, 3;"
#define HUGE_VIEW "%one = full i8(1), 1; %h = broadcast %one, " MAX ";"

static const struct {
  const char *body, *expected;
} cases[] = {
    /* Scalars */
    {"%a = add 2, 3; %b = divide 1.0, 8.0; %c = less %a, 9; return %a, %b, %c", "5; 0.125; True"},
    {"%a = add u8(200), u8(100); %b = sqrt f32(2); return %a, %b", "44; 1.4142135"},
    {"%a: f64 = cast 3; %b: i8 = cast 2.9; %c = select false, 1, 2; return %a, %b, %c",
     "3.0; 2; 2"},
    {"%a = floor_divide " MIN ", -1; %b = remainder 1, 0; return %a, %b", MIN "; 0"},

    /* Control */
    {"%s = while 5, true, 0 do (%t: int, %a: int) {; %b = add %a, %t; yield true, %b;}; return %s",
     "10"},
    {"%s = while 0, true, 7 do (%t: int, %a: int) {; yield true, %t;}; return %s", "7"},
    {"%s = while 9, false, 7 do (%t: int, %a: int) {; yield true, %t;}; return %s", "7"},
    {"%x, %y, %z = while 4, true, 1, 2, 3 do (%t: int, %a: int, %b: int, %c: int) {;"
     "yield true, %b, %c, %a;}; return %x, %y, %z",
     "2; 3; 1"},
    {"%g, %n = while 9, true, true, 0 do (%t: int, %go: bool, %k: int) {; yield %go, false, %t;};"
     "return %n",
     "1"},
    {VECTOR "%w = iota 2; %x, %y = while 3, true, %v, %w do (%t: int, %a: i64[?], %b: i64[?]) {;"
            "yield true, %b, %a;}; return %x, %y, %v",
     "[0 1]; [0 1 2 3 4]; [0 1 2 3 4]"},
    {VECTOR "%x, %y = while 3, true, %v, %v do (%t: int, %a: i64[?], %b: i64[?]) {;"
            "%c = add %a, %v; yield true, %c, %c;}; return %x",
     "[0 4 8 12 16]"},
    {VECTOR "%x = while 2, true, %v do (%t: int, %a: i64[?]) {; yield true, %v;}; return %x, %x",
     "[0 1 2 3 4]; [0 1 2 3 4]"},
    {VECTOR
     "%w = iota 2; %x = while 4, true, %w do (%t: int, %a: i64[?]) {; %odd = bitwise_and %t, 1;"
     "%c = equal %odd, 1; %u = add %v, 1; %r = switch %c {; %n = concat[0] %a, %a; yield %n;} "
     "default {;"
     "%n = slice[0] %u, 0, 2, 1; yield %n;}; yield true, %r;}; return %x",
     "[1 2 1 2]"},
    {VECTOR
     "%w = iota 2; %x, %y = switch false {; yield %v, %v;} default {; yield %w, %w;}; return %y",
     "[0 1]"},
    {VECTOR "switch false {; store %v, 1;} default {;}; return 1", "1"},
    {VECTOR "switch true {;} default {; store %v, 1;}; return 1", "1"},

    /* A result never takes memory that something else still sees. */
    {VECTOR "%w = slice[0] %v, 0, 5, 1; %x = add %v, 1; return %x, %w", "[1 2 3 4 5]; [0 1 2 3 4]"},
    {VECTOR "%l: list<i64[?]> = list_new; list_append %l, %v; %x = negative %v; return %l",
     "[[0 1 2 3 4]]"},
    {VECTOR "%r = slice[0] %v, " MAX ", " MIN ", -1; %x = subtract %v, %r; return %x",
     "[-4 -2 0 2 4]"},

    /* Casts and masks that only reductions read. */
    {VECTOR "%b: b8[?] = cast %v; %w: f32[?] = cast %b; %s = reduce[add, 1] %w; %n = size[0] %w;"
            "%p = reduce[multiply, 1] %w; return %s, %n, %p",
     "4.0; 5; 0.0"},
    {VECTOR "%w: f64[?] = cast %v; %x = negative %v; %s = reduce[add, 1] %w; return %s", "10.0"},
    {VECTOR "%w: f64[?] = cast %v; store %v, 0; %s = reduce[add, 1] %w; return %s", "10.0"},
    {"%v = iota 70; %m = reshape[0] %v, 70, 1; %b = broadcast %m, 70, 9; %w: f64[?, ?] = cast %b;"
     "%s = reduce[add, 3] %w; return %s",
     "21735.0"},

    {VECTOR "%m = greater %v, 2; %w: f64[?] = cast %v; %k = select %m, %w, 0.5;"
            "%s = reduce[add, 1] %k; %p = reduce[multiply, 1] %k; return %s, %p",
     "8.5; 1.5"},

    /* Views */
    {MATRIX "%t = transpose[1, 0] %m; %r = reshape[0] %t, -1; store %r, 0; return %t",
     "[[0 3] [1 4] [2 5]]"},
    {MATRIX "%c = pick[1] %m, -1; store %c, 9; %d = diagonal %m; return %m, %d",
     "[[0 1 9] [3 4 9]]; [0 4]"},
    {MATRIX "%p = pick[0] %m, 1; %q = pick[0] %p, 2; store %q, 7; %x = item %q; %n = size[1] %m; "
            "return %x, %n",
     "7; 3"},
    {VECTOR "%w = window[0] %v, 4; %e = expand[1] %v; %b = broadcast %e, 5, 2; %s = reduce[add, 3] "
            "%b; return %w, %s",
     "[[0 1 2 3] [1 2 3 4]]; 20"},
    {VECTOR "%a = slice[0] %v, 4, 0, " MIN "; %b = slice[0] %v, 9, 99, " MAX "; return %a, %b",
     "[4]; []"},
    {VECTOR
     "%a = stop_gradient %v; %b = copy %v; %x = same %a, %v; %y = same %b, %v; return %x, %y",
     "True; False"},
    {MATRIX "%t = transpose[1, 0] %m; %o = order_like %t, %t; %u = transpose[1, 0] %o; %r = "
            "reshape[1] %u, 6;"
            "store %r, 1; return %o",
     "[[1 1] [1 1] [1 1]]"},
    {VECTOR "%p = pick[0] %v, 5", "IndexError: index 5 is out of bounds for an axis of size 5"},
    {VECTOR "%p = pick[0] %v, " MIN, "IndexError: index " MIN},
    {VECTOR "%p = slice[0] %v, 0, 1, 0", "ValueError: slice step cannot be zero"},
    {VECTOR "%p = reshape[0] %v, 2, -1",
     "ValueError: cannot reshape array of size 5 into shape (2,-1)"},
    {VECTOR "%p = window[0] %v, 6", "ValueError: a window of width 6"},

    /* Stores */
    {VECTOR "%a = slice[0] %v, 1, 5, 1; %b = slice[0] %v, 0, 4, 1; store %a, %b; return %v",
     "[0 0 1 2 3]"},
    {VECTOR "%r = slice[0] %v, " MAX ", " MIN ", -1; store %v, %r; return %v", "[4 3 2 1 0]"},
    {VECTOR "%w = iota 2; store %v, %w", "ValueError: could not broadcast an axis of size 2"},
    {FLOATS(1, 1.0) "%p = pick[0] %f, 0; store %p, 2.0",
     "ValueError: assignment destination is read-only"},

    /* Indexing with arrays */
    {MATRIX INDICES(
         3, 1, -2,
         1) "%a = gather %m, %i; %b = gather %m, %i, %i; %c = gather %six, %i; return %a, %b, %c",
     "[[3 4 5] [0 1 2] [3 4 5]]; [4 1 4]; [1 4 1]"},
    {VECTOR INDICES(3, 1, 1, 4) "scatter[add] %v, 10, %i; return %v", "[0 21 2 3 14]"},
    {VECTOR "%r = slice[0] %v, " MAX ", " MIN ", -1; scatter[-1] %v, %v, %r; return %v",
     "[4 3 2 1 0]"},
    {VECTOR INDICES(2, 0, 5) "%a = gather %v, %i", "IndexError: index 5"},
    {VECTOR INDICES(2, 0, -6) "scatter[-1] %v, 0, %i", "IndexError: index -6"},
    {MATRIX INDICES(2, 0, 1) "%j = iota 3; %a = gather %m, %i, %j",
     "IndexError: index arrays could not be broadcast"},
    {"%v = iota 40; %r = remainder %v, 13; %c = equal %r, 0; %p = nonzero %c; return %p",
     "[0 13 26 39]"},

    /* Reductions, sorts and joins */
    {MATRIX "%a = reduce[add, 1] %m; %b = reduce[maximum, 2] %m; %c = reduce[subtract, 2] %m;"
            "%d = scan[add, 1] %m; %e = argreduce[maximum, 0] %m; return %a, %b, %c, %d, %e",
     "[3 5 7]; [2 5]; [-3 -6]; [[0 1 3] [3 7 12]]; [1 1 1]"},
    {FLOATS(4, 2.0, nan, -1.0,
            nan) "%a = reduce[minimum, 1] %f; %b = argreduce[minimum, 0] %f; %c = sort %f;"
                 "%d = argsort %f, 3; %e = searchsorted[1] %c, %f; return %a, %b, %c, %d, %e",
     "nan; 1; [-1.0 2.0 nan nan]; [2 0 1]; [2 4 1 4]"},
    {"%e = iota -3; %a = reduce[multiply, 1] %e; %b = scan[add, 0] %e; %c = sort %e; return %a, "
     "%b, %c",
     "1; []; []"},
    {"%e = iota 0; %a = reduce[maximum, 1] %e", "ValueError: zero-size array"},
    {"%e = iota 0; %a = argreduce[maximum, 0] %e", "ValueError: "},
    {MATRIX "%a = concat[1] %m, %m; %t = transpose[1, 0] %m; %b = matmul %m, %t; return %a, %b",
     "[[0 1 2 0 1 2] [3 4 5 3 4 5]]; [[5 14] [14 50]]"},
    {MATRIX "%t = transpose[1, 0] %m; %a = concat[0] %m, %t",
     "ValueError: arrays to join must match"},
    {MATRIX "%t = transpose[1, 0] %m; %a = add %m, %t",
     "ValueError: operands could not be broadcast"},

    /* Lists */
    {INTS "list_insert %l, -99, 0; list_set %l, -1, 9; %a = list_pop %l, 0; %b = list_pop %l, 1;"
          "%c = list_get %l, -2; %n = list_length %l; return %l, %a, %b, %c, %n",
     "[1, 9]; 0; 2; 1; 2"},
    {INTS VECTOR "list_extend %l, %v; %a = list_copy %l; %x = list_pop %l, 0; %b = list_drain %l; "
                 "return %a, %b, %l",
     "[1 2 3 0 1 2 3 4]; [2 3 0 1 2 3 4]; []"},
    {INTS
     "%o: list<list<int>> = list_new; list_append %o, %l; list_append %o, %l; list_set %o, 0, %l;"
     "%k = list_get %o, 1; list_append %k, 4; return %o",
     "[[1, 2, 3, 4], [1, 2, 3, 4]]"},
    {"%l: list<i64[?]> = list_new; while 3, true do (%t: int) {; %x = full %t, 2; list_append %l, "
     "%x; yield true;};"
     "%a = list_join[1, 1] %l; %b = list_join[0, 0] %l; return %a, %b",
     "[[0 1 2] [0 1 2]]; [0 0 1 1 2 2]"},
    {INTS "%a = list_get %l, 3", "IndexError: index 3 is out of range"},
    {"%l: list<int> = list_new; %a = list_pop %l, -1", "IndexError: "},
    {"%l: list<i64[?]> = list_new; %a = list_join[0, 1] %l",
     "ValueError: need at least one array to stack"},

    /* Sizes never overflow. */
    {"%a = full 0.0, 4294967296, 4294967296", "MemoryError: "},
    {"%a = full 0.0, 0, " MAX ", " MAX, "MemoryError: "},
    {"%a = full 0.0, 2, -1", "ValueError: negative dimensions"},
    {"%a = iota " MAX, "MemoryError: "},
    {"%e = iota 0; %a = reshape[0] %e, 4294967296, 4294967296, 0", "ValueError: cannot reshape"},
    {HUGE_VIEW "%a = concat[0] %h, %h", "MemoryError: "},
    {HUGE_VIEW "%a: f64[?] = cast %h", "MemoryError: "},
    {HUGE_VIEW "%a = window[0] %h, 0", "MemoryError: "},
    {HUGE_VIEW "%a = window[0] %h, 3", "MemoryError: "},
    {HUGE_VIEW "%a = argsort %h, " MAX, "MemoryError: "},
    {HUGE_VIEW "%l: list<i8> = list_new; list_append %l, i8(1); list_extend %l, %h",
     "MemoryError: "},
    {HUGE_VIEW "%a = expand[0] %h; %b = expand[1] %h; %c = add %a, %b", "MemoryError: "},
    {HUGE_VIEW "%a = expand[0] %h; %b = expand[1] %h; %c = matmul %b, %a", "MemoryError: "},

    /* Text */
    {"check true \"ValueError:no\"; return 1", "1"},
    {VECTOR "check false, 2, %v, 0.1 \"KeyError:{{{}}} {!r} {} {0} {} %s {\"",
     "Exception: KeyError:{2} [0 1 2 3 4] 0.1 2 {} %s {"},
    {"check false, -3.14159, 255, 1e+22, 1e-05, 0.5 \"E:{:08.2f}|{:*^6X}|{}|{}|{:+.0%}|\"",
     "Exception: E:-0003.14|**FF**|1e+22|1e-05|+50%|"},
    {"%v = iota 2000; return %v", "[0 1 2 ... 1997 1998 1999]"},

    /* What the verifier rejects */
    {"%a = add 1, 1.0", "FormatError: "},
    {"%a = sqrt 1", "FormatError: "},
    {VECTOR "%a = pick[1] %v, 0", "FormatError: "},
    {VECTOR "%a = pick[0] %v, 0.0", "FormatError: "},
    {VECTOR "%a = item %v", "FormatError: "},
    {VECTOR "%a = reduce[add, 2] %v", "FormatError: "},
    {VECTOR "%a = reduce[less, 1] %v", "FormatError: "},
    {VECTOR "%a = scan[999, 0] %v", "FormatError: "},
    {VECTOR "%a = gather %v, %v, %v", "FormatError: "},
    {VECTOR "store %v, 1.0", "FormatError: "},
    {VECTOR "%a = matmul %v, %v", "FormatError: "},
    {MATRIX "%a = transpose[0, 0] %m", "FormatError: "},
    {MATRIX "%a = add %m, %six", "FormatError: "},
    {MATRIX "%a = concat[0] %m, %six", "FormatError: "},
    {MATRIX "%a = cholesky %m", "FormatError: "},
    {INTS "list_append %l, 1.0", "FormatError: "},
    {INTS "%a = list_join[0, 0] %l", "FormatError: "},
    {"switch true {; %a = iota 1;} default {;}; return %a", "FormatError: "},
    {"%a = switch true {; yield 1;} default {; yield 1.0;}", "FormatError: "},
    {"%a = while 1, true, 0 do (%t: int, %x: int) {; yield true, 0.5;}", "FormatError: "},
    {"while 1, true do (%t: int) {; yield 1;}", "FormatError: "},
};

static void test_failing_allocations(const char *body, const char *expected) {
  for (long allowed = 0;; allowed++) {
    eddy_fail_allocation_after(allowed);
    outcome found = run_text(body, NULL);
    bool failed = eddy_fail_allocation_after(-1) < 0;
    EXPECT(outcome_is(&found, expected) || (failed && outcome_is(&found, "MemoryError: ")),
           "%s\ngives %s after %ld allocations", body, found.text, allowed);
    if (!failed) return;
  }
}

static eddy_status cancel_third(void *polls) {
  return ++*(int *)polls < 3 ? EDDY_OK : eddy_fail(EDDY_CANCELLED, EDDY_NOWHERE, "enough");
}

static void test_cancelling(const char *body) {
  int polls = 0;
  outcome found = run_text(body, &(eddy_host){.context = &polls, .poll = cancel_third});
  EXPECT(outcome_is(&found, "KeyboardInterrupt: enough"), "%s gives %s", body, found.text);
}

/* Straight-line code, whose last operation is long. */
static void test_cancelling_kernels(void) {
#define ROW "%one = full 1.0, 1; %v = broadcast %one, 1000000000000;"
#define SQUARE "%one = full 1.0, 1, 1; %m = broadcast %one, 3000, 3000;"
#define ZEROS "%zero = full 0, 1; %i = broadcast %zero, 3000;"
  static const char *const bodies[] = {
      "%a = iota 1000000",
      "%a = full 1.0, 1000000",
      "%a = iota 60000; %b = add %a, 1; %c = add %b, 1; %d = add %c, 1; %e = add %d, 1;"
      "%f = add %e, 1; %g = add %f, 1; %h = add %g, 1; %i = add %h, 1; %j = add %i, 1;"
      "%k = add %j, 1; %l = add %k, 1; %m = add %l, 1; %n = add %m, 1; %o = add %n, 1",
      ROW "%a = reduce[add, 1] %v",
      ROW "%a = reduce[subtract, 1] %v",
      ROW "%w: i8[?] = cast %v; %a = reduce[add, 1] %w",
      ROW "%r = expand[0] %v; %c = expand[1] %v; %a = matmul %r, %c",
      SQUARE "%a = reduce[add, 1] %m",
      SQUARE "%a = reduce[maximum, 1] %m",
      SQUARE "%a = exp %m",
      SQUARE "%a = sort %m",
      SQUARE "%a = argsort %m, 1",
      SQUARE "%a = matmul %m, %m",
      SQUARE "%v = full 1.0, 9; %a = searchsorted[0] %v, %m",
      SQUARE ZEROS "%a = gather %m, %i",
      ZEROS "%x = full 0.0, 1, 3000; scatter[add] %x, 1.0, %i",
  };
  for (int i = 0; i < COUNT(bodies); i++) test_cancelling(bodies[i]);
}

static void test_memory(void) {
  enum { BYTES = 800000 };
  const char *chain =
      "%v = iota 100000; %x = while 20, true, %v do (%t: int, %a: i64[?]) {; %b = add %a, 1;"
      "%c = switch true {; %d = multiply %b, %b; yield %d;} default {; yield %b;}; yield true, "
      "%c;}; return 0";
  outcome found = run_text(chain, NULL);
  EXPECT(found.peak_bytes == BYTES, "a chain on one array takes %zu bytes", found.peak_bytes);
  found = run_text(chain, &(eddy_host){.memory_limit = BYTES / 2});
  EXPECT(outcome_is(&found, "MemoryError: "), "%s", found.text);
}

int main(void) {
  int wrong = 0;
  for (int i = 0; i < COUNT(cases); i++) {
    outcome found = run_text(cases[i].body, NULL);
    if (outcome_is(&found, cases[i].expected)) {
      test_failing_allocations(cases[i].body, cases[i].expected);
    } else {
      fprintf(stderr, "%s\n  gives %s\n  not   %s\n", cases[i].body, found.text, cases[i].expected);
      wrong++;
    }
  }
  test_cancelling("while " MAX ", true do (%t: int) {; yield true;}");
  test_cancelling("while 100, true do (%t: int) {; %a = iota 1000000; yield true;}");
  test_cancelling_kernels();
  test_memory();
  return wrong > 0;
}
