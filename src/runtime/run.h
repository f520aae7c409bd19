/* One execution of a program: its memory, its host, and what kernels and generated code call.
   Generated code includes this file, so it needs only the compiler's own headers. */
#ifndef EDDY_RUNTIME_RUN_H
#define EDDY_RUNTIME_RUN_H

#include "base/status.h"
#include "runtime/random.h"
#include "runtime/value.h"

typedef struct eddy_run eddy_run;
typedef struct eddy_site eddy_site;

/* Carries out one operation. Inputs are borrowed and never share a slot with an output. Each output
   holds a reference. Types are as the IR's verifier demands; sizes and indices are not trusted. */
typedef eddy_status eddy_kernel(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out);

/* All that is fixed about one operation of a program. */
struct eddy_site {
  eddy_kernel *kernel;
  int op; /* for an elementwise operation, its eddy_scalar_op */
  int in_count, out_count, attr_count;
  const eddy_type *in_types, *out_types;
  const int64_t *attrs;
  const char *text;
  size_t text_size;
  eddy_loc loc;
};

/* Failures that both engines find: id, error, and a message with up to two `long long`s. */
#define EDDY_PROBLEMS(X)                                                                           \
  X(OUT_OF_BOUNDS, INDEX_ERROR, "index %lld is out of bounds for an axis of size %lld")            \
  X(OUT_OF_LIST, INDEX_ERROR, "index %lld is out of range for a list of length %lld")              \
  X(INDEX_SHAPES, INDEX_ERROR, "index arrays could not be broadcast: sizes %lld and %lld differ")  \
  X(NO_BROADCAST, VALUE_ERROR, "operands could not be broadcast: sizes %lld and %lld differ")      \
  X(NO_FIT, VALUE_ERROR, "could not broadcast an axis of size %lld into one of size %lld")         \
  X(INNER_SIZES, VALUE_ERROR, "matmul: the inner sizes %lld and %lld differ")                      \
  X(JOIN_SIZES, VALUE_ERROR, "arrays to join must match in shape: sizes %lld and %lld differ")     \
  X(NEGATIVE_SIZE, VALUE_ERROR, "negative dimensions are not allowed, and one is %lld")            \
  X(ZERO_STEP, VALUE_ERROR, "slice step cannot be zero")                                           \
  X(EMPTY_REDUCTION, VALUE_ERROR, "zero-size array to a reduction which has no identity")          \
  X(READ_ONLY, VALUE_ERROR, "assignment destination is read-only")                                 \
  X(SINGULAR, LINALG_ERROR, "Singular matrix")                                                     \
  X(TOO_LARGE, NO_MEMORY, "unable to allocate an array this large")                                \
  X(WIDE_WINDOW, VALUE_ERROR, "a window of width %lld does not fit an axis of size %lld")

#define EDDY_AS_ENUM(id, ...) EDDY_##id,
typedef enum { EDDY_PROBLEMS(EDDY_AS_ENUM) EDDY_PROBLEM_COUNT } eddy_problem;
#undef EDDY_AS_ENUM

/* Work on [begin, end). `part` numbers the pieces of a range in order, from 0. */
typedef void eddy_task(void *context, int part, int64_t begin, int64_t end);
enum { EDDY_MAX_PARTS = 64 };

/* One of a program's own functions, in generated code. */
typedef eddy_status eddy_routine(eddy_run *run, const eddy_site *sites, eddy_slot *const *at,
                                 char *frame, int64_t depth);

typedef struct {
  eddy_routine *routine;
  const eddy_site *sites;
  char *frame; /* starts with a range of pieces, and ends up with a bool: whether all were done */
  size_t frame_bytes;
  int slot_count;
  int64_t depth;
} eddy_shared_call;

/* How many cheap steps may pass between two calls of eddy_run_poll. The fuzzers allow fewer. */
#ifndef EDDY_FUEL
#define EDDY_FUEL (1 << 18)
#endif

/* The runtime functions that generated code calls, through `run->services`: result, name,
   parameters. Each is also the function eddy_<name>. */
