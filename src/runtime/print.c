/* The operations that turn to the host. Without one, the runtime formats their text itself. */
#include <stdio.h>
#include <string.h>

#include "runtime/format.h"
#include "runtime/kernels.h"
#include "runtime/stored.h"

eddy_status eddy_kernel_print(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  if (site->attr_count) return eddy_call_as_declared(eddy_kernel_print, run, site, in, out);
  if (run->host.print) return run->host.print(run->host.context, site, in);
  eddy_list text;
  EDDY_TRY(eddy_format(run, site, in, &text));
  size_t size = (size_t)text.length - 1, written = fwrite(text.items, 1, size, stdout);
  eddy_buffer_release(run, text.storage);
  return written == size
             ? EDDY_OK
             : eddy_fail(EDDY_SYSTEM_ERROR, site->loc, "cannot write to standard output");
}

eddy_status eddy_kernel_report(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  if (site->attr_count) return eddy_call_as_declared(eddy_kernel_report, run, site, in, out);
  if (run->host.report) return run->host.report(run->host.context, site, in);
  eddy_list text;
  EDDY_TRY(eddy_format(run, site, in, &text));
  int heading = (int)strcspn(text.items, " :");
  const char *colon = strchr(text.items, ':');
  /* As in Python, a stream that cannot be written to does not end the run. */
  if (heading && colon) {
    if (site->loc.file) (void)fprintf(stderr, "%s:%d: ", site->loc.file, site->loc.line);
    (void)fprintf(stderr, "%.*s: %s\n", heading, text.items, colon + 1);
  }
  eddy_buffer_release(run, text.storage);
  return EDDY_OK;
}

eddy_status eddy_kernel_callback(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                 eddy_slot *const *out) {
  if (site->attr_count > 1) return eddy_call_as_declared(eddy_kernel_callback, run, site, in, out);
  if (run->stored_lists)
    return eddy_call_with_declared_lists(eddy_kernel_callback, run, site, in, out);
  if (!run->host.callback)
    return eddy_fail(EDDY_UNSUPPORTED, site->loc,
                     "this program has a callback, which only the Python process that compiled it "
                     "can make");
  eddy_site given = *site;
  given.in_count--;
  given.in_types++;
  return run->host.callback(run->host.context, &given, in + 1, out[0]);
}
