/* The little of GCC's OpenMP runtime that shipped code uses, on POSIX threads. ThreadSanitizer sees
   how these start and end, and does not see the barriers of libgomp. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 64 };

typedef struct {
  void (*body)(void *);
  void *data;
  int number, count;
} member;

static _Thread_local member self = {.count = 1};

int omp_get_max_threads(void) { return 3; }
int omp_get_num_threads(void) { return self.count; }
int omp_get_thread_num(void) { return self.number; }

static void *serve(void *given) {
  self = *(member *)given;
  self.body(self.data);
  return NULL;
}

/* Prints a line for each team that the main thread starts. */
void GOMP_parallel(void (*body)(void *), void *data, unsigned count, unsigned flags) {
  (void)flags;
  pthread_t threads[MOST_THREADS];
  member team[MOST_THREADS];
  if (!self.body) puts("team");
  for (unsigned i = 0; i < count; i++) {
    team[i] = (member){body, data, (int)i, (int)count};
    if (pthread_create(&threads[i], NULL, serve, &team[i])) abort();
  }
  for (unsigned i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
