/* Exceptions as plain data: failing a check, catching a failure, and raising it again. */
#include "runtime/exceptions.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/array.h"
#include "runtime/format.h"
#include "runtime/kernels.h"
#include "runtime/stored.h"

/* ---- Classes ---- */

static bool has_name(const char *names, const char *name, size_t size) {
  for (;; names++) {
    size_t length = strcspn(names, " :");
    if (length == size && !memcmp(names, name, size)) return true;
    if (*(names += length) != ' ') return false;
  }
}

bool eddy_names_class(const char *names, const char *name) {
  return has_name(names, name, strlen(name));
}

bool eddy_is_catchable(const char *failure) {
  return !eddy_names_class(failure, "TranslationError") &&
         !(eddy_names_class(failure, "OverflowError") && strstr(failure, EDDY_TOO_WIDE));
}

int eddy_first_match(const char *handled, const char *failure) {
  bool is_exception = !eddy_names_class(failure, "BaseException") &&
                      !eddy_names_class(failure, "KeyboardInterrupt");
  const char *bases = is_exception ? "Exception BaseException" : "BaseException";
  for (int position = 0;; position++, handled++) {
    size_t length = strcspn(handled, " ");
    if (has_name(failure, handled, length) || has_name(bases, handled, length)) return position;
    if (!*(handled += length)) return -1;
  }
}

/* ---- Checks ---- */

static eddy_site without_condition(const eddy_site *check) {
  eddy_site shown = *check;
  shown.in_count--;
  shown.in_types++;
  return shown;
}

static eddy_status spell_out(eddy_run *run, const eddy_site *check, eddy_slot *const *in,
                             eddy_slot *const *out) {
  if (check->attr_count) return eddy_call_as_declared(spell_out, run, check, in, out);
  eddy_site shown = without_condition(check);
  eddy_list text;
  EDDY_TRY(eddy_format(run, &shown, in + 1, &text));
  eddy_status status = eddy_fail(EDDY_RAISED, check->loc, "%s", text.items);
  eddy_buffer_release(run, text.storage);
  return status;
}

static eddy_status raise_now(eddy_run *run, const eddy_site *check, eddy_slot *const *in,
                             eddy_slot *const *out) {
  if (!run->host.raise) return spell_out(run, check, in, out);
  if (check->attr_count) return eddy_call_as_declared(raise_now, run, check, in, out);
  eddy_site shown = without_condition(check);
  return run->host.raise(run->host.context, &shown, in + 1);
}

/* The pointers to the slots come first, and then the slots. */
static eddy_slot **kept_values(eddy_failed_check check) { return (eddy_slot **)check.values->data; }

/* An array is copied, since it may lie in a frame that is about to be left. */
static eddy_status keep_check(eddy_run *run, const eddy_site *site, eddy_slot *const *values) {
  int count = site->in_count;
  eddy_failed_check check = {site, eddy_buffer_create(run, count, sizeof(eddy_slot) + 8)};
  if (!check.values) return eddy_no_memory();
  for (int i = 0; i < count; i++) {
    eddy_type type = site->in_types[i];
    eddy_slot *kept = (eddy_slot *)((char *)check.values->data + (size_t)count * 8) + i;
    kept_values(check)[i] = kept;
    if (eddy_is_array(type)) {
      EDDY_TRY(eddy_array_clone(run, site, &values[i]->array, &kept->array));
    } else {
      memcpy(kept, values[i], eddy_slot_bytes(type));
      eddy_slot_retain(type, kept);
    }
  }
  run->check = check;
  return eddy_fail(EDDY_RAISED, EDDY_NOWHERE, "%s", site->text);
}

static void drop_check(eddy_run *run) {
  for (int i = 0; run->check.values && i < run->check.site->in_count; i++)
    eddy_slot_release(run, run->check.site->in_types[i], kept_values(run->check)[i]);
  eddy_buffer_release(run, run->check.values);
  run->check = (eddy_failed_check){0};
}

eddy_status eddy_kernel_check(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  if (in[0]->b8) return EDDY_OK;
  return run->attempt && site->text ? keep_check(run, site, in) : raise_now(run, site, in, out);
}

