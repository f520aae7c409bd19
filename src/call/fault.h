/* Statuses as callers outside eddy get them. */
#ifndef EDDY_CALL_FAULT_H
#define EDDY_CALL_FAULT_H

#include "base/status.h"
#include "eddy_data.h"

/* Consumes the status. NULL for success. */
eddy_fault *eddy_fault_take(eddy_status status);
void eddy_fault_destroy(eddy_fault *fault);

#endif
