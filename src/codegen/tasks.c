/* Turns a loop nest into a function of its own. Threads need that; it also keeps the entry small,
   and lets the layers of an unrolled model share their code, both of which the C compiler is glad
   of. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/emit.h"

struct eddy_task_text {
  const char *name, *members, *body;
  struct eddy_task_text *next;
};

typedef struct {
  eddy_writer *w;
  int first_variable;
  int *numbers; /* the variables in the order of their first use, which gives them new numbers */
  int count;
  eddy_text members, loads, values;
} renaming;

static bool is_in_word(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.'; }

static int renumber(renaming *r, char letter, int number) {
  for (int i = r->count - 1; i >= 0; i--)
    if (r->numbers[i] == number) return i;
  if (number < r->first_variable) {
    const char *type = r->w->types[number];
    eddy_text_printf(&r->members, " %s %c%d;", type, letter, r->count);
    eddy_text_printf(&r->loads, "  %s %c%d = in->%c%d;\n", type, letter, r->count, letter,
                     r->count);
    eddy_text_printf(&r->values, "%c%d, ", letter, number);
  }
  EDDY_PUSH(r->w->arena, r->numbers, r->count, number);
  return r->count - 1;
}

static const char *rename_variables(renaming *r, const char *body) {
  eddy_text renamed = {.arena = r->w->arena};
  for (const char *word = body, *end; *word; word = end) {
    for (end = word + 1; is_in_word(*word) && is_in_word(*end);) end++;
    size_t digits = strspn(word + 1, "0123456789");
    if (islower((unsigned char)*word) && digits && word + 1 + digits == end)
      eddy_text_printf(&renamed, "%c%d", *word,
                       renumber(r, *word, (int)strtol(word + 1, NULL, 10)));
    else
      eddy_text_append(&renamed, word, (size_t)(end - word));
  }
  eddy_text_printf(&r->loads, "%s", renamed.size ? renamed.data : "");
  return r->loads.data;
}

const char *eddy_emit_task(eddy_generator *g, const char *body, int first_variable,
                           eddy_term *out_context) {
  eddy_writer *w = &g->w;
  eddy_text empty = {.arena = w->arena};
  renaming r = {w, first_variable, .members = empty, .loads = empty, .values = empty};
  body = rename_variables(&r, body);
  if (!r.members.size) {
    eddy_text_printf(&r.members, " char unused;");
    eddy_text_printf(&r.values, "0, ");
  }
  struct eddy_task_text *task = g->known_tasks;
  while (task && (strcmp(task->members, r.members.data) != 0 || strcmp(task->body, body) != 0))
    task = task->next;
  if (!task) {
    task = EDDY_NEW(w->arena, struct eddy_task_text, 1);
    *task = (struct eddy_task_text){eddy_c_text(w, "task_%d", w->variable_count).text,
                                    r.members.data, body, g->known_tasks};
    g->known_tasks = task;
    eddy_text_printf(&g->tasks,
                     "struct %s {%s };\n"
                     "EDDY_TASK %s(void *context, int part, int64_t begin, int64_t end) {\n"
                     "  const struct %s *in = context;\n%s}\n\n",
                     task->name, task->members, task->name, task->name, body);
  }
  *out_context = eddy_c_let(w, 0, 'c', eddy_c_text(w, "struct %s", task->name).text, "{%.*s}",
                            (int)r.values.size - 2, r.values.data);
  return task->name;
}
