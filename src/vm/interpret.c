/* The bytecode interpreter. A failure leaves references behind, which the end of the run frees. */
#include "runtime/domains.h"
#include "runtime/scalar.h"
#include "vm/bytecode.h"

enum {
  SMALL_FRAME = 1 << 14, /* bytes that fit on the stack */
  TRIP_COST = 4,         /* in fuel */
};

typedef struct {
  eddy_run *run;
  char *frame;
  eddy_slot **operands;
  int64_t fuel;
} machine;

#define SLOT(offset) ((eddy_slot *)(frame + (offset)))

static eddy_slot **find_operands(const machine *m, const eddy_vm_call *call) {
  char *frame = m->frame;
  for (int i = 0, count = call->site.in_count + call->site.out_count; i < count; i++)
    m->operands[i] = SLOT(call->offsets[i]);
  return m->operands;
}

static eddy_status call_kernel(machine *m, const eddy_vm_call *call) {
  eddy_slot **in = find_operands(m, call);
  return call->site.kernel(m->run, &call->site, in, in + call->site.in_count);
}

static eddy_status spend(const machine *m, eddy_type type, const eddy_slot *slot) {
  return eddy_run_spend(m->run, eddy_is_array(type) ? eddy_array_count(&slot->array) : 1);
}

/* For the kernels that do not count their own work, or not all of it. */
static eddy_status call_heavy_kernel(machine *m, const eddy_vm_call *call) {
  const eddy_site *site = &call->site;
  EDDY_TRY(call_kernel(m, call));
  if (site->in_count) EDDY_TRY(spend(m, site->in_types[0], m->operands[0]));
  return site->out_count ? spend(m, site->out_types[0], m->operands[site->in_count]) : EDDY_OK;
}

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

static eddy_status interpret(machine *m, const eddy_vm_instruction *at) {
  char *frame = m->frame;
  for (;; at++) {
    eddy_slot *out = SLOT(at->out), *a = SLOT(at->a), *b = SLOT(at->b);
    switch (at->code) {
      EDDY_SCALAR_OPS(AS_CASES)
    case EDDY_VM_RETURN: return EDDY_OK;
    case EDDY_VM_JUMP: at += at->jump - 1; break;
    case EDDY_VM_JUMP_UNLESS:
      if (!a->b8) at += at->jump - 1;
      break;
    case EDDY_VM_ENTER:
      out->i64 = 0;
      if (!a->b8 || b->i64 <= 0) at += at->jump - 1;
      break;
    case EDDY_VM_REPEAT:
      if ((m->fuel -= TRIP_COST) < 0) {
        m->fuel = EDDY_FUEL;
        EDDY_TRY(eddy_run_poll(m->run));
      }
      if (++out->i64 < b->i64 && a->b8) at += at->jump - 1;
      break;
    case EDDY_VM_MOVE: out->u64 = a->u64; break;
    case EDDY_VM_MOVE_ARRAY: eddy_array_borrow(&a->array, &out->array); break;
    case EDDY_VM_RETAIN_ARRAY: eddy_buffer_retain(a->array.buffer); break;
    case EDDY_VM_RETAIN_LIST: eddy_list_retain(a->list); break;
    case EDDY_VM_RELEASE_ARRAY: eddy_buffer_release(m->run, a->array.buffer); break;
    case EDDY_VM_RELEASE_LIST: eddy_list_release(m->run, a->list); break;
    case EDDY_VM_KERNEL: EDDY_TRY(call_kernel(m, at->call)); break;
    case EDDY_VM_HEAVY_KERNEL: EDDY_TRY(call_heavy_kernel(m, at->call)); break;
    case EDDY_VM_MAP:
      EDDY_TRY(eddy_map(m->run, &at->call->site, at->call->loop, at->call->spent,
                        find_operands(m, at->call), out));
      break;
    case EDDY_VM_REDUCE: {
      const eddy_vm_call *call = at->call;
      eddy_reduced operand = {&a->array,  call->casts, call->cast_count,
                              call->loop, &b->array,   SLOT(at->c)};
      EDDY_TRY(eddy_reduce(m->run, &call->site, &operand, out));
      break;
    }
    case EDDY_VM_SCALAR: at->call->loop(1, out, a, b, SLOT(at->c)); break;
    case EDDY_VM_SELECT: out->u64 = a->b8 ? b->u64 : SLOT(at->c)->u64; break;
    case EDDY_VM_TO_FLOAT: out->f64 = eddy_cast_f64_i64(a->i64); break;
    case EDDY_VM_CHECK:
      if (!a->b8) return call_kernel(m, at->call);
      break;
    case EDDY_VM_SIZE: out->i64 = a->array.dims[at->c].size; break;
    case EDDY_VM_PICK: {
      int64_t index = b->i64;
      if (!eddy_wrap_index(&index, a->array.dims[at->c].size)) return call_kernel(m, at->call);
      eddy_array_pick(&a->array, at->c, index, &out->array);
      break;
    }
    case EDDY_VM_LOAD: eddy_load_item(out, &a->array); break;
    case EDDY_VM_STORE:
      if (a->array.read_only) return call_kernel(m, at->call);
      eddy_copy_item(a->array.data, b, eddy_item_bytes(&a->array));
      break;
    default: __builtin_unreachable();
    }
  }
}

static eddy_status run_in(const eddy_vm_program *program, eddy_run *run, char *frame,
                          const eddy_slot *arguments, eddy_slot *results) {
  for (int i = 0; i < program->constant_count; i++)
    SLOT(program->constants[i].offset)->i64 = program->constants[i].bits;
  for (int i = 0; i < program->parameter_count; i++) {
    eddy_vm_port port = program->parameters[i];
    memcpy(SLOT(port.offset), &arguments[i], eddy_slot_bytes(port.type));
    eddy_slot_retain(port.type, &arguments[i]);
  }
  machine m = {run, frame, (eddy_slot **)(frame + program->frame_bytes), EDDY_FUEL};
  EDDY_TRY(interpret(&m, program->code));
  for (int i = 0; i < program->result_count; i++) {
    eddy_vm_port port = program->results[i];
    memcpy(&results[i], SLOT(port.offset), eddy_slot_bytes(port.type));
  }
  return EDDY_OK;
}

eddy_status eddy_vm_run(const eddy_vm_program *program, eddy_run *run, const eddy_slot *arguments,
                        eddy_slot *results) {
  int64_t bytes = program->frame_bytes + program->most_operands * (int64_t)sizeof(eddy_slot *);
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
