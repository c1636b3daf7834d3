/* Clocks are Patricia trees, whose shape depends only on their keys. A leaf is a stamp with the spare bit set, and any
   other clock is the address of a branch. */
#include "cpu/races/clock.h"

typedef struct branch {
  uint64_t prefix; /* the high bits that its keys share, and then a 1 at the bit that chooses a side */
  cudalua_clock sides[2];
} branch;

static bool is_branch(cudalua_clock clock) { return clock && !(clock & CUDALUA_STAMP_SPARE_BIT); }

static const branch *branch_of(cudalua_clock clock) {
  return (const branch *)(uintptr_t)clock; /* NOLINT(performance-no-int-to-ptr) */
}

/* The bit that chooses a side, or 0 for a leaf. */
static uint64_t split_of(cudalua_clock clock) {
  return is_branch(clock) ? branch_of(clock)->prefix & -branch_of(clock)->prefix : 0;
}

static uint64_t prefix_of(const cudalua_clocks *pool, cudalua_clock clock) {
  return is_branch(clock) ? branch_of(clock)->prefix : cudalua_stamp_key(pool->layout, clock);
}

/* The part that has all the keys which differ from the stamp's only in their lowest `bits`. */
static cudalua_clock part_of(cudalua_clock clock, cudalua_stamp stamp, unsigned bits) {
  for (uint64_t split = split_of(clock); split >> bits; split = split_of(clock))
    clock = branch_of(clock)->sides[(stamp & split) != 0];
  return clock;
}

static bool has_later(const cudalua_stamp_layout *layout, cudalua_clock clock, cudalua_stamp stamp) {
  cudalua_stamp found = part_of(clock, stamp, 0) & ~CUDALUA_STAMP_SPARE_BIT;
  return found > stamp && cudalua_stamp_key(*layout, found ^ stamp) == 0;
}

bool cudalua_clock_covers(const cudalua_stamp_layout *layout, cudalua_clock clock, cudalua_stamp access) {
  unsigned block_shift = layout->site_bits + layout->thread_bits;
  cudalua_stamp in_thread = access >> layout->site_bits << layout->site_bits;
  cudalua_stamp in_block = access >> block_shift << block_shift;
  cudalua_clock of_block = part_of(clock, access, block_shift);
  cudalua_clock of_thread = part_of(of_block, access, layout->site_bits);
  return has_later(layout, of_thread, in_thread | cudalua_whole_site(*layout, CUDALUA_WHOLE_THREAD)) ||
         has_later(layout, of_thread, access) ||
         has_later(layout, of_block, in_block | cudalua_whole_site(*layout, CUDALUA_WHOLE_BLOCK));
}

/* `near` is on the side of `key`. */
static cudalua_clock make_branch(cudalua_clocks *pool, uint64_t key, uint64_t split, cudalua_clock near,
                                 cudalua_clock far) {
  branch *made = cudalua_stock_take(&pool->stock, sizeof *made);
  if (!made) {
    pool->has_failed = true;
    return near;
  }
  made->prefix = (key & -split) | split;
  made->sides[(key & split) != 0] = near;
  made->sides[(key & split) == 0] = far;
  return (uintptr_t)made;
}

static bool has_sides(cudalua_clock clock, cudalua_clock low, cudalua_clock high) {
  return branch_of(clock)->sides[0] == low && branch_of(clock)->sides[1] == high;
}

/* For branches with the same prefix. If either would do, the same one is always chosen, so that equal trees come to be
   identical. NOLINTNEXTLINE(misc-no-recursion): a tree is no deeper than its keys have bits */
static cudalua_clock merge(cudalua_clocks *pool, cudalua_clock a, cudalua_clock b) {
  cudalua_clock low = cudalua_clock_join(pool, branch_of(a)->sides[0], branch_of(b)->sides[0]);
  cudalua_clock high = cudalua_clock_join(pool, branch_of(a)->sides[1], branch_of(b)->sides[1]);
  cudalua_clock first = a < b ? a : b, second = a < b ? b : a;
  if (has_sides(first, low, high)) return first;
  if (has_sides(second, low, high)) return second;
  return make_branch(pool, branch_of(a)->prefix, split_of(a), high, low);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
cudalua_clock cudalua_clock_join(cudalua_clocks *pool, cudalua_clock a, cudalua_clock b) {
  if (!a || !b || a == b) return a ? a : b;
  uint64_t split = split_of(a);
  if (split < split_of(b)) return cudalua_clock_join(pool, b, a);
  pool->steps++;
  uint64_t key = prefix_of(pool, b), differences = key ^ prefix_of(pool, a);
  if (!differences && !split) return a > b ? a : b;
  if (!differences && split == split_of(b)) return merge(pool, a, b);
  if (differences >= 2 * split) return make_branch(pool, key, 1ULL << (63 - __builtin_clzll(differences)), b, a);
  const cudalua_clock *sides = branch_of(a)->sides;
  bool side = (key & split) != 0;
  cudalua_clock near = cudalua_clock_join(pool, sides[side], b);
  return near == sides[side] ? a : make_branch(pool, key, split, near, sides[!side]);
}
