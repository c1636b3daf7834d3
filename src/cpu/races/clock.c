/* Clocks are Patricia trees, whose shape depends only on their keys. Nodes are counted. */
#include "cpu/races/clock.h"

#include "abi.h"

/* A node's keys differ only in their lowest `span` bits, and `key` is the rest of them. A leaf's span is 0. */
struct cudalua_clock {
  uint64_t key;
  uint32_t span, users;
  union {
    uint64_t time;
    cudalua_clock *sides[2];
  };
};

/* It holds all three. */
typedef struct cudalua_join {
  cudalua_clock *a, *b, *result;
  bool has_served; /* since another last wanted its slot */
} join;

enum { JOINS_KEPT = 16384 };

static bool side_of(uint64_t key, unsigned span) { return key >> (span - 1) & 1; }
static uint64_t above(uint64_t key, unsigned span) { return key >> span << span; }

const cudalua_clock *cudalua_clock_part(const cudalua_clock *clock, uint64_t key, unsigned bits) {
  while (clock && clock->span > bits) clock = clock->sides[side_of(key, clock->span)];
  return clock;
}

uint64_t cudalua_clock_time(const cudalua_clock *clock, uint64_t key) {
  clock = cudalua_clock_part(clock, key, 0);
  return clock && clock->key == key ? clock->time : 0;
}

static cudalua_clock *hold(cudalua_clock *clock) {
  if (clock) clock->users++;
  return clock;
}

/* NOLINTNEXTLINE(misc-no-recursion): a tree is no deeper than its keys have bits */
static void let_go(cudalua_clocks *pool, cudalua_clock *clock) {
  if (!clock || --clock->users > 0) return;
  if (clock->span) {
    let_go(pool, clock->sides[0]);
    let_go(pool, clock->sides[1]);
  }
  clock->sides[0] = pool->spare;
  pool->spare = clock;
}

/* The caller fills in the rest. */
static cudalua_clock *make(cudalua_clocks *pool, uint64_t key, unsigned span) {
  cudalua_clock *made = pool->spare;
  if (made) pool->spare = made->sides[0];
  else made = cudalua_stock_take(&pool->stock, sizeof *made);
  if (!made) return pool->has_failed = true, NULL;
  made->key = key;
  made->span = span;
  made->users = 1;
  return made;
}

/* Takes over the references to its sides, of which `near` is on the side of `key`. */
static cudalua_clock *make_branch(cudalua_clocks *pool, uint64_t key, unsigned span, cudalua_clock *near,
                                  cudalua_clock *far) {
  cudalua_clock *made = make(pool, above(key, span), span);
  if (!made) return NULL;
  made->sides[side_of(key, span)] = near;
  made->sides[!side_of(key, span)] = far;
  return made;
}

static bool has_sides(const cudalua_clock *branch, const cudalua_clock *low, const cudalua_clock *high) {
  return branch->sides[0] == low && branch->sides[1] == high;
}

/* Takes over the references to the sides. If both branches would do, the same one is always chosen, so that equal trees
   come to be identical. */
static cudalua_clock *rebuild(cudalua_clocks *pool, cudalua_clock *a, cudalua_clock *b, cudalua_clock *low,
                              cudalua_clock *high) {
  cudalua_clock *same = has_sides(a, low, high) ? a : NULL;
  if (has_sides(b, low, high) && (!same || (uintptr_t)b < (uintptr_t)a)) same = b;
  if (!same) return make_branch(pool, a->key, a->span, low, high);
  let_go(pool, low);
  let_go(pool, high);
  return hold(same);
}

static cudalua_clock *later_leaf(cudalua_clock *a, cudalua_clock *b) {
  if (a->time != b->time) return a->time > b->time ? a : b;
  return (uintptr_t)a < (uintptr_t)b ? a : b;
}

/* Where a join of these would be kept. Null if there is no memory. */
static join *slot_of(cudalua_clocks *pool, const cudalua_clock *a, const cudalua_clock *b) {
  join **table = &pool->joins->tables[a->span];
  if (!*table) *table = cudalua_stock_take(&pool->stock, JOINS_KEPT * sizeof **table);
  return *table ? *table + cudalua_mix(cudalua_mix((uintptr_t)a) + (uintptr_t)b) % JOINS_KEPT : NULL;
}

static void keep_join(cudalua_clocks *pool, join *slot, cudalua_clock *a, cudalua_clock *b, cudalua_clock *result) {
  join former = *slot;
  slot->has_served = false;
  if (former.has_served) return;
  *slot = (join){hold(a), hold(b), hold(result), false};
  let_go(pool, former.a);
  let_go(pool, former.b);
  let_go(pool, former.result);
}

static cudalua_clock *joined(cudalua_clocks *pool, cudalua_clock *a, cudalua_clock *b);

/* For two branches with the same key and span. NOLINTNEXTLINE(misc-no-recursion) */
static cudalua_clock *merged(cudalua_clocks *pool, cudalua_clock *a, cudalua_clock *b) {
  /* Along a single path, there is little to save. */
  bool forks = a->sides[0] != b->sides[0] && a->sides[1] != b->sides[1];
  join *slot = forks ? slot_of(pool, a, b) : NULL;
  if (slot && slot->a == a && slot->b == b) {
    slot->has_served = true;
    return hold(slot->result);
  }
  cudalua_clock *result =
      rebuild(pool, a, b, joined(pool, a->sides[0], b->sides[0]), joined(pool, a->sides[1], b->sides[1]));
  if (slot) keep_join(pool, slot, a, b, result);
  return result;
}

/* Gives a new reference. NOLINTNEXTLINE(misc-no-recursion) */
static cudalua_clock *joined(cudalua_clocks *pool, cudalua_clock *a, cudalua_clock *b) {
  if (!a || !b || a == b) return hold(a ? a : b);
  if (a->span < b->span) return joined(pool, b, a);
  if (!a->span && a->key == b->key) return hold(later_leaf(a, b));
  if (above(b->key, a->span) != a->key)
    return make_branch(pool, a->key, 64 - (unsigned)__builtin_clzll(a->key ^ b->key), hold(a), hold(b));
  if (a->span == b->span) return merged(pool, a, b);
  bool side = side_of(b->key, a->span);
  cudalua_clock *near = joined(pool, a->sides[side], b);
  if (near != a->sides[side]) return make_branch(pool, b->key, a->span, near, hold(a->sides[!side]));
  let_go(pool, near);
  return hold(a);
}

void cudalua_clock_join(cudalua_clocks *pool, cudalua_clock **held, cudalua_clock *other) {
  cudalua_clock *former = *held;
  if (!other || other == former) return;
  *held = joined(pool, former, other);
  let_go(pool, former);
}

void cudalua_clock_raise(cudalua_clocks *pool, cudalua_clock **held, uint64_t key, uint64_t time) {
  cudalua_clock *leaf = make(pool, key, 0);
  if (leaf) leaf->time = time;
  cudalua_clock_join(pool, held, leaf);
  let_go(pool, leaf);
}

void cudalua_clock_drop(cudalua_clocks *pool, cudalua_clock **held) {
  let_go(pool, *held);
  *held = NULL;
}
