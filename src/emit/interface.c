/* What the user of a shipped program sees: NAME.h, and the functions behind it. A parameter's name
   appears only if it is an identifier, and behind a prefix, so that it is no keyword or macro. */
#include <inttypes.h>
#include <string.h>

#include "emit/shipped.h"

typedef struct {
  eddy_bundle *bundle;
  const eddy_shipping_plan *plan;
} interface;

/* Appends a template in which $ is the program's name, and ~ is the prefix of the runtime. */
static void put(const interface *in, eddy_text *out, const char *pattern) {
  for (const char *at = pattern; *at;) {
    size_t size = 1 + strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_");
    if (*at == '~')
      eddy_text_printf(out, "%s", eddy_renamed(in->bundle, "eddy_%.*s", (int)size - 1, at + 1));
    else if (*at == '$')
      eddy_text_printf(out, "%s%.*s", in->bundle->name, (int)size - 1, at + 1);
    else
      eddy_text_append(out, at, size);
    at += size;
  }
}

static bool is_vector(eddy_type type) { return type.depth == 1 && type.kind != EDDY_ARRAY; }

static bool needs_shape(const eddy_parameter *parameter) {
  for (int axis = 0; axis < parameter->type.rank; axis++)
    if (!parameter->sizes || parameter->sizes[axis] < 0) return true;
  return false;
}

static void put_run_prototype(const interface *in, eddy_text *out) {
  const eddy_contract *contract = &in->plan->contract;
  put(in, out, "eddy_fault *$_program_run(\n    $_program *program,\n");
  for (int i = 0; i < contract->argument_count; i++) {
    const eddy_parameter *p = &contract->parameters[i];
    const char *element = eddy_dtypes[p->type.dtype].c_type, *name = in->plan->argument_names[i];
    if (eddy_is_list(p->type)) {
      eddy_text_printf(out, "    eddy_tensor in_%s, /* a list of %s */\n", name, element);
    } else if (eddy_is_scalar(p->type)) {
      eddy_text_printf(out, "    %s in_%s,\n", element, name);
    } else {
      eddy_text_printf(out, "    %s%s *in_%s,", p->written ? "" : "const ", element, name);
      if (needs_shape(p)) eddy_text_printf(out, " const int64_t shape_%s[%d],", name, p->type.rank);
      for (int axis = 0; p->sizes && axis < p->type.rank; axis++) {
        eddy_text_printf(out, axis ? " x " : " /* ");
        eddy_text_printf(out, p->sizes[axis] < 0 ? "any" : "%" PRId64, p->sizes[axis]);
      }
      eddy_text_printf(out, p->sizes ? " */\n" : "\n");
    }
  }
  put(in, out, "    const eddy_limits *limits, $_outputs *out)");
}

static void put_outputs(const interface *in, eddy_text *out) {
  const eddy_contract *contract = &in->plan->contract;
  put(in, out, "/* The results, in order. Arrays are in C order. */\ntypedef struct {\n");
  for (int i = 0; i < contract->result_count; i++) {
    eddy_type type = contract->results[i];
    const char *element = eddy_dtypes[type.dtype].c_type;
    int rank = is_vector(type) ? 1 : type.rank;
    if (eddy_is_list(type) && !is_vector(type))
      eddy_text_printf(out, "  eddy_tensor r%d; /* a list of %s%s%s */\n", i,
                       type.depth > 1 ? "lists of " : "", type.rank ? "arrays of " : "", element);
    else if (rank)
      eddy_text_printf(out, "  struct { %s *data; int64_t shape[%d]; } r%d;\n", element, rank, i);
    else
      eddy_text_printf(out, "  %s r%d;\n", element, i);
  }
  put(in, out,
      "  eddy_results *memory; /* owns all of the above: pass it to $_results_free */\n"
      "} $_outputs;\n\n");
}

