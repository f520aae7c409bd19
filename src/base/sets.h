/* Union-find over small integers. */
#ifndef EDDY_BASE_SETS_H
#define EDDY_BASE_SETS_H

#include "base/arena.h"

/* `count` sets of one member each. */
static inline int *eddy_sets_create(eddy_arena *arena, int count) {
  int *sets = EDDY_NEW(arena, int, count);
  for (int i = 0; i < count; i++) sets[i] = i;
  return sets;
}

/* The member that stands for the set. */
static inline int eddy_sets_find(int *sets, int member) {
  while (sets[member] != member) member = sets[member] = sets[sets[member]];
  return member;
}

static inline void eddy_sets_unite(int *sets, int a, int b) {
  a = eddy_sets_find(sets, a);
  sets[a] = eddy_sets_find(sets, b);
}

#endif
