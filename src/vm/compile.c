/* The bytecode compiler, which takes verified IR. Code is written backwards, so the first use met
   of an array or list is its last, where it is released, or moved rather than shared. */
#include <limits.h>
#include <stdio.h>

#include "analysis/effects.h"
#include "base/debug.h"
#include "ir/access.h"
#include "ir/inspection.h"
#include "vm/bytecode.h"
#include "vm/fuse.h"

typedef struct {
  eddy_arena *arena, *scratch;
  eddy_vm_program *program;
  int *offsets; /* by value; 0 until it has one */
  bool *live; /* by value: whether the code written so far, which runs later, takes its reference */
  eddy_value **live_stack; /* the values in the order in which they became live */
  int live_count;
  const bool *fused; /* by value: see eddy_vm_fuse */
  bool *is_ahead;    /* by value: it is defined by the code written so far, so it is not held yet */
  eddy_vm_program **programs; /* by a function's handle */
  bool has_tries;
  /* How a failure leaves the code in hand: to which handler, and from where on the live values are
     its to release. */
  struct {
    bool unwinds;
    int handler, first_live;
  } failing;
  bool too_large;
} compiler;

typedef eddy_vm_instruction instruction;

/* Returns the instruction's position, counted from the end. */
static int emit(compiler *c, instruction next) {
  EDDY_PUSH(c->scratch, c->program->code, c->program->code_count, next);
  return c->program->code_count - 1;
}

static int next_to_run(const compiler *c) { return c->program->code_count - 1; }

static void emit_jump(compiler *c, instruction jump, int target) {
  jump.jump = c->program->code_count - target;
  emit(c, jump);
}

static int new_offset(compiler *c, eddy_type type) {
  int offset = c->program->frame_bytes;
  c->too_large |= offset > INT_MAX / 2;
  if (!c->too_large)
    c->program->frame_bytes += (int)(eddy_is_array(type) ? sizeof(eddy_slot) : sizeof(int64_t));
  return offset;
}

static int frame_offset(compiler *c, const eddy_value *value) {
  if (!c->offsets[value->id]) c->offsets[value->id] = new_offset(c, value->type);
  return c->offsets[value->id];
}

/* Records a use, and returns whether it is the last of an array or a list. */
static bool use(compiler *c, eddy_value *value) {
  if (eddy_is_scalar(value->type) || c->live[value->id]) return false;
  c->live[value->id] = true;
  c->live_stack[c->live_count++] = value;
  return true;
}

static void release(compiler *c, const eddy_value *value) {
  int code = eddy_is_list(value->type) ? EDDY_VM_RELEASE_LIST : EDDY_VM_RELEASE_ARRAY;
  emit(c, (instruction){.code = code, .a = frame_offset(c, value)});
}

static void release_unused(compiler *c, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++)
    if (use(c, values[i])) release(c, values[i]);
}

/* Gets a reference to each value for whatever runs next to take. */
static void hand_over(compiler *c, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++) {
    if (eddy_is_scalar(values[i]->type) || use(c, values[i])) continue;
    int code = eddy_is_list(values[i]->type) ? EDDY_VM_RETAIN_LIST : EDDY_VM_RETAIN_ARRAY;
    emit(c, (instruction){.code = code, .a = frame_offset(c, values[i])});
  }
}

static void move(compiler *c, eddy_type type, int to, int from) {
  int code = eddy_is_array(type) ? EDDY_VM_MOVE_ARRAY : EDDY_VM_MOVE;
  if (to != from) emit(c, (instruction){.code = code, .out = to, .a = from});
}

static void move_all(compiler *c, eddy_value *const *to, eddy_value *const *from, int count) {
  for (int i = 0; i < count; i++)
    move(c, to[i]->type, frame_offset(c, to[i]), frame_offset(c, from[i]));
  hand_over(c, from, count);
}

