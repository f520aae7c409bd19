/* The operations that show text. The host formats it if it can. */
#include <stdio.h>

#include "runtime/format.h"
#include "runtime/kernels.h"

eddy_status eddy_kernel_check(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  (void)out;
  if (in[0]->b8) return EDDY_OK;
  eddy_site shown = *site; /* without the condition */
  shown.in_count--;
  shown.in_types++;
  if (run->host.raise) return run->host.raise(run->host.context, &shown, in + 1);
  eddy_list text;
  EDDY_TRY(eddy_format(run, &shown, in + 1, &text));
  return eddy_fail(EDDY_RAISED, site->loc, "%s", text.items);
}

eddy_status eddy_kernel_print(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  (void)out;
  if (run->host.print) return run->host.print(run->host.context, site, in);
  eddy_list text;
  EDDY_TRY(eddy_format(run, site, in, &text));
  size_t size = (size_t)text.length - 1, written = fwrite(text.items, 1, size, stdout);
  eddy_buffer_release(run, text.storage);
  return written == size
             ? EDDY_OK
             : eddy_fail(EDDY_SYSTEM_ERROR, site->loc, "cannot write to standard output");
}