#define EDDY_SERVICES(X)                                                                           \
  /* Room for `count` items, with one reference; NULL if too large. A count of -1 is too large. */ \
  X(eddy_buffer *, buffer_create, (eddy_run * run, int64_t count, size_t item_bytes))              \
  /* For a buffer whose last reference went. */                                                    \
  X(void, buffer_destroy, (eddy_run * run, eddy_buffer * buffer))                                  \
  /* For a list whose last reference went; releases the items. */                                  \
  X(void, list_destroy, (eddy_run * run, eddy_list * list))                                        \
  /* Makes room for `extra` more items, in amortised constant time; false if it cannot. */         \
  X(bool, list_reserve, (eddy_run * run, eddy_list * list, int64_t extra))                         \
  X(eddy_status, run_fail, (const eddy_site *site, eddy_problem problem, int64_t a, int64_t b))    \
  /* Fails once the run is cancelled. Only for the thread that started the run. */                 \
  X(eddy_status, run_poll, (eddy_run * run))                                                       \
  /* The poll for a task, on any thread. Once it is true, tasks return early, and whoever started  \
     them finds `interruption` set and gets the failure from run_poll. */                          \
  X(bool, run_interrupted, (eddy_run * run))                                                       \
  /* One draw, as the kernel makes it for a count of 1, from a state whose words are adjacent. The \
     result converts exactly to `dtype`. Only GAMMA reads `shape`, and gives NaN if it is below 0. \
     Not for the distributions that take has_gauss.                                                \
   */                                                                                              \
  X(double, random_real,                                                                           \
    (void *state, eddy_dtype layout, eddy_distribution distribution, eddy_dtype dtype,             \
     double shape))                                                                                \
  /* Likewise for integers, and for INTERVAL with its parameter as `range` and an `offset` of 0.   \
   */                                                                                              \
  X(uint64_t, random_integer,                                                                      \
    (void *state, eddy_dtype layout, eddy_distribution distribution, eddy_dtype dtype,             \
     uint64_t offset, uint64_t range))                                                             \
  /* Calls a kernel whose failure may be caught, and so has to leave no references behind. */      \
  X(eddy_status, run_attempt,                                                                      \
    (eddy_run * run, const eddy_site *site, eddy_slot *const *in, eddy_slot *const *out))          \
  /* Fails only if the run is interrupted. */                                                      \
  X(eddy_status, run_share, (eddy_run * run, const eddy_shared_call *call))                        \
  /* Splits [0, count) into non-empty parts, at most one a thread, and returns how many. */        \
  X(int, parallel_for, (eddy_run * run, int64_t count, eddy_task * task, void *context))

#define EDDY_AS_FUNCTION(result, name, parameters) result eddy_##name parameters;
EDDY_SERVICES(EDDY_AS_FUNCTION)
#undef EDDY_AS_FUNCTION

#define EDDY_AS_MEMBER(result, name, parameters) result(*name) parameters;
typedef struct {
  EDDY_SERVICES(EDDY_AS_MEMBER)
} eddy_services;
#undef EDDY_AS_MEMBER

/* Code that is compiled for a profile keeps `region` up to date. Others leave it alone. */
typedef struct eddy_stopwatch {
  int region;
  void (*lap)(struct eddy_stopwatch *watch); /* called before each change; may be NULL */
} eddy_stopwatch;

/* What a run asks of whoever started it. Any member may be zero. */
typedef struct {
  void *context;
  /* Both get a site whose text is a template for Python's str.format, and whose inputs are its
     values: a check's condition is left out.
     `print` writes it out; `raise` returns the failure. By default the runtime formats it. */
  eddy_status (*print)(void *context, const eddy_site *site, eddy_slot *const *values);
  eddy_status (*raise)(void *context, const eddy_site *site, eddy_slot *const *values);
  /* Called now and then from long loops; a failure ends the run. */
  eddy_status (*poll)(void *context);
  size_t memory_limit;
  /* As `print`, for a `report`. By default it goes to standard error. */
  eddy_status (*report)(void *context, const eddy_site *site, eddy_slot *const *values);
  /* Carries out a `callback`, whose first operand is left out. The result holds a reference. */
  eddy_status (*callback)(void *context, const eddy_site *site, eddy_slot *const *values,
                          eddy_slot *out_result);
  /* The program has caught the host's own exception, which came as EDDY_HOST_RAISED. */
  void (*caught)(void *context);
  int64_t most_depth; /* of calls; EDDY_MOST_DEPTH by default */
  eddy_stopwatch *stopwatch;
} eddy_host;

