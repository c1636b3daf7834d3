/* What a module compiled for the CPU device and the workers that run it agree on. Valid as C and C++. */
#ifndef CUDALUA_CPU_RUNTIME_H
#define CUDALUA_CPU_RUNTIME_H

enum cudalua_cpu_wait {
  CUDALUA_WAIT_BARRIER, /* gives the count of values that are not 0 */
  CUDALUA_WAIT_SHUFFLE, /* gives the value of lane `source` */
  CUDALUA_WAIT_BALLOT,  /* gives the lanes whose value is not 0 */
  CUDALUA_WAIT_MATCH,   /* gives the lanes whose value is this one's */
  CUDALUA_WAIT_ACTIVE,  /* gives the lanes that wait with the same value, which names a call site */
  CUDALUA_WAIT_POLL     /* lets the block's other threads run */
};

/* As a barrier's `source`, it makes the block wait for all the others too. */
enum { CUDALUA_CPU_WHOLE_GRID = 1 };

struct cudalua_race_plan;
struct cudalua_race_array;
typedef struct cudalua_cpu_block cudalua_cpu_block;
typedef void cudalua_cpu_call(void (*kernel)(void), void *const *arguments);
typedef void cudalua_cpu_run(cudalua_cpu_block *block);

/* The block that a worker is running. */
struct cudalua_cpu_block {
  unsigned grid[3], size[3], index[3];
  unsigned started, count; /* threads */
  unsigned current;
  void *dynamic_shared;
  void *const *arguments;
  /* For a kernel that has no loop of its own in the module. */
  void (*kernel)(void);
  cudalua_cpu_call *call;

  unsigned long long (*wait)(cudalua_cpu_block *, int what, unsigned mask, unsigned long long value, unsigned source);
  /* Ends the current thread, as a fault if `why` is not null. Does not return. */
  void (*stop)(cudalua_cpu_block *, const char *why);

  /* For a kernel that looks for races; see cpu/races.h. `races` is null until a thread has called `watch`. */
  struct cudalua_races *races;
  void (*watch)(cudalua_cpu_block *, const struct cudalua_race_plan *, const struct cudalua_race_array *);
};

/* A module exports `cudalua_cpu_symbols`, with one of these for each name that was asked for. */
typedef struct cudalua_cpu_symbol {
  const void *address, *signature;
  cudalua_cpu_run *run; /* null for a variable */
  cudalua_cpu_call *call;
} cudalua_cpu_symbol;

#endif
