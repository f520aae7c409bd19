/* Rewrites a Python function so that a runtime sees all that it does.

   Control flow becomes small functions handed to convert_* calls; operators, calls and the use of
   outer names become calls too. With a runtime that just obeys, the function behaves as before.
   PlainRuntime in tests/translate/test_translate.py is such a runtime, and shows every call. */
#ifndef EDDY_TRANSLATE_TRANSLATE_H
#define EDDY_TRANSLATE_TRANSLATE_H

#include "translate/kinds.h"

typedef struct {
  eddy_syn *definition;     /* a def or a lambda that Python has compiled without error */
  eddy_syn *free_variables; /* the names of its closure, as Text */
  const char *class_name;   /* of the innermost class around it, or "" */
  eddy_libraries libraries;
  bool keeps_asserts;
} eddy_function_source;

typedef struct {
  eddy_syn *def;        /* without decorators, annotations or defaults */
  eddy_syn *runtime;    /* the name of its one new free variable */
  eddy_syn *true_names; /* pairs of a generated function's name and the user's name for it */
} eddy_translation;

/* Consumes the source's tree. */
eddy_translation eddy_translate(eddy_tree *tree, const eddy_function_source *source);

#endif