static const eddy_vm_pad *landing_pad(compiler *c) {
  if (!c->failing.unwinds) return NULL;
  eddy_vm_pad *pad = EDDY_NEW(c->arena, eddy_vm_pad, 1);
  pad->handler = c->failing.handler;
  for (int i = c->failing.first_live; i < c->live_count; i++) {
    const eddy_value *value = c->live_stack[i];
    if (!c->is_ahead[value->id])
      EDDY_PUSH(c->arena, pad->held, pad->held_count,
                (eddy_vm_port){frame_offset(c, value), value->type});
  }
  return pad;
}

static void mark_ahead(compiler *c, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++) c->is_ahead[values[i]->id] = true;
}

static eddy_vm_program *program_of(compiler *c, const eddy_node *function) {
  eddy_vm_program **program = &c->programs[function->results[0]->id];
  if (!*program) *program = EDDY_NEW(c->arena, eddy_vm_program, 1);
  return *program;
}

static int scalar_code(const eddy_node *node) {
  eddy_dtype from = node->operands[0]->type.dtype, to = node->results[0]->type.dtype;
  if (node->op == EDDY_OP_SELECT) return EDDY_VM_SELECT;
  if (node->op == EDDY_OP_CAST && from == to) return EDDY_VM_MOVE;
  if (node->op == EDDY_OP_CAST)
    return from == EDDY_I64 && to == EDDY_F64 ? EDDY_VM_TO_FLOAT : EDDY_VM_SCALAR;
  bool is_inline = from == EDDY_BOOL || from == EDDY_I64 || from == EDDY_F64;
  return is_inline ? EDDY_VM_INLINE((int)node->op, from) : EDDY_VM_SCALAR;
}

static int code_for(const eddy_node *node) {
  if (eddy_has_flag(node, EDDY_EACH))
    return eddy_is_array(node->results[0]->type) ? EDDY_VM_MAP : scalar_code(node);
  switch (node->op) {
  case EDDY_OP_CALL: return EDDY_VM_CALL;
  case EDDY_OP_CHECK: return EDDY_VM_CHECK;
  case EDDY_OP_SIZE: return EDDY_VM_SIZE;
  case EDDY_OP_PICK: return EDDY_VM_PICK;
  case EDDY_OP_ITEM: return EDDY_VM_LOAD;
  case EDDY_OP_STORE:
    if (!node->operands[0]->type.rank && eddy_is_scalar(node->operands[1]->type))
      return EDDY_VM_STORE;
    return EDDY_VM_HEAVY_KERNEL;
  case EDDY_OP_REDUCE: return EDDY_VM_REDUCE;
  case EDDY_OP_RESHAPE: return EDDY_VM_HEAVY_KERNEL;
  default:
    return eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE | EDDY_HOLDS | EDDY_TAKES)
               ? EDDY_VM_KERNEL
               : EDDY_VM_HEAVY_KERNEL;
  }
}

static eddy_loop *loop_for(const eddy_node *node) {
  eddy_dtype from = node->operands[0]->type.dtype, to = node->results[0]->type.dtype;
  if (node->op == EDDY_OP_CAST) return eddy_cast_loop(to, from);
  if (node->op == EDDY_OP_SELECT) return eddy_select_loop(to);
  return eddy_scalar_loop((eddy_scalar_op)node->op, from);
}

/* The array to read in place of `value`. The operations between them become the call's. */
static eddy_value *source_of(compiler *c, eddy_value *value, eddy_vm_call *call) {
  if (c->fused[value->id] && value->node->op == EDDY_OP_SELECT) {
    eddy_value *const *operands = value->node->operands;
    call->loop = loop_for(value->node);
    call->offsets[2] = frame_offset(c, operands[0]);
    call->offsets[3] = frame_offset(c, operands[2]);
    release_unused(c, operands, 1);
    value = operands[1];
  }
  eddy_value *source = value;
  for (; c->fused[source->id]; source = source->node->operands[0]) call->cast_count++;
  if (source == value) return value;
  call->casts = EDDY_NEW(c->arena, eddy_loop *, call->cast_count);
  for (int i = call->cast_count - 1; i >= 0; i--, value = value->node->operands[0])
    call->casts[i] = loop_for(value->node);
  return source;
}

