/* Clocks are Patricia trees, whose shape depends only on their keys. Nodes are counted. */
#include "cpu/races/clock.h"

/* A branch's keys are alike above `bit`, and `key` is that part of them. A leaf's `bit` is 0. */
struct cudalua_clock {
  uint64_t key, bit, users;
  union {
    uint64_t time;
    cudalua_clock *sides[2];
  };
};

const cudalua_clock *cudalua_clock_part(const cudalua_clock *clock, uint64_t key, unsigned bits) {
  while (clock && clock->bit >> bits) clock = clock->sides[(key & clock->bit) != 0];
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
  if (clock->bit) {
    let_go(pool, clock->sides[0]);
    let_go(pool, clock->sides[1]);
  }
  clock->sides[0] = pool->spare;
  pool->spare = clock;
}

static cudalua_clock *make(cudalua_clocks *pool, cudalua_clock contents) {
  cudalua_clock *made = pool->spare;
  if (made) pool->spare = made->sides[0];
  else made = cudalua_stock_take(&pool->stock, sizeof *made);
  if (made) *made = contents;
  else pool->has_failed = true;
  return hold(made);
}

static uint64_t above(uint64_t key, uint64_t bit) { return key & ~(bit | (bit - 1)); }

static bool has_sides(const cudalua_clock *branch, cudalua_clock *const sides[2]) {
  return branch->sides[0] == sides[0] && branch->sides[1] == sides[1];
}

/* Takes over the references in `sides`. Of two branches that would do, the same one is always chosen, so that equal
   trees come to be identical. */
static cudalua_clock *rebuild(cudalua_clocks *pool, cudalua_clock *a, cudalua_clock *b, cudalua_clock *sides[2]) {
  cudalua_clock *same = has_sides(a, sides) ? a : NULL;
  if (b->bit == a->bit && has_sides(b, sides) && (!same || (uintptr_t)b < (uintptr_t)a)) same = b;
  if (!same) return make(pool, (cudalua_clock){.key = a->key, .bit = a->bit, .sides = {sides[0], sides[1]}});
  let_go(pool, sides[0]);
  let_go(pool, sides[1]);
  return hold(same);
}

static cudalua_clock *later_leaf(cudalua_clock *a, cudalua_clock *b) {
  if (a->time != b->time) return a->time > b->time ? a : b;
  return (uintptr_t)a < (uintptr_t)b ? a : b;
}

/* Gives a new reference. NOLINTNEXTLINE(misc-no-recursion) */
static cudalua_clock *joined(cudalua_clocks *pool, cudalua_clock *a, cudalua_clock *b) {
  if (!a || !b || a == b) return hold(a ? a : b);
  if (a->bit < b->bit) return joined(pool, b, a);
  if (!a->bit && a->key == b->key) return hold(later_leaf(a, b));
  cudalua_clock *sides[2];
  if (!a->bit || above(b->key, a->bit) != a->key) {
    uint64_t bit = 1ULL << (63 - __builtin_clzll(a->key ^ b->key));
    bool side = a->key & bit;
    sides[side] = hold(a);
    sides[!side] = hold(b);
    return make(pool, (cudalua_clock){.key = above(a->key, bit), .bit = bit, .sides = {sides[0], sides[1]}});
  }
  if (a->bit == b->bit) {
    for (int side = 0; side < 2; side++) sides[side] = joined(pool, a->sides[side], b->sides[side]);
  } else {
    bool side = b->key & a->bit;
    sides[side] = joined(pool, a->sides[side], b);
    sides[!side] = hold(a->sides[!side]);
  }
  return rebuild(pool, a, b, sides);
}

void cudalua_clock_join(cudalua_clocks *pool, cudalua_clock **held, cudalua_clock *other) {
  cudalua_clock *former = *held;
  if (!other || other == former) return;
  *held = joined(pool, former, other);
  let_go(pool, former);
}

void cudalua_clock_raise(cudalua_clocks *pool, cudalua_clock **held, uint64_t key, uint64_t time) {
  cudalua_clock *leaf = make(pool, (cudalua_clock){.key = key, .time = time});
  cudalua_clock_join(pool, held, leaf);
  let_go(pool, leaf);
}

void cudalua_clock_drop(cudalua_clocks *pool, cudalua_clock **held) {
  let_go(pool, *held);
  *held = NULL;
}
