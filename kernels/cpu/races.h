/* What a Lua kernel with the option `races` and the detector in src/cpu/races agree on. Valid as C and C++. */
#ifndef CUDALUA_CPU_RACES_H
#define CUDALUA_CPU_RACES_H

/* How an access uses its bytes. A plain write races with any other access. */
enum cudalua_race_use {
  CUDALUA_USE_WRITE,
  CUDALUA_USE_LOOK,  /* a read that atomic updates do not disturb */
  CUDALUA_USE_READ,  /* one that they do, in shared memory */
  CUDALUA_USE_UPDATE /* an atomic that may write */
};

enum cudalua_race_scope { CUDALUA_SCOPE_BLOCK, CUDALUA_SCOPE_DEVICE };

/* What runs side by side: the threads of a kernel, those of a loop over a shape, calls that have numbers, or others. */
enum cudalua_race_actors { CUDALUA_RACE_THREADS, CUDALUA_RACE_LOOP, CUDALUA_RACE_ELEMENTS, CUDALUA_RACE_CALLS };

/* An access in the kernel's code. */
typedef struct cudalua_race_site {
  const char *place; /* "file:line", or null */
  const char *name;  /* the array's, as a message gives it */
  const char *verb;
  enum cudalua_race_use use;
  int array; /* among the kernel's, or -1 if only the address can tell */
  bool needs_value;
  bool may_have_acquired; /* for a write: an atomic may have ordered another thread ahead of it */
  int read; /* for a write to global memory, the site of a read of the same bytes that it also stands for, or -1 */
} cudalua_race_site;

/* No access to the array covers part of a grain, which is a power of two. */
typedef struct cudalua_race_array {
  unsigned long low, high, grain;
  bool is_shared, is_written;
} cudalua_race_array;

typedef struct cudalua_race_plan {
  const char *title;
  const cudalua_race_site *sites;
  unsigned site_count, array_count;
  enum cudalua_race_actors actors;
  bool has_fences, has_warp_syncs, uses_atomic_results;
} cudalua_race_plan;

/* One worker's part of the detector. A function that returns false has reported a fault, and the thread must stop. */
typedef struct cudalua_races cudalua_races;
struct cudalua_races {
  const bool *is_watched; /* by site: false if nothing in the launch can write its array */

  bool (*touch)(cudalua_races *, unsigned site, const void *address, unsigned long size);
  /* Also makes the write, so that no other comes between its comparison of the values and its own. */
  bool (*write)(cudalua_races *, unsigned site, void *address, const void *value, unsigned long size);
  bool (*report_unwritten)(cudalua_races *, unsigned site);
  /* Code that is not checked may have written the shared array that holds this address. */
  void (*trust)(cudalua_races *, const void *address);

  bool (*fence)(cudalua_races *, enum cudalua_race_scope);
  /* Before an atomic that may write, and after one whose result is used. */
  bool (*publish)(cudalua_races *, unsigned site, const void *address);
  bool (*acquire)(cudalua_races *, const void *address);
  /* Around the wait of a syncwarp. */
  void (*enter_warp)(cudalua_races *);
  bool (*leave_warp)(cudalua_races *, unsigned mask);
  void (*start_call)(cudalua_races *, long long number);
};

#endif
