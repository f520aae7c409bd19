/* The disassembler, for the listing that EDDY_DEBUG=bytecode prints. `@8` is the slot 8 bytes into
   the frame. */
#include "vm/bytecode.h"

static void dump_call(const eddy_vm_call *call, eddy_text *text) {
  const eddy_site *site = &call->site;
  for (int i = 0; i < site->out_count; i++)
    eddy_text_printf(text, " @%d%s", call->offsets[site->in_count + i],
                     i + 1 == site->out_count ? " =" : ",");
  eddy_text_printf(text, " %s", eddy_ops[site->op].name);
  for (int i = 0; i < site->in_count; i++)
    eddy_text_printf(text, " @%d%s", call->offsets[i],
                     call->loop && call->spent >> i & 1 ? "!" : "");
  if (site->loc.file) eddy_text_printf(text, "  # line %d", site->loc.line);
}

static void dump_ports(const char *title, const eddy_vm_port *ports, int count, eddy_text *text) {
  eddy_text_printf(text, "%s", title);
  for (int i = 0; i < count; i++) eddy_text_printf(text, " @%d", ports[i].offset);
  eddy_text_printf(text, "\n");
}

void eddy_vm_dump(const eddy_vm_program *program, eddy_text *text) {
#define AS_NAME(id) #id,
  static const char *const names[] = {EDDY_VM_CODES(AS_NAME) "INLINE"};
#undef AS_NAME
  dump_ports("parameters", program->parameters, program->parameter_count, text);
  for (int i = 0; i < program->constant_count; i++)
    eddy_text_printf(text, "constant @%d = 0x%llx\n", program->constants[i].offset,
                     (unsigned long long)program->constants[i].bits);
  for (int i = 0; i < program->code_count; i++) {
    const eddy_vm_instruction *at = &program->code[i];
    eddy_text_printf(text, "%5d %-13s", i,
                     names[at->code < EDDY_VM_FIRST_INLINE ? at->code : EDDY_VM_FIRST_INLINE]);
    if (at->call) dump_call(at->call, text);
    if (!at->call && at->out) eddy_text_printf(text, " @%d =", at->out);
    if (!at->call && at->a) eddy_text_printf(text, " @%d", at->a);
    if (!at->call && at->b) eddy_text_printf(text, " @%d", at->b);
    if (at->jump) eddy_text_printf(text, " -> %d", i + at->jump);
    eddy_text_printf(text, "\n");
  }
  dump_ports("results", program->results, program->result_count, text);
}
