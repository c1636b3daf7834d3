/* Launches the engines of kernels/ on walks.

   Their kernels are kept by a machine, which is a Lua table of lua/cudalua/engines/machine.lua. If it has none for a
   walk, it is asked for one. That runs Lua code, after which neither the walk nor the formula can be trusted, so the
   launch fails with CUDALUA_ERROR_PAUSED and is planned again. */
#ifndef CUDALUA_ENGINE_H
#define CUDALUA_ENGINE_H

#include "bind/array.h"
#include "core/pending.h"
#include "core/walk.h"

typedef struct cudalua_job {
  cudalua_stream *stream;
  const cudalua_formula *formula; /* whose leaves are the walk's last arrays, and whose literals the kernel takes */
  unsigned place;                 /* of its operator */
  int machine;                    /* a stack index */
  int spare;        /* unless 0, a free stack index. The kernel then takes all that is above it, in place of literals */
  bool may_decline; /* there is a slower way, so the machine need not compile: that fails with CUDALUA_ERROR_DECLINED */
  bool is_cut;      /* the formula is a piece of a loop, which ends here only by chance */
  bool was_declined;             /* set by a store, for its next attempt */
  const cudalua_pending *spared; /* as in cudalua_fusion */
} cudalua_job;

bool cudalua_engine_launch(lua_State *L, const cudalua_job *job, const cudalua_walk *walk, cudalua_error *error);
/* Writes the job's formula to a view of its result's shape, converting if need be. It finds the machine itself. */
bool cudalua_engine_store(lua_State *L, cudalua_job *job, const cudalua_view *to, cudalua_error *error);

#endif
