/* The words of a command line as a program's arguments. */
#ifndef EDDY_CALL_WORDS_H
#define EDDY_CALL_WORDS_H

#include "call/call.h"
#include "call/npy.h"

typedef struct {
  eddy_npy npy;
  void *memory; /* of the elements; NULL until the argument is given */
  size_t size;
} eddy_given;

/* A number, or an array in brackets (typed.c). */
bool eddy_is_typed_value(const char *word);
/* In the parameter's dtype. The caller frees `memory` with eddy_free, even after a failure. */
eddy_status eddy_read_typed_value(const char *word, eddy_type type, eddy_given *out_given);

/* Fills one argument, which starts as zeros, for each of the contract's. Any failure gives the
   signature. The caller frees the `memory` of each in either case. */
eddy_status eddy_read_words(const eddy_contract *contract, char *const *words, int count,
                            eddy_given *out_arguments);

#endif