static void put_header(const interface *in, eddy_text *out) {
  put(in, out, "#ifndef EDDY_SHIPPED_$_H\n#define EDDY_SHIPPED_$_H\n\n");
  eddy_emit_renamed(in->bundle, "#include \"eddy_data.h\"\n\n", out);
  put(in, out,
      "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
      "/* A function that can fail returns NULL, or a fault for the caller to free. Whatever\n"
      "   frees or destroys accepts NULL. */\n"
      "void $_fault_free(eddy_fault *fault);\n"
      "void $_results_free(eddy_results *results);\n\n");
  put(in, out,
      eddy_contract_keeps_state(&in->plan->contract)
          ? "/* It keeps state from run to run, so each thread needs its own. */\n"
          : "/* It keeps no state, so any number of threads may run one at once. */\n");
  put(in, out, "typedef struct $_program $_program;\n\n");
  put(in, out,
      in->plan->weights_file.name
          ? "/* Reads the weights; a NULL path means $.weights in the working directory. */\n"
          : "/* This program needs no weights file, so pass NULL. */\n");
  put(in, out,
      "eddy_fault *$_program_create(const char *weights_path, $_program **out_program);\n"
      "void $_program_destroy($_program *program);\n"
      "/* Puts back the state that the program started from. */\n"
      "eddy_fault *$_program_reset($_program *program);\n\n");
  put_outputs(in, out);
  put(in, out,
      "/* Arrays are the caller's, in C order; the program may store into those that are not\n"
      "   const. `limits` may be NULL. After a fault, *out is all zeros. */\n");
  put_run_prototype(in, out);
  put(in, out,
      ";\n\n/* The same for arguments of any strides, whose types are checked as it runs. */\n"
      "eddy_fault *$_program_call($_program *program, const eddy_tensor *arguments,\n"
      "    int argument_count, const eddy_limits *limits, eddy_results **out_results);\n\n"
      "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}

static void put_argument(const interface *in, int index, eddy_text *out) {
  const eddy_parameter *p = &in->plan->contract.parameters[index];
  const char *name = in->plan->argument_names[index];
  if (eddy_is_list(p->type)) {
    eddy_text_printf(out, "      in_%s,\n", name);
    return;
  }
  eddy_text_printf(out, "      {.dtype = %d, .rank = %d, .data = %sin_%s", p->type.dtype,
                   p->type.rank, eddy_is_scalar(p->type) ? "&" : "(void *)", name);
  if (needs_shape(p))
    eddy_text_printf(out, ", .shape = shape_%s", name);
  else if (p->type.rank)
    eddy_text_printf(out, ",\n       .shape = %s.contract->parameters[%d].sizes",
                     eddy_renamed(in->bundle, "eddy_shipped"), index);
  eddy_text_printf(out, "},\n");
}

static void put_result(const interface *in, int i, eddy_text *out) {
  eddy_type type = in->plan->contract.results[i];
  const char *value = eddy_arena_printf(out->arena, "out->memory->values[%d]", i);
  if (eddy_is_list(type) && !is_vector(type))
    eddy_text_printf(out, "  out->r%d = %s;\n", i, value);
  else if (type.rank || is_vector(type))
    eddy_text_printf(out,
                     "  out->r%d.data = %s.data;\n"
                     "  memcpy(out->r%d.shape, %s.shape, sizeof out->r%d.shape);\n",
                     i, value, i, value, i);
  else
    eddy_text_printf(out, "  memcpy(&out->r%d, %s.data, sizeof out->r%d);\n", i, value, i);
}

static void put_functions(const interface *in, eddy_text *out) {
  const eddy_contract *contract = &in->plan->contract;
  put(in, out, "#include \"$.h\"\n\n#include <string.h>\n\n");
  eddy_emit_renamed(in->bundle, "#include \"call/fault.h\"\n#include \"call/shipped.h\"\n\n", out);
  put(in, out,
      "extern const ~shipment ~shipped;\n\n"
      "void $_fault_free(eddy_fault *fault) { ~fault_destroy(fault); }\n\n"
      "void $_results_free(eddy_results *results) { ~results_destroy(results); }\n\n"
      "eddy_fault *$_program_create(const char *weights_path, $_program **out_program) {\n"
      "  ~instance *instance;\n"
      "  ~status status = ~instance_create(&~shipped, weights_path, &instance);\n"
      "  *out_program = ($_program *)instance;\n"
      "  return ~fault_take(status);\n}\n\n"
      "void $_program_destroy($_program *program) {\n"
      "  ~instance_destroy((~instance *)program);\n}\n\n"
      "eddy_fault *$_program_reset($_program *program) {\n"
      "  return ~fault_take(~callable_reset(&((~instance *)program)->callable));\n}\n\n"
      "eddy_fault *$_program_call($_program *program, const eddy_tensor *arguments,\n"
      "    int argument_count, const eddy_limits *limits, eddy_results **out_results) {\n"
      "  ~callable *callable = &((~instance *)program)->callable;\n"
      "  return ~fault_take(~call(callable, arguments, argument_count, limits, out_results));\n"
      "}\n\n");
  put_run_prototype(in, out);
  put(in, out,
      contract->argument_count ? " {\n  const eddy_tensor arguments[] = {\n"
                               : " {\n  const eddy_tensor *arguments = NULL;\n");
  for (int i = 0; i < contract->argument_count; i++) put_argument(in, i, out);
  if (contract->argument_count) put(in, out, "  };\n");
  put(in, out, "  memset(out, 0, sizeof *out);\n  eddy_fault *fault = $_program_call(program, ");
  eddy_text_printf(out, "arguments, %d, limits, &out->memory);\n  if (fault) return fault;\n",
                   contract->argument_count);
  for (int i = 0; i < contract->result_count; i++) put_result(in, i, out);
  put(in, out, "  return NULL;\n}\n");
}

void eddy_emit_header(eddy_bundle *bundle, const eddy_shipping_plan *plan, eddy_text *out_text) {
  put_header(&(interface){bundle, plan}, out_text);
}

void eddy_emit_functions(eddy_bundle *bundle, const eddy_shipping_plan *plan, eddy_text *out_text) {
  put_functions(&(interface){bundle, plan}, out_text);
}

void eddy_emit_main(eddy_bundle *bundle, eddy_text *out_text) {
  eddy_emit_renamed(bundle,
                    "#include \"call/shipped.h\"\n\nextern const eddy_shipment eddy_shipped;\n\n"
                    "int main(int argc, char **argv) {\n"
                    "  return eddy_shipped_main(&eddy_shipped, __FILE__, argc, argv);\n}\n",
                    out_text);
}
