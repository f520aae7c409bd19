/* The bytecode interpreter. A failure that nothing can catch leaves references behind, which the
   end of the run frees. Calls do not recurse in C: their frames are on the heap. */
#include "runtime/domains.h"
#include "runtime/scalar.h"
#include "vm/bytecode.h"

enum {
  SMALL_FRAME = 1 << 14, /* bytes that fit on the stack */
  TRIP_COST = 4,         /* in fuel */
};

/* Stands before the slots of a function's frame. */
typedef struct activation {
  eddy_buffer *buffer;
  struct activation *outer;
  const eddy_vm_program *caller;
  const eddy_vm_instruction *call;
  char *callers_frame;
} activation;

typedef struct {
  eddy_run *run;
  const eddy_vm_program *program;
  char *frame;
  eddy_slot **operands;
  activation *innermost; /* NULL in the program's own frame */
  int64_t fuel, depth;
} machine;

#define SLOT(offset) ((eddy_slot *)(frame + (offset)))

static eddy_slot **find_operands(const machine *m, const eddy_vm_call *call) {
  char *frame = m->frame;
  for (int i = 0, count = call->site.in_count + call->site.out_count; i < count; i++)
    m->operands[i] = SLOT(call->offsets[i]);
  return m->operands;
}

static eddy_status call_kernel(machine *m, const eddy_vm_instruction *at) {
  const eddy_site *site = &at->call->site;
  eddy_slot **in = find_operands(m, at->call);
  return (at->pad ? eddy_run_attempt : site->kernel)(m->run, site, in, in + site->in_count);
}

static eddy_status spend(const machine *m, eddy_type type, const eddy_slot *slot) {
  return eddy_run_spend(m->run, eddy_is_array(type) ? eddy_array_count(&slot->array) : 1);
}

/* For the kernels that do not count their own work, or not all of it. */
static eddy_status call_heavy_kernel(machine *m, const eddy_vm_instruction *at) {
  const eddy_site *site = &at->call->site;
  EDDY_TRY(call_kernel(m, at));
  if (site->in_count) EDDY_TRY(spend(m, site->in_types[0], m->operands[0]));
  return site->out_count ? spend(m, site->out_types[0], m->operands[site->in_count]) : EDDY_OK;
}

static eddy_status reduce(machine *m, const eddy_vm_instruction *at) {
  char *frame = m->frame;
  const eddy_vm_call *call = at->call;
  eddy_reduced operand = {&SLOT(at->a)->array, call->casts,         call->cast_count,
                          call->loop,          &SLOT(at->b)->array, SLOT(at->c)};
  if (!at->pad) return eddy_reduce(m->run, &call->site, &operand, SLOT(at->out));
  eddy_attempt attempt;
  eddy_attempt_begin(m->run, &attempt, &call->site, find_operands(m, call));
  return eddy_attempt_end(m->run, eddy_reduce(m->run, &call->site, &operand, SLOT(at->out)));
}

static inline eddy_status burn(machine *m) {
  if ((m->fuel -= TRIP_COST) >= 0) return EDDY_OK;
  m->fuel = EDDY_FUEL;
  return eddy_run_poll(m->run);
}

/* ---- Frames ---- */

static int64_t bytes_of_frame(const eddy_vm_program *program) {
  return program->frame_bytes + program->most_operands * (int64_t)sizeof(eddy_slot *);
}

static void switch_to(machine *m, const eddy_vm_program *program, char *frame) {
  m->program = program;
  m->frame = frame;
  m->operands = (eddy_slot **)(frame + program->frame_bytes);
}

static void start_frame(machine *m, const eddy_vm_program *program, char *frame) {
  for (int i = 0; i < program->constant_count; i++)
    SLOT(program->constants[i].offset)->i64 = program->constants[i].bits;
  switch_to(m, program, frame);
}

static inline void move_slot(eddy_type type, eddy_slot *to, const eddy_slot *from) {
  if (eddy_is_array(type))
    eddy_array_borrow(&from->array, &to->array);
  else
    to->u64 = from->u64;
}

