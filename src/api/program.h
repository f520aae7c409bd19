/* The inside of an eddy_program, for the rest of the library and for the eddy command. */
#ifndef EDDY_API_PROGRAM_H
#define EDDY_API_PROGRAM_H

#include <pthread.h>
#include <sys/types.h>

#include "call/call.h"
#include "eddy.h"
#include "engine/executable.h"

struct eddy_program {
  eddy_module *module;
  eddy_executable *executable;
  eddy_contract contract;
  eddy_signature signature;
  eddy_callable callable;
  bool keeps_state;
  pthread_mutex_t turn;  /* held during a call, if the program keeps state */
  _Atomic pid_t process; /* the one that made `turn`; negated while it does so */
};

/* Consumes a verified module, also when it fails. `engine` is as for eddy_executable_create. */
eddy_status eddy_program_take(eddy_module *module, const char *engine, eddy_program **out_program);

#endif
