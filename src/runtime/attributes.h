/* Where each attribute stands among those of a node, and so of its kernel's call site. */
#ifndef EDDY_RUNTIME_ATTRIBUTES_H
#define EDDY_RUNTIME_ATTRIBUTES_H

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
};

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