static eddy_status enter(machine *m, const eddy_vm_instruction *at) {
  const eddy_vm_program *callee = at->call->callee;
  EDDY_TRY(burn(m));
  if ((m->run->depth = m->depth) >= m->run->most_depth)
    EDDY_TRY(at->call->site.kernel(m->run, &at->call->site, NULL, NULL));
  eddy_buffer *buffer =
      eddy_buffer_create(m->run, (int64_t)sizeof(activation) + bytes_of_frame(callee), 1);
  if (!buffer) return eddy_no_memory();
  activation *made = buffer->data;
  *made = (activation){buffer, m->innermost, m->program, at, m->frame};
  char *frame = (char *)(made + 1);
  for (int i = 1; i < callee->parameter_count; i++) {
    eddy_vm_port port = callee->parameters[i];
    move_slot(port.type, SLOT(port.offset), (eddy_slot *)(m->frame + at->call->offsets[i]));
    eddy_slot_retain(port.type, SLOT(port.offset));
  }
  m->innermost = made;
  m->depth++;
  start_frame(m, callee, frame);
  return EDDY_OK;
}

/* Returns the call that made the frame. */
static const eddy_vm_instruction *leave(machine *m) {
  activation ended = *m->innermost;
  eddy_buffer_release(m->run, ended.buffer);
  m->innermost = ended.outer;
  m->depth--;
  switch_to(m, ended.caller, ended.callers_frame);
  return ended.call;
}

static const eddy_vm_instruction *give_results(machine *m) {
  const eddy_vm_call *call = m->innermost->call->call;
  char *frame = m->innermost->callers_frame;
  for (int i = 0; i < m->program->result_count; i++) {
    eddy_vm_port port = m->program->results[i];
    move_slot(port.type, SLOT(call->offsets[call->site.in_count + i]),
              (eddy_slot *)(m->frame + port.offset));
  }
  return leave(m);
}

/* Follows the landing pads from an instruction that has failed. Returns the handler, or NULL. */
static const eddy_vm_instruction *unwind(machine *m, const eddy_vm_instruction *at) {
  for (; at->pad; at = leave(m)) {
    char *frame = m->frame;
    for (int i = 0; i < at->pad->held_count; i++)
      eddy_slot_release(m->run, at->pad->held[i].type, SLOT(at->pad->held[i].offset));
    if (at->pad->handler >= 0)
      return &m->program->code[m->program->code_count - 1 - at->pad->handler];
  }
  return NULL;
}

/* ---- Instructions ---- */

/* The part of each domain that EDDY_VM_INLINE covers. */
#define INLINE_FLOAT(X, ...) X(F64, f64, double, __VA_ARGS__)
#define INLINE_INT64 EDDY_FOR_INT64
#define INLINE_INTEGER EDDY_FOR_INT64
#define INLINE_BITS(X, ...) EDDY_FOR_BOOL(X, __VA_ARGS__) EDDY_FOR_INT64(X, __VA_ARGS__)
#define INLINE_NUMERIC(X, ...) EDDY_FOR_INT64(X, __VA_ARGS__) INLINE_FLOAT(X, __VA_ARGS__)
#define INLINE_ALL(X, ...) INLINE_BITS(X, __VA_ARGS__) INLINE_FLOAT(X, __VA_ARGS__)