eddy_status eddy_run_settle(eddy_run *run, eddy_status failure) {
  eddy_failed_check check = run->check;
  if (!failure) {
    failure = run->deferred;
    run->deferred = EDDY_OK;
  }
  if (!failure || !check.site || failure->code != EDDY_RAISED) return failure;
  eddy_status_destroy(failure);
  run->check.site = NULL;
  return raise_now(run, check.site, kept_values(check), NULL);
}

/* ---- Handlers ---- */

static bool has_classes(eddy_status failure) {
  return failure->code == EDDY_RAISED || failure->code == EDDY_HOST_RAISED;
}

static const char *classes_of(eddy_status failure) {
  return has_classes(failure) ? failure->message : eddy_error_name(failure->code);
}

static eddy_status give_text(eddy_run *run, const eddy_site *site, const char *text,
                             eddy_slot *out_bytes) {
  int64_t size = (int64_t)strlen(text);
  EDDY_TRY(eddy_array_create(run, site, EDDY_U8, 1, &size, &out_bytes->array));
  memcpy(out_bytes->array.data, text, (size_t)size);
  return EDDY_OK;
}

/* An origin is the classes, the line and the file, with colons between them. */
static eddy_status describe(eddy_run *run, const eddy_site *site, eddy_status failure,
                            eddy_slot *const *out) {
  const char *classes = classes_of(failure), *colon = strchr(classes, ':');
  EDDY_TRY(give_text(run, site, colon ? colon + 1 : failure->message, out[1]));
  eddy_status origin =
      eddy_fail(EDDY_RAISED, EDDY_NOWHERE, "%.*s:%d:%s", (int)strcspn(classes, ":"), classes,
                failure->loc.line, failure->loc.file ? failure->loc.file : "");
  eddy_status status = give_text(run, site, origin->message, out[2]);
  eddy_status_destroy(origin);
  return status;
}

eddy_status eddy_kernel_catch(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  (void)in;
  eddy_status failure = run->failure, status = EDDY_OK;
  run->failure = EDDY_OK;
  const char *classes = classes_of(failure);
  out[0]->i64 = eddy_is_catchable(classes) ? eddy_first_match(site->text, classes) : -1;
  if (out[0]->i64 < 0) return failure;

  int64_t mode = site->attrs[EDDY_ATTR_CATCH_MODE];
  for (int i = 1; i <= 2; i++)
    out[i]->array = (eddy_array){.data = run, .dtype = EDDY_U8, .rank = 1};
  if (mode == EDDY_CATCH_DEFERS) {
    eddy_status_destroy(run->deferred);
    run->deferred = failure;
    return EDDY_OK;
  }
  if (failure->code == EDDY_HOST_RAISED && run->host.caught) run->host.caught(run->host.context);
  if (mode == EDDY_CATCH_DESCRIBES) {
    if (run->check.site) {
      eddy_status_destroy(failure);
      failure = spell_out(run, run->check.site, kept_values(run->check), NULL);
    }
    status = describe(run, site, failure, out);
  }
  drop_check(run);
  eddy_status_destroy(failure);
  return status;
}

/* As a string, in a new buffer. */
static eddy_buffer *string_of(eddy_run *run, const eddy_array *bytes) {
  int64_t size = bytes->dims[0].size;
  eddy_buffer *string = eddy_buffer_create(run, size + 1, 1);
  if (!string) return NULL;
  eddy_copy_row(string->data, 1, bytes->data, eddy_array_step(bytes, 0), size, 1);
  ((char *)string->data)[size] = '\0';
  return string;
}

eddy_status eddy_kernel_raise(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  (void)out;
  eddy_buffer *message = string_of(run, &in[0]->array), *origin = string_of(run, &in[1]->array);
  if (!message || !origin) return eddy_no_memory();
  char *classes = origin->data, *rest = classes + strcspn(classes, ":");
  eddy_loc loc = site->loc;
  if (*rest) {
    *rest = '\0';
    int line = (int)strtol(rest + 1, &rest, 10);
    if (*rest && rest[1]) loc = (eddy_loc){rest + 1, line};
  }
  eddy_status status = eddy_fail(EDDY_RAISED, loc, "%s:%s", classes, (char *)message->data);
  eddy_buffer_release(run, message);
  eddy_buffer_release(run, origin);
  return status;
}
