/* Where each attribute stands among those of a node, and so of its kernel's call site. */
#ifndef EDDY_RUNTIME_ATTRIBUTES_H
#define EDDY_RUNTIME_ATTRIBUTES_H

#include <stdbool.h>

enum {
  EDDY_ATTR_BYTES = 0,         /* const */
  EDDY_ATTR_AXIS = 0,          /* size, pick, slice, expand, window, concat, list_join */
  EDDY_ATTR_STACKS = 1,        /* list_join */
  EDDY_ATTR_COMBINER = 0,      /* reduce, argreduce, scan, scatter */
  EDDY_ATTR_COMBINED_AXIS = 1, /* argreduce, scan */
  EDDY_ATTR_REDUCED_AXES = 1,  /* reduce */
  EDDY_ATTR_DENSE_ONLY = 0,    /* reshape */
  EDDY_ATTR_RIGHT = 0,         /* searchsorted */
  EDDY_ATTR_LOWER = 0,         /* solve_triangular */
  EDDY_ATTR_BY_COLUMNS = 0,    /* sparse_matmul */
  EDDY_ATTR_FULL_MATRICES = 0, /* qr, svd */
  EDDY_ATTR_WITH_VECTORS = 0,  /* eig */
  EDDY_ATTR_FFT_KIND = 1,      /* fft, after its axis */
  EDDY_ATTR_FFT_NORM = 2,      /* fft */
  EDDY_ATTR_DISTRIBUTION = 0,  /* random */
  EDDY_ATTR_CATCH_MODE = 0,    /* catch */
  EDDY_ATTR_GROUPS = 0,        /* the convolutions */
  EDDY_ATTR_STRIDES = 1,       /* the convolutions: one for each spatial axis, and then dilations */
};

enum { EDDY_MOST_STRIDE = 1 << 20, EDDY_MOST_EPILOGUE_STEPS = 16 };

/* What a step of an epilogue makes of each result x, with its operand y. */
typedef enum {
  EDDY_THEN_ADD,
  EDDY_THEN_SUBTRACT,
  EDDY_THEN_MULTIPLY,
  EDDY_THEN_DIVIDE,
  EDDY_THEN_AT_LEAST, /* x <= y ? y : x; these three take a scalar */
  EDDY_THEN_AT_MOST,  /* x >= y ? y : x */
  EDDY_THEN_ABOVE,    /* x > y ? x : y */
  EDDY_THEN_KEEP,     /* x, which is also put aside; these two have no operand */
  EDDY_THEN_TIMES_KEPT,
} eddy_epilogue_op;

static inline bool eddy_step_has_operand(eddy_epilogue_op op) { return op < EDDY_THEN_KEEP; }

/* Flipping the lowest bit gives the opposite transform. */
typedef enum {
  EDDY_FFT_FORWARD,
  EDDY_FFT_BACKWARD,
  EDDY_FFT_FROM_REAL, /* forward, to the first n / 2 + 1 terms */
  EDDY_FFT_TO_REAL,   /* backward, from those */
} eddy_fft_kind;

/* What a `catch` does with the failure. */
enum {
  EDDY_CATCH_DROPS, /* its texts are empty */
  EDDY_CATCH_DESCRIBES,
  EDDY_CATCH_DEFERS, /* as DROPS, but the run ends with the failure once it has given its results */
};

#endif