#define OPERANDS_1(suffix) a->suffix
#define OPERANDS_2(suffix) a->suffix, b->suffix
#define OPERANDS_3(suffix) a->suffix, b->suffix, SLOT(at->c)->suffix
#define RESULT_SAME(suffix) out->suffix
#define RESULT_BOOL(suffix) out->b8
#define AS_CASE(dtype, suffix, type, op, function, operands, result)                               \
  case EDDY_VM_INLINE(op, EDDY_##dtype):                                                           \
    result(suffix) = function##suffix(operands(suffix));                                           \
    break;
#define AS_CASES(id, name, arity, domain, result, ...)                                             \
  INLINE_##domain(AS_CASE, EDDY_SCALAR_##id, eddy_##name##_, OPERANDS_##arity, RESULT_##result)

#define ATTEMPT(call)                                                                              \
  do {                                                                                             \
    if ((*out_failure = (call))) return at;                                                        \
  } while (0)

/* Runs until the program ends or fails, and returns the instruction at which it did. */
static const eddy_vm_instruction *interpret(machine *m, const eddy_vm_instruction *at,
                                            eddy_status *out_failure) {
  char *frame = m->frame;
  for (;; at++) {
    eddy_slot *out = SLOT(at->out), *a = SLOT(at->a), *b = SLOT(at->b);
    switch (at->code) {
      EDDY_SCALAR_OPS(AS_CASES)
    case EDDY_VM_CALL:
      ATTEMPT(enter(m, at));
      frame = m->frame;
      at = m->program->code - 1;
      break;
    case EDDY_VM_RETURN:
      if (!m->innermost) return at;
      at = give_results(m);
      frame = m->frame;
      break;
    case EDDY_VM_JUMP: at += at->jump - 1; break;
    case EDDY_VM_JUMP_UNLESS:
      if (!a->b8) at += at->jump - 1;
      break;
    case EDDY_VM_ENTER:
      out->i64 = 0;
      if (!a->b8 || b->i64 <= 0) at += at->jump - 1;
      break;
    case EDDY_VM_REPEAT:
      ATTEMPT(burn(m));
      if (++out->i64 < b->i64 && a->b8) at += at->jump - 1;
      break;
    case EDDY_VM_MOVE: out->u64 = a->u64; break;
    case EDDY_VM_MOVE_ARRAY: eddy_array_borrow(&a->array, &out->array); break;
    case EDDY_VM_RETAIN_ARRAY: eddy_buffer_retain(a->array.buffer); break;
    case EDDY_VM_RETAIN_LIST: eddy_list_retain(a->list); break;
    case EDDY_VM_RELEASE_ARRAY: eddy_buffer_release(m->run, a->array.buffer); break;
    case EDDY_VM_RELEASE_LIST: eddy_list_release(m->run, a->list); break;
    case EDDY_VM_KERNEL: ATTEMPT(call_kernel(m, at)); break;
    case EDDY_VM_HEAVY_KERNEL: ATTEMPT(call_heavy_kernel(m, at)); break;
    case EDDY_VM_MAP:
      ATTEMPT(eddy_map(m->run, &at->call->site, at->call->loop, at->call->spent,
                       find_operands(m, at->call), out));
      break;
    case EDDY_VM_REDUCE: ATTEMPT(reduce(m, at)); break;
    case EDDY_VM_SCALAR: at->call->loop(1, out, a, b, SLOT(at->c)); break;
    case EDDY_VM_SELECT: out->u64 = a->b8 ? b->u64 : SLOT(at->c)->u64; break;
    case EDDY_VM_TO_FLOAT: out->f64 = eddy_cast_f64_i64(a->i64); break;
    case EDDY_VM_CHECK:
      if (!a->b8) ATTEMPT(call_kernel(m, at));
      break;
    case EDDY_VM_MARK: eddy_run_mark(m->run, at->c); break;
    case EDDY_VM_SIZE: out->i64 = a->array.dims[at->c].size; break;
    case EDDY_VM_PICK: {
      int64_t index = b->i64;
      if (!eddy_wrap_index(&index, a->array.dims[at->c].size)) ATTEMPT(call_kernel(m, at));
      eddy_array_pick(&a->array, at->c, index, &out->array);
      break;
    }
    case EDDY_VM_LOAD: eddy_load_item(out, &a->array); break;
    case EDDY_VM_STORE:
      if (a->array.read_only) ATTEMPT(call_kernel(m, at));
      eddy_copy_item(a->array.data, b, eddy_item_bytes(&a->array));
      break;
    default: __builtin_unreachable();
    }
  }
}

static eddy_status run_in(const eddy_vm_program *program, eddy_run *run, char *frame,
                          const eddy_slot *arguments, eddy_slot *results) {
  machine m = {.run = run, .fuel = EDDY_FUEL};
  start_frame(&m, program, frame);
  for (int i = 0; i < program->parameter_count; i++) {
    eddy_vm_port port = program->parameters[i];
    memcpy(SLOT(port.offset), &arguments[i], eddy_slot_bytes(port.type));
    eddy_slot_retain(port.type, &arguments[i]);
  }
  for (const eddy_vm_instruction *at = program->code;;) {
    eddy_status failure = EDDY_OK;
    at = interpret(&m, at, &failure);
    if (!failure) break;
    if (!(at = unwind(&m, at))) return failure;
    run->failure = failure;
  }
  for (int i = 0; i < program->result_count; i++) {
    eddy_vm_port port = program->results[i];
    memcpy(&results[i], SLOT(port.offset), eddy_slot_bytes(port.type));
  }
  return EDDY_OK;
}

eddy_status eddy_vm_run(const eddy_vm_program *program, eddy_run *run, const eddy_slot *arguments,
                        eddy_slot *results) {
  int64_t bytes = bytes_of_frame(program);
  if (bytes <= SMALL_FRAME) {
    eddy_slot frame[SMALL_FRAME / sizeof(eddy_slot) + 1];
    return run_in(program, run, (char *)frame, arguments, results);
  }
  eddy_buffer *frame = eddy_buffer_create(run, bytes, 1);
  if (!frame) return eddy_no_memory();
  eddy_status status = run_in(program, run, frame->data, arguments, results);
  eddy_buffer_release(run, frame);
  return status;
}
