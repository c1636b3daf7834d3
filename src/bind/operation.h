/* An operation on whole arrays gives a pending array, which has taken in those of its operands that suit. */
#ifndef CUDALUA_OPERATION_H
#define CUDALUA_OPERATION_H

#include "bind/array.h"
#include "core/pending.h"

typedef struct cudalua_operation {
  uint32_t function; /* as in cudalua_step */
  const cudalua_type *result;
  bool is_slow, may_fault;
  cudalua_rows folded; /* the rows that it folds, if it is a fold */
  int count;
  const cudalua_view *arrays[CUDALUA_MOST_INPUTS]; /* null for a Lua value */
  cudalua_literal literals[CUDALUA_MOST_INPUTS];
  cudalua_context *context;
  cudalua_layout shape; /* its operands broadcast to it */
  cudalua_stream *stream;
  cudalua_draft draft;
} cudalua_operation;

/* Sets the stream and the draft. False if something had to be computed first, after which the operands must be read
   again. */
bool cudalua_operation_prepare(lua_State *L, cudalua_operation *operation);
/* Makes a prepared operation's result, of that contiguous layout, in a new array object on top of the stack. */
void cudalua_operation_defer(lua_State *L, const cudalua_operation *operation, cudalua_array_object *array,
                             const cudalua_layout *layout);

#endif
