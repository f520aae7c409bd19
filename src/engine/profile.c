/* Hot counters in a small hash table, where a new shape evicts the least called of its set. */
#include "engine/profile.h"

#include "ir/access.h"

#define LOAD(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define STORE(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)

/* Work is in elements. A compilation has a price to start with, and one for each node. */
enum { WAYS = 4, STARTING_PRICE = 1 << 19, NODE_PRICE = 1 << 11, CALL_WORK = 32 };

/* Binding a short axis often gains several times over, and a long one little. */
static const struct {
  int64_t calls, prices;
} first_needs[] = {[EDDY_BIND_SHORT] = {2, 1}, [EDDY_BIND_ALL] = {8, 4}};

static int64_t count_nodes(const eddy_block *block) {
  int64_t count = 0;
  EDDY_EACH_NODE (node, block) {
    count++;
    for (int i = 0; i < node->block_count; i++) count += count_nodes(node->blocks[i]);
  }
  return count;
}

void eddy_profile_init(eddy_profile *profile, const eddy_module *module) {
  profile->nodes = count_nodes(module->body);
}

/* The counter with this hash, or else the one to evict for it. */
static eddy_counter *place_of(eddy_profile *profile, uint64_t hash) {
  eddy_counter *set = &profile->counters[(hash >> 48) % (EDDY_COUNTERS / WAYS) * WAYS];
  eddy_counter *coldest = set;
  for (eddy_counter *each = set; each < set + WAYS; each++) {
    if (LOAD(each->hash) == hash) return each;
    if (LOAD(each->calls) < LOAD(coldest->calls)) coldest = each;
  }
  return coldest;
}

static void reset(eddy_counter *counter, uint64_t hash) {
  STORE(counter->hash, hash);
  STORE(counter->calls, 0);
  STORE(counter->work, 0);
}

/* Each variant makes the next one dearer, so shapes that come and go soon earn none. */
static bool is_hot(eddy_profile *profile, eddy_counter *counter, int binding) {
  int made = LOAD(profile->made[binding]);
  int64_t price = STARTING_PRICE + NODE_PRICE * profile->nodes;
  return made < EDDY_MAX_BINDINGS && LOAD(counter->calls) >= first_needs[binding].calls << made &&
         LOAD(counter->work) >= first_needs[binding].prices * price * (made + 1);
}

void eddy_profile_count(eddy_profile *profile, const eddy_assumptions *assumptions,
                        const eddy_slot *arguments, int64_t work) {
  const int64_t plenty = 1LL << 50;
  uint64_t hashes[EDDY_WIDEN];
  eddy_hash_bindings(assumptions, arguments, hashes);
  work = (work < 0 || work > plenty ? plenty : work) + CALL_WORK + profile->nodes;
  for (int binding = 0; binding < EDDY_WIDEN; binding++) {
    if (!hashes[binding]) continue;
    eddy_counter *counter = place_of(profile, hashes[binding]);
    if (LOAD(counter->hash) != hashes[binding]) reset(counter, hashes[binding]);
    STORE(counter->calls, LOAD(counter->calls) + 1);
    if (LOAD(counter->work) < plenty) STORE(counter->work, LOAD(counter->work) + work);
    if (is_hot(profile, counter, binding)) STORE(profile->has_hot, true);
  }
}

eddy_derivation eddy_profile_due(eddy_profile *profile, const eddy_assumptions *assumptions,
                                 const eddy_slot *arguments) {
  if (!LOAD(profile->has_hot)) return EDDY_WIDEN;
  uint64_t hashes[EDDY_WIDEN];
  eddy_hash_bindings(assumptions, arguments, hashes);
  for (int binding = EDDY_BIND_ALL; binding >= EDDY_BIND_SHORT; binding--) {
    eddy_counter *counter = place_of(profile, hashes[binding]);
    if (hashes[binding] && LOAD(counter->hash) == hashes[binding] &&
        is_hot(profile, counter, binding))
      return (eddy_derivation)binding;
  }
  return EDDY_WIDEN;
}

void eddy_profile_settle(eddy_profile *profile, const eddy_occasion *occasion) {
  uint64_t hashes[EDDY_WIDEN];
  eddy_hash_bindings(occasion->earlier, occasion->arguments, hashes);
  reset(place_of(profile, hashes[occasion->derivation]), 0);
  profile->made[occasion->derivation]++;
  STORE(profile->has_hot, false);
}
