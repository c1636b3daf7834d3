/* A stamp names an access. From the highest bits down, it has its thread's time, its thread's number in the launch, and
   its site. The last two are its key. */
#ifndef CUDALUA_RACES_STAMP_H
#define CUDALUA_RACES_STAMP_H

#include <stdint.h>

typedef uint64_t cudalua_stamp;

/* No stamp has this bit, and no address. */
#define CUDALUA_STAMP_SPARE_BIT (1ULL << 63)

/* No code has the last two site numbers. They stand for all the sites of a thread, and of the block that it starts. */
enum cudalua_whole { CUDALUA_WHOLE_THREAD = 1, CUDALUA_WHOLE_BLOCK = 2 };

typedef struct cudalua_stamp_layout {
  unsigned site_bits, thread_bits; /* the latter for a thread's number in its block */
  unsigned time_shift;
  /* The bits of a stamp that hold its thread's number. Two stamps that differ in the second mask are of different
     blocks. If they differ in the third, no syncwarp can order them. */
  cudalua_stamp thread_mask, block_mask, group_mask;
} cudalua_stamp_layout;

static inline cudalua_stamp cudalua_stamp_of(cudalua_stamp_layout layout, uint64_t time, uint64_t thread,
                                             unsigned site) {
  return time << layout.time_shift | thread << layout.site_bits | site;
}

static inline unsigned cudalua_whole_site(cudalua_stamp_layout layout, enum cudalua_whole whole) {
  return (1U << layout.site_bits) - whole;
}

static inline uint64_t cudalua_stamp_time(cudalua_stamp_layout layout, cudalua_stamp stamp) {
  return stamp >> layout.time_shift;
}

static inline uint64_t cudalua_stamp_key(cudalua_stamp_layout layout, cudalua_stamp stamp) {
  return stamp & ((1ULL << layout.time_shift) - 1);
}

static inline uint64_t cudalua_stamp_thread(cudalua_stamp_layout layout, cudalua_stamp stamp) {
  return (stamp & layout.thread_mask) >> layout.site_bits;
}

static inline uint64_t cudalua_stamp_block(cudalua_stamp_layout layout, cudalua_stamp stamp) {
  return cudalua_stamp_thread(layout, stamp) >> layout.thread_bits;
}

static inline unsigned cudalua_stamp_site(cudalua_stamp_layout layout, cudalua_stamp stamp) {
  return (unsigned)(stamp & ((1ULL << layout.site_bits) - 1));
}

#endif