static void compile_operation(compiler *c, const eddy_node *node) {
  int inputs = node->operand_count, count = inputs + node->result_count;
  eddy_vm_call *call = EDDY_NEW(c->arena, eddy_vm_call, 1);
  int *offsets = call->offsets = EDDY_NEW(c->arena, int, count + 3);
  call->site = eddy_node_site(node, c->arena);
  eddy_remark_kernel(node);
  if (count > c->program->most_operands) c->program->most_operands = count;
  if (eddy_has_flag(node, EDDY_EACH)) call->loop = loop_for(node);

  for (int i = 0; i < node->result_count; i++)
    offsets[inputs + i] = frame_offset(c, node->results[i]);
  if (node->op == EDDY_OP_CALL) call->callee = program_of(c, eddy_callee_of(node));
  for (int i = node->op == EDDY_OP_CALL; i < inputs; i++) {
    eddy_value *operand = source_of(c, node->operands[i], call);
    offsets[i] = frame_offset(c, operand);
    if (!use(c, operand)) continue;
    release(c, operand);
    if (eddy_has_flag(node, EDDY_EACH)) call->spent |= 1U << i;
  }
  instruction next = {
      code_for(node), offsets[inputs], offsets[0], offsets[1], offsets[2], 0, call, NULL};
  if (!eddy_has_flag(node, EDDY_EACH) || next.code == EDDY_VM_MAP) next.pad = landing_pad(c);
  if (next.code == EDDY_VM_SIZE || next.code == EDDY_VM_PICK) next.c = (int)eddy_axis_of(node);
  if (next.code == EDDY_VM_REDUCE) next.b = offsets[2], next.c = offsets[3];
  emit(c, next);
}

static void compile_nodes(compiler *c, const eddy_block *block);

/* Code that starts a branch, and the outer values that it was the first to use. */
typedef struct {
  int start, count;
  eddy_value **taken;
} branch;

/* Leaves liveness as it found it. */
static branch compile_branch(compiler *c, const eddy_node *node, const eddy_block *block) {
  int mark = c->live_count;
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value *value = block->yields[i];
    bool made_in_place =
        value->block == block && !c->offsets[value->id] && !eddy_is_op(value, EDDY_OP_CONST);
    if (made_in_place) c->offsets[value->id] = frame_offset(c, node->results[i]);
  }
  move_all(c, node->results, block->yields, node->result_count);
  compile_nodes(c, block);
  branch result = {.start = next_to_run(c)};
  for (; c->live_count > mark; c->live_count--) {
    eddy_value *value = c->live_stack[c->live_count - 1];
    c->live[value->id] = false;
    if (value->block->depth < block->depth)
      EDDY_PUSH(c->scratch, result.taken, result.count, value);
  }
  return result;
}

/* Releases what only the other branch uses. */
static void release_others(compiler *c, const branch *own, const branch *other) {
  for (int i = 0; i < own->count; i++) c->live[own->taken[i]->id] = true;
  for (int i = 0; i < other->count; i++)
    if (!c->live[other->taken[i]->id]) release(c, other->taken[i]);
  for (int i = 0; i < own->count; i++) c->live[own->taken[i]->id] = false;
}

/* The default's releases are known only once the case is written, so they lie before the case. */
static void compile_switch(compiler *c, const eddy_node *node) {
  int end = next_to_run(c);
  branch otherwise = compile_branch(c, node, eddy_switch_default(node));
  if (otherwise.start != end) emit_jump(c, (instruction){.code = EDDY_VM_JUMP}, end);
  branch then = compile_branch(c, node, eddy_switch_case(node));
  release_others(c, &then, &otherwise);
  int target = otherwise.start, condition = frame_offset(c, eddy_switch_condition(node));
  if (then.count) {
    int then_start = next_to_run(c);
    emit_jump(c, (instruction){.code = EDDY_VM_JUMP}, otherwise.start);
    release_others(c, &otherwise, &then);
    target = next_to_run(c);
    emit_jump(c, (instruction){.code = EDDY_VM_JUMP}, then_start);
  }
  emit_jump(c, (instruction){.code = EDDY_VM_JUMP_UNLESS, .a = condition}, target);
  for (int i = 0; i < then.count; i++) use(c, then.taken[i]);
  for (int i = 0; i < otherwise.count; i++) use(c, otherwise.taken[i]);
}

