/* Times a run by region (ir/inspection.h). */
#ifndef EDDY_ENGINE_STOPWATCH_H
#define EDDY_ENGINE_STOPWATCH_H

#include "engine/variant.h"

/* As eddy_variant_run, for a variant whose inspection is timed. It adds to one number of seconds
   for each region, and tells how many samples those rest on: 0 if all was measured. */
eddy_status eddy_variant_time(const eddy_variant *variant, eddy_run *run,
                              const eddy_slot *arguments, eddy_slot *results, double *seconds,
                              int64_t *out_samples);

#endif
