/* Finds BLAS and LAPACK, and keeps OpenBLAS's threads out of the way of eddy's. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "runtime/blas.h"

#include <limits.h>
#include <string.h>

#if defined(EDDY_SYSTEM_BLAS) || defined(EDDY_STANDALONE)

void eddy_blas_locate(const char *path) { (void)path; }

#ifdef EDDY_SYSTEM_BLAS
#define AS_DECLARATION(name, parameters) void name##_ parameters;
EDDY_BLAS_ROUTINES(AS_DECLARATION)
#define AS_ADDRESS(name, parameters) name##_,
static const eddy_blas *const linked = &(const eddy_blas){EDDY_BLAS_ROUTINES(AS_ADDRESS) true};
#else
static const eddy_blas *const linked = NULL;
#endif

const eddy_blas *eddy_blas_begin(bool threaded) {
  (void)threaded;
  return linked;
}

void eddy_blas_end(const eddy_blas *blas, bool threaded) {
  (void)blas;
  (void)threaded;
}

#else

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "base/libraries.h"
#include "runtime/threads.h"

/* Busy readers must not keep a writer out for ever. */
#ifdef PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
#define UNLOCKED PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
#else
#define UNLOCKED PTHREAD_RWLOCK_INITIALIZER
#endif

/* OpenBLAS's idle workers spin for milliseconds, so it rests at one thread, and products are split
   over eddy's pool instead. Only large factorisations raise its count. That count is global, so
   they hold the lock for writing, and all other users for reading. */
static struct {
  pthread_rwlock_t lock;
  _Atomic enum { ABSENT, LOCATED, LOADED } state;
  char path[4096];
  eddy_blas routines;
  void (*set_threads)(int);
} library = {.lock = UNLOCKED};

static void forget_users(void) { library.lock = (pthread_rwlock_t)UNLOCKED; }

static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_users); }

static void await_users(void) { pthread_rwlock_wrlock(&library.lock); }

static void admit_users(void) { pthread_rwlock_unlock(&library.lock); }

/* OpenBLAS has locks of its own, and stops its workers at a fork, so nobody may be inside it then.
   Added after its handler, this one runs before it. */
static void delay_forks(void) { pthread_atfork(await_users, admit_users, NULL); }

void eddy_blas_locate(const char *path) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  pthread_rwlock_wrlock(&library.lock);
  if (library.state != LOADED && path && strlen(path) < sizeof library.path) {
    memcpy(library.path, path, strlen(path) + 1);
    library.state = LOCATED;
  }
  pthread_rwlock_unlock(&library.lock);
}

static void *open_library(void) {
  int flags = RTLD_LAZY | RTLD_LOCAL;
#if defined(RTLD_DEEPBIND) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  flags |= RTLD_DEEPBIND; /* SciPy's copy exports the same names */
#endif
#ifdef CPU_COUNT
  /* As it loads, OpenBLAS starts a worker for each CPU that this thread may use. */
  cpu_set_t usable, current;
  int cpu = sched_getcpu();
  if (cpu >= 0 && sched_getaffinity(0, sizeof usable, &usable) == 0) {
    CPU_ZERO(&current);
    CPU_SET(cpu, &current);
    sched_setaffinity(0, sizeof current, &current);
    void *handle = eddy_library_open(library.path, flags);
    sched_setaffinity(0, sizeof usable, &usable);
    return handle;
  }
#endif
  return eddy_library_open(library.path, flags);
}

static bool find(void *handle, const char *name, void *out_function) {
  void *address = dlsym(handle, name);
  memcpy(out_function, (const void *)&address, sizeof address);
  return address != NULL;
}

static bool load(void) {
  void *handle = open_library();
  bool found =
      handle && find(handle, "scipy_openblas_set_num_threads", (void *)&library.set_threads);
#define AS_LOOKUP(name, parameters)                                                                \
  found = found && find(handle, "scipy_" #name "_", (void *)&library.routines.name);
  EDDY_BLAS_ROUTINES(AS_LOOKUP)
  if (!found) return false;
  library.set_threads(1);
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, delay_forks);
  return true;
}

