/* The kernels: one for each row of the op table, which says what they do, and one for all scalar
   operations. Nothing here refers to them all, so a shipped program links only those it calls. */
#ifndef EDDY_RUNTIME_KERNELS_H
#define EDDY_RUNTIME_KERNELS_H

#include "runtime/attributes.h"
#include "runtime/run.h"

/* views.c */
eddy_kernel eddy_kernel_const;
eddy_kernel eddy_kernel_data;
eddy_kernel eddy_kernel_stop_gradient;
eddy_kernel eddy_kernel_size;
eddy_kernel eddy_kernel_same;
eddy_kernel eddy_kernel_item;
eddy_kernel eddy_kernel_pick;
eddy_kernel eddy_kernel_slice;
eddy_kernel eddy_kernel_expand;
eddy_kernel eddy_kernel_transpose;
eddy_kernel eddy_kernel_broadcast;
eddy_kernel eddy_kernel_diagonal;
eddy_kernel eddy_kernel_window;

/* reshape.c */
eddy_kernel eddy_kernel_reshape;

/* create.c */
eddy_kernel eddy_kernel_full;
eddy_kernel eddy_kernel_iota;
eddy_kernel eddy_kernel_copy;
eddy_kernel eddy_kernel_order_like;

/* store.c */
eddy_kernel eddy_kernel_store;
eddy_kernel eddy_kernel_store_where;

/* loops.c */
eddy_kernel eddy_kernel_elementwise;

/* casts.c */
eddy_kernel eddy_kernel_cast;
eddy_kernel eddy_kernel_select;

/* gather.c */
eddy_kernel eddy_kernel_gather;
eddy_kernel eddy_kernel_scatter;

/* nonzero.c */
eddy_kernel eddy_kernel_nonzero;

/* reduce.c */
eddy_kernel eddy_kernel_reduce;

/* argreduce.c */
eddy_kernel eddy_kernel_argreduce;

/* scan.c */
eddy_kernel eddy_kernel_scan;

/* concat.c */
eddy_kernel eddy_kernel_concat;
eddy_kernel eddy_kernel_list_join;

/* sort.c */
eddy_kernel eddy_kernel_sort;
eddy_kernel eddy_kernel_argsort;

/* search.c */
eddy_kernel eddy_kernel_searchsorted;

/* list.c */
eddy_kernel eddy_kernel_list_new;
eddy_kernel eddy_kernel_list_length;
eddy_kernel eddy_kernel_list_get;
eddy_kernel eddy_kernel_list_set;
eddy_kernel eddy_kernel_list_append;
eddy_kernel eddy_kernel_list_insert;
eddy_kernel eddy_kernel_list_pop;
eddy_kernel eddy_kernel_list_extend;
eddy_kernel eddy_kernel_list_copy;
eddy_kernel eddy_kernel_list_drain;

/* fft.c */
eddy_kernel eddy_kernel_fft;

/* exceptions.c */
eddy_kernel eddy_kernel_check;
eddy_kernel eddy_kernel_catch;
eddy_kernel eddy_kernel_raise;

/* stack.c */
eddy_kernel eddy_kernel_call;

/* print.c */
eddy_kernel eddy_kernel_print;
eddy_kernel eddy_kernel_report;
eddy_kernel eddy_kernel_callback;

/* Linear algebra and random numbers */
eddy_kernel eddy_kernel_matmul;

/* byte_matmul.c */
eddy_kernel eddy_kernel_byte_matmul;

/* convolution.c, and the two files beside it */
eddy_kernel eddy_kernel_convolution;
eddy_kernel eddy_kernel_fused_convolution;
eddy_kernel eddy_kernel_convolution_transposed;
eddy_kernel eddy_kernel_convolution_filters;

/* matvecs.c */
eddy_kernel eddy_kernel_matvecs;
eddy_kernel eddy_kernel_sparse_matmul;
eddy_kernel eddy_kernel_solve;
eddy_kernel eddy_kernel_solve_triangular;
eddy_kernel eddy_kernel_cholesky;
eddy_kernel eddy_kernel_lu;
eddy_kernel eddy_kernel_det;
eddy_kernel eddy_kernel_slogdet;
eddy_kernel eddy_kernel_pinv;
eddy_kernel eddy_kernel_qr;
eddy_kernel eddy_kernel_eigh;
eddy_kernel eddy_kernel_svd;
eddy_kernel eddy_kernel_eigvalsh;
eddy_kernel eddy_kernel_svdvals;
eddy_kernel eddy_kernel_eig;
eddy_kernel eddy_kernel_complex_eig;
eddy_kernel eddy_kernel_complex_eigh;
eddy_kernel eddy_kernel_complex_slogdet;
eddy_kernel eddy_kernel_complex_qr;
eddy_kernel eddy_kernel_complex_svd;
eddy_kernel eddy_kernel_random;

#endif
