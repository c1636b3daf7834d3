/* Makes pasts, and looks in their newest parts. */
#include "cpu/races/past.h"

#include <string.h>

enum {
  FIRST_CAPACITY = 256,
  REPEATS_NOTICED = 4,
  ADDRESSES_RECALLED = 8,
  UNIONS_RECALLED = 32,
  /* At one address, this many publications are looked at, or joined, one by one. */
  RUN_LENGTH = 16
};

bool cudalua_pasts_push(cudalua_pasts *pool, cudalua_past *past) {
  if (pool->count == pool->capacity) {
    size_t capacity = pool->capacity ? 2 * pool->capacity : FIRST_CAPACITY;
    cudalua_past **larger = cudalua_stock_take(&pool->clocks.stock, capacity * sizeof(void *));
    if (!larger) {
      pool->clocks.has_failed = true;
      return false;
    }
    if (pool->count > 0) memcpy(larger, pool->list, pool->count * sizeof(void *));
    pool->list = larger;
    pool->capacity = capacity;
  }
  pool->list[pool->count++] = past;
  return true;
}

static cudalua_past *make(cudalua_pasts *pool, cudalua_past contents) {
  cudalua_past *made = cudalua_stock_take(&pool->clocks.stock, sizeof *made);
  if (made) *made = contents;
  else pool->clocks.has_failed = true;
  return made;
}

static bool is_union_with(const cudalua_past *past, const cudalua_past *part) {
  return !past->own && (past->earlier == part || past->learnt == part);
}

cudalua_past *cudalua_past_join(cudalua_pasts *pool, cudalua_past *earlier, cudalua_past *learnt) {
  if (!earlier || !learnt) return earlier ? earlier : learnt;
  if (earlier == learnt || is_union_with(earlier, learnt)) return earlier;
  if (is_union_with(learnt, earlier)) return learnt;
  return make(pool, (cudalua_past){.earlier = earlier, .learnt = learnt});
}

cudalua_past *cudalua_past_published(cudalua_past *const *channel) {
  return __atomic_load_n(channel, __ATOMIC_ACQUIRE);
}

/* A loop of atomics that follows one fence has nothing new to tell. */
static bool is_repeat(const cudalua_past *last, cudalua_release release, cudalua_clock atomic) {
  for (int i = 0; last && i < REPEATS_NOTICED; i++, last = last->earlier)
    if (last->own == release.own && last->learnt == release.learnt && last->atomic == atomic) return true;
  return false;
}

void cudalua_past_publish(cudalua_pasts *pool, cudalua_past **channel, cudalua_release release, cudalua_clock atomic) {
  cudalua_past *last = cudalua_past_published(channel);
  if (is_repeat(last, release, atomic)) return;
  cudalua_past *made =
      make(pool, (cudalua_past){.earlier = last, .learnt = release.learnt, .own = release.own, .atomic = atomic});
  while (made && !__atomic_compare_exchange_n(channel, &made->earlier, made, true, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
    continue;
}

/* Gives the publication its `at_address`. Others on the way get theirs, so that none is far from one that has it. */
static cudalua_clock summarise(cudalua_pasts *pool, cudalua_past *publication) {
  cudalua_clock summary = 0, run = 0;
  pool->count = 0;
  for (cudalua_past *at = publication; at && !(summary = cudalua_clock_load(&at->at_address)); at = at->earlier)
    if (!cudalua_pasts_push(pool, at)) return 0;
  while (pool->count > 0) {
    cudalua_past *at = pool->list[--pool->count];
    run = cudalua_clock_join(&pool->clocks, run, cudalua_clock_join(&pool->clocks, at->own, at->atomic));
    if (pool->count % RUN_LENGTH != 0) continue;
    summary = cudalua_clock_join(&pool->clocks, summary, run);
    run = 0;
    if (pool->clocks.has_failed) return 0;
    __atomic_store_n(&at->at_address, summary, __ATOMIC_RELEASE);
  }
  return summary;
}

enum answer { NO, YES, UNKNOWN };

/* Is the access covered at the publication's address? Makes nothing to find out. */
static enum answer glance(const cudalua_pasts *pool, const cudalua_past *publication, cudalua_stamp access) {
  for (int i = 0; publication && i < RUN_LENGTH; i++, publication = publication->earlier) {
    if (cudalua_past_node_covers(pool, publication, access)) return YES;
    cudalua_clock summary = cudalua_clock_load(&publication->at_address);
    if (summary) return cudalua_clock_covers(&pool->clocks.layout, summary, access) ? YES : NO;
  }
  return publication ? UNKNOWN : NO;
}

bool cudalua_past_recalls(cudalua_pasts *pool, cudalua_past *past, cudalua_stamp access) {
  const cudalua_stamp_layout *layout = &pool->clocks.layout;
  cudalua_past *waiting[UNIONS_RECALLED + 1], *unknown[ADDRESSES_RECALLED];
  int waiting_count = 0, unknown_count = 0, unions = 0, addresses = 0;
  waiting[waiting_count++] = past;
  while (waiting_count > 0 && unions < UNIONS_RECALLED && addresses < ADDRESSES_RECALLED) {
    cudalua_past *at = waiting[--waiting_count];
    cudalua_clock whole = cudalua_clock_load(&at->whole);
    if (whole) {
      if (cudalua_clock_covers(layout, whole, access)) return true;
    } else if (at->own) {
      enum answer answer = glance(pool, at, access);
      if (answer == YES) return true;
      if (answer == UNKNOWN) unknown[unknown_count++] = at;
      addresses++;
    } else {
      waiting[waiting_count++] = at->earlier;
      waiting[waiting_count++] = at->learnt;
      unions++;
    }
  }
  for (int i = 0; i < unknown_count; i++)
    if (cudalua_clock_covers(layout, summarise(pool, unknown[i]), access)) return true;
  return false;
}