const eddy_blas *eddy_blas_begin(bool threaded) {
  if (library.state == LOCATED) {
    pthread_rwlock_wrlock(&library.lock);
    if (library.state == LOCATED) library.state = load() ? LOADED : ABSENT;
    pthread_rwlock_unlock(&library.lock);
  }
  if (library.state != LOADED) return NULL;
  (threaded ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&library.lock);
  if (threaded) library.set_threads(eddy_thread_count());
  return &library.routines;
}

void eddy_blas_end(const eddy_blas *blas, bool threaded) {
  if (!blas) return;
  if (threaded) library.set_threads(1);
  pthread_rwlock_unlock(&library.lock);
}

#endif

/* Describes the transpose of a matrix to Fortran, which reads columns first. */
static bool describe(int64_t rows, int64_t columns, int64_t row, int64_t column,
                     const char **out_order, int *out_leading) {
  bool by_rows = column == 1 && row >= columns;
  if (!by_rows && !(row == 1 && column >= rows)) return false;
  *out_order = by_rows ? "N" : "T";
  *out_leading = (int)(by_rows ? row : column);
  return rows <= INT_MAX && columns <= INT_MAX && row <= INT_MAX && column <= INT_MAX;
}

static bool multiply_vector(const eddy_blas *blas, const eddy_product *p) {
  const char *order;
  int leading, step = (int)p->a_col;
  if (!describe(p->k, p->n, p->b_row, p->b_col, &order, &leading) || p->a_col < 1 ||
      p->a_col > INT_MAX)
    return false;
  int rows = (int)(*order == 'N' ? p->n : p->k), columns = (int)(*order == 'N' ? p->k : p->n);
  /* Some versions scale the old result by 0, which keeps a NaN. */
  memset(p->out, 0, (size_t)p->n * eddy_dtypes[p->dtype].size);
  if (p->dtype == EDDY_F32)
    blas->sgemv(order, &rows, &columns, &(float){1}, p->b, &leading, p->a, &step, &(float){1},
                p->out, &(int){1}, 1);
  else
    blas->dgemv(order, &rows, &columns, &(double){1}, p->b, &leading, p->a, &step, &(double){1},
                p->out, &(int){1}, 1);
  return true;
}

bool eddy_blas_multiply(const eddy_blas *blas, const eddy_product *p) {
  if (p->m == 1) return multiply_vector(blas, p);
  const char *a_order, *b_order;
  int m = (int)p->m, k = (int)p->k, n = (int)p->n, a_leading, b_leading,
      out_leading = (int)p->out_row;
  if (!describe(p->m, p->k, p->a_row, p->a_col, &a_order, &a_leading) ||
      !describe(p->k, p->n, p->b_row, p->b_col, &b_order, &b_leading) || p->out_row > INT_MAX)
    return false;
  if (p->dtype == EDDY_F32)
    blas->sgemm(b_order, a_order, &n, &m, &k, &(float){1}, p->b, &b_leading, p->a, &a_leading,
                &(float){0}, p->out, &out_leading, 1, 1);
  else
    blas->dgemm(b_order, a_order, &n, &m, &k, &(double){1}, p->b, &b_leading, p->a, &a_leading,
                &(double){0}, p->out, &out_leading, 1, 1);
  return true;
}

bool eddy_blas_multiply_upper(const eddy_blas *blas, const eddy_product *p) {
  const char *order;
  int k = (int)p->k, n = (int)p->n, leading, out_leading = (int)p->out_row;
  if (!describe(p->k, p->n, p->b_row, p->b_col, &order, &leading) || p->out_row > INT_MAX)
    return false;
  if (p->dtype == EDDY_F32)
    blas->ssyrk("L", order, &n, &k, &(float){1}, p->b, &leading, &(float){0}, p->out, &out_leading,
                1, 1);
  else
    blas->dsyrk("L", order, &n, &k, &(double){1}, p->b, &leading, &(double){0}, p->out,
                &out_leading, 1, 1);
  return true;
}