static void keep_values(compiler *c, eddy_value *const *values, int count, int depth) {
  for (int i = 0; i < count; i++)
    if (values[i]->block->depth < depth && use(c, values[i])) release(c, values[i]);
}

/* What a loop or a try at `depth` uses from outside lasts until it ends. */
static void keep_outer_values(compiler *c, const eddy_block *block, int depth) {
  EDDY_EACH_NODE (node, block) {
    keep_values(c, node->operands, node->operand_count, depth);
    for (int i = 0; i < eddy_arm_count(node); i++) keep_outer_values(c, node->blocks[i], depth);
  }
  keep_values(c, block->yields, block->yield_count, depth);
}

static void compile_try(compiler *c, const eddy_node *node) {
  for (int i = 0; i < 2; i++) keep_outer_values(c, node->blocks[i], node->blocks[i]->depth);
  int end = next_to_run(c), handler = compile_branch(c, node, eddy_try_handler(node)).start;
  emit_jump(c, (instruction){.code = EDDY_VM_JUMP}, end);
  compiler outer = *c;
  c->failing.unwinds = true;
  c->failing.handler = handler;
  c->failing.first_live = c->live_count;
  compile_branch(c, node, eddy_try_body(node));
  c->failing = outer.failing;
}

/* Where a yielded value waits for the end of the trip. An argument of the body needs a slot of its
   own, since a move may overwrite it first, unless it only passes on to itself, as `target`. */
static int waiting_offset(compiler *c, const eddy_block *body, const eddy_value *value,
                          const eddy_value *target) {
  bool is_crossed = !value->node && value->block == body && value != target;
  return is_crossed ? new_offset(c, value->type) : frame_offset(c, value);
}

static void compile_while(compiler *c, const eddy_node *node) {
  const eddy_block *body = eddy_loop_body(node);
  eddy_value *const *carried = eddy_loop_carried(node);
  int count = node->result_count;
  for (int i = 0; i < count; i++) c->offsets[carried[i]->id] = frame_offset(c, node->results[i]);
  keep_outer_values(c, body, body->depth);

  eddy_value *const *nexts = eddy_loop_nexts(node), *goes_on = eddy_loop_goes_on(node);
  int end = next_to_run(c), condition = waiting_offset(c, body, goes_on, NULL);
  int *sources = EDDY_NEW(c->scratch, int, count);
  for (int i = 0; i < count; i++) sources[i] = waiting_offset(c, body, nexts[i], carried[i]);
  instruction test = {EDDY_VM_REPEAT, frame_offset(c, eddy_loop_trip(node)), condition,
                      .b = frame_offset(c, eddy_loop_limit(node))};
  test.pad = landing_pad(c); /* for Ctrl-C, which leaves what is carried to the end of the run */
  int repeat = emit(c, test);
  for (int i = 0; i < count; i++)
    move(c, carried[i]->type, frame_offset(c, carried[i]), sources[i]);
  move(c, goes_on->type, condition, frame_offset(c, goes_on));
  for (int i = 0; i < count; i++) move(c, nexts[i]->type, sources[i], frame_offset(c, nexts[i]));
  hand_over(c, nexts, count);
  compile_nodes(c, body);
  c->program->code[repeat].jump = repeat - next_to_run(c);

  test.code = EDDY_VM_ENTER;
  test.a = frame_offset(c, eddy_loop_starts(node));
  emit_jump(c, test, end);
  move_all(c, carried, eddy_loop_firsts(node), count);
}

static void compile_body(compiler *c, const eddy_block *body);

/* It has been lifted, so it shares no value with the code around it. */
static void compile_function(compiler *c, const eddy_node *node) {
  compiler own = *c;
  own.program = program_of(c, node);
  own.failing.unwinds = c->has_tries;
  own.failing.handler = -1;
  own.failing.first_live = c->live_count;
  compile_body(&own, eddy_function_body(node));
  c->too_large |= own.too_large;
}