enum { EDDY_MOST_DEPTH = 100000, EDDY_MOST_TOUCHED = 32 };

/* The buffers that a kernel was given or has made, with the references that they had before it. */
typedef struct {
  eddy_buffer *buffers[EDDY_MOST_TOUCHED];
  int64_t references[EDDY_MOST_TOUCHED];
  int count;
} eddy_attempt;

/* A check that has failed where that may be caught. Only if it is not does the host hear of it. */
typedef struct {
  const eddy_site *site; /* NULL if there is none */
  eddy_buffer *values;   /* slots that hold references; NULL if it shows none */
} eddy_failed_check;

enum { EDDY_SIZE_CLASSES = 64 };

struct eddy_run {
  const eddy_services *services;
  eddy_host host;
  eddy_buffer *buffers;                         /* in use or waiting for reuse */
  eddy_buffer *free_buffers[EDDY_SIZE_CLASSES]; /* so that steady loops never call malloc */
  size_t bytes, peak_bytes;                     /* in use */
  size_t idle_bytes;                            /* waiting for reuse */
  int64_t fuel;             /* the elements that kernels may work on before the next poll */
  const void *thread;       /* identifies the one that may call the host */
  eddy_status interruption; /* what the host answered to run_interrupted */
  const eddy_list
      *stored_lists;       /* the caller's lists that runtime/stored.c has converted; or NULL */
  eddy_attempt *attempt;   /* while run_attempt is in a kernel */
  eddy_status failure;     /* on its way to a `catch`, which takes it */
  eddy_status deferred;    /* what the run ends with, though it gives results */
  eddy_failed_check check; /* the cause of one of those two */
  /* A call at this depth, or below this address, has to ask eddy_kernel_call for room first. */
  int64_t most_depth, depth;
  uintptr_t stack_end;
  int64_t work; /* the fuel that generated code has burnt */
};

/* `host` may be NULL. */
void eddy_run_init(eddy_run *run, const eddy_host *host);
/* Frees every buffer that was not detached. */
void eddy_run_deinit(eddy_run *run);
/* Takes a buffer out of its run, so that a result outlives it; eddy_buffer_free ends it. */
void eddy_buffer_detach(eddy_run *run, eddy_buffer *buffer);
void eddy_buffer_free(eddy_buffer *buffer);

/* The two halves of eddy_run_attempt, for work that is no call of a kernel. */
void eddy_attempt_begin(eddy_run *run, eddy_attempt *attempt, const eddy_site *site,
                        eddy_slot *const *in);
eddy_status eddy_attempt_end(eddy_run *run, eddy_status status);

/* Gives the failure to report, once a program has ended with one or has deferred one. */
eddy_status eddy_run_settle(eddy_run *run, eddy_status failure);

/* Counts the elements that a kernel is about to work on, and polls now and then. Work that must not
   be cut short passes no run. */
static inline eddy_status eddy_run_spend(eddy_run *run, int64_t elements) {
  if (!run || __builtin_expect((run->fuel -= elements) >= 0, 1)) return EDDY_OK;
  return eddy_run_poll(run);
}

static inline void eddy_run_mark(eddy_run *run, int region) {
  eddy_stopwatch *watch = run->host.stopwatch;
  if (!watch) return;
  if (__builtin_expect(!!watch->lap, 0)) watch->lap(watch);
  __atomic_store_n(&watch->region, region, __ATOMIC_RELAXED);
}

static inline void eddy_buffer_retain(eddy_buffer *buffer) {
  if (buffer) buffer->references++;
}

static inline void eddy_buffer_release(eddy_run *run, eddy_buffer *buffer) {
  if (buffer && --buffer->references == 0) run->services->buffer_destroy(run, buffer);
}

static inline void eddy_list_retain(eddy_list *list) { list->buffer->references++; }

static inline void eddy_list_release(eddy_run *run, eddy_list *list) {
  if (--list->buffer->references == 0) run->services->list_destroy(run, list);
}

/* A whole program as generated code. Arguments are borrowed; each result holds a reference. */
typedef eddy_status eddy_entry(eddy_run *run, const eddy_site *sites, const eddy_slot *arguments,
                               eddy_slot *results);

#endif