static void mark(compiler *c, const eddy_node *node) {
  if (eddy_starts_line(node))
    emit(c, (instruction){.code = EDDY_VM_MARK, .c = eddy_add_region(node, 1)});
}

static void compile_nodes(compiler *c, const eddy_block *block) {
  eddy_vm_program *program = c->program;
  for (const eddy_node *node = block->last; node; node = node->previous) {
    if (node->result_count && c->fused[node->results[0]->id]) {
      mark(c, node);
      continue;
    }
    release_unused(c, node->results, node->result_count);
    mark_ahead(c, node->results, node->result_count);
    if (node->op == EDDY_OP_CONST)
      EDDY_PUSH(c->arena, program->constants, program->constant_count,
                (eddy_vm_constant){frame_offset(c, node->results[0]), eddy_constant_word(node)});
    else if (node->op == EDDY_OP_SWITCH)
      compile_switch(c, node);
    else if (node->op == EDDY_OP_TRY)
      compile_try(c, node);
    else if (node->op == EDDY_OP_FUNCTION)
      compile_function(c, node);
    else if (node->op == EDDY_OP_WHILE)
      compile_while(c, node);
    else
      compile_operation(c, node);
    mark(c, node);
  }
  release_unused(c, block->arguments, block->argument_count);
  mark_ahead(c, block->arguments, block->argument_count);
}

static eddy_vm_port *ports_of(compiler *c, eddy_value *const *values, int count) {
  eddy_vm_port *ports = EDDY_NEW(c->arena, eddy_vm_port, count);
  for (int i = 0; i < count; i++)
    ports[i] = (eddy_vm_port){frame_offset(c, values[i]), values[i]->type};
  return ports;
}

static void compile_body(compiler *c, const eddy_block *body) {
  eddy_vm_program *program = c->program;
  program->frame_bytes = sizeof(int64_t); /* so that no offset is 0 */
  program->parameters = ports_of(c, body->arguments, body->argument_count);
  program->parameter_count = body->argument_count;
  program->results = ports_of(c, body->yields, body->yield_count);
  program->result_count = body->yield_count;

  emit(c, (instruction){.code = EDDY_VM_RETURN});
  hand_over(c, body->yields, body->yield_count);
  compile_nodes(c, body);
  if (c->too_large) return;
  program->frame_bytes += (int)sizeof(eddy_slot);

  instruction *code = EDDY_NEW(c->arena, instruction, program->code_count);
  for (int i = 0; i < program->code_count; i++)
    code[i] = program->code[program->code_count - 1 - i];
  program->code = code;
  if (eddy_debug_wants("bytecode")) {
    eddy_text text = {.arena = c->scratch};
    eddy_vm_dump(program, &text);
    (void)fputs(text.data, stderr);
  }
}

static eddy_status compile(eddy_module *module, eddy_arena *scratch,
                           eddy_vm_program **out_program) {
  compiler c = {.arena = &module->arena,
                .scratch = scratch,
                .program = EDDY_NEW(&module->arena, eddy_vm_program, 1),
                .offsets = EDDY_NEW(scratch, int, module->value_count),
                .live = EDDY_NEW(scratch, bool, module->value_count),
                .live_stack = EDDY_NEW(scratch, eddy_value *, module->value_count),
                .fused = eddy_vm_fuse(module, scratch),
                .is_ahead = EDDY_NEW(scratch, bool, module->value_count),
                .programs = EDDY_NEW(scratch, eddy_vm_program *, module->value_count),
                .has_tries = eddy_block_has_op(module->body, EDDY_OP_TRY)};
  compile_body(&c, module->body);
  if (c.too_large) return eddy_no_memory();
  *out_program = c.program;
  return EDDY_OK;
}

eddy_status eddy_vm_compile(eddy_module *module, eddy_vm_program **out_program) {
  eddy_status status;
  eddy_arena scratch = {0};
  *out_program = NULL;
  EDDY_PROTECT(status, compile(module, &scratch, out_program));
  eddy_arena_deinit(&scratch);
  return status;
}
