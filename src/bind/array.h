/* Arrays as Lua sees them. */
#ifndef CUDALUA_ARRAY_H
#define CUDALUA_ARRAY_H

#include "bind/device.h"
#include "core/process.h"
#include "core/view.h"

typedef struct cudalua_array_object {
  cudalua_header header;
  cudalua_view view;  /* its buffer is null once this object is freed */
  lua_Integer traits; /* 0 until first asked for; they depend on nothing that can change */
  bool owns_memory;
  bool is_lent; /* by the host: it then keeps its buffer until it is collected, so that it can be revoked */
} cudalua_array_object;

extern const cudalua_class cudalua_array_class;

static inline bool cudalua_array_is_usable(const cudalua_array_object *array) {
  return !array->header.state->closed && array->view.buffer && !array->view.buffer->freed && !cudalua_forked;
}

/* Raises unless the value is an array that can be used. Making any Lua object may run a finalizer that
   frees the array, so a caller checks again after that. The array may be pending. */
cudalua_view *cudalua_check_layout(lua_State *L, int index);
/* The same, for a caller that needs its contents. Every pending array on the stack is computed first, so that checking
   another of them cannot free this one. */
cudalua_view *cudalua_check_view(lua_State *L, int index);
/* The same, for an array that is about to be written to. */
cudalua_view *cudalua_check_writable(lua_State *L, int index);
/* Where work on the view goes. */
static inline cudalua_stream *cudalua_stream_near(lua_State *L, const cudalua_view *view) {
  return cudalua_stream_for(L, view->buffer->context);
}
/* Pushes a contiguous array with the layout's shape. */
cudalua_view *cudalua_push_new_array(lua_State *L, cudalua_device_object *device, const cudalua_type *type,
                                     const cudalua_layout *shape);
/* Pushes a view of the array at `index`. */
cudalua_view *cudalua_push_view(lua_State *L, int index, const cudalua_layout *layout);
/* Reads an integer or a list of them. With `may_infer`, an extent may be -1. */
void cudalua_check_shape(lua_State *L, int index, bool may_infer, cudalua_layout *layout);
/* The first element of a contiguous host array, once the work on it is done. */
char *cudalua_check_host_data(lua_State *L, int index);

/* The methods that take views. */
int cudalua_array_slice(lua_State *L);
int cudalua_array_view(lua_State *L);
int cudalua_array_reshape(lua_State *L);
int cudalua_array_transpose(lua_State *L);
/* The properties that do: `T`, `mT`, `real` and `imag`. */
int cudalua_array_reversed(lua_State *L);
int cudalua_array_swapped(lua_State *L);
int cudalua_array_real(lua_State *L);
int cudalua_array_imag(lua_State *L);
/* And the core's functions that do. The second views an array's bytes as another dtype. */
int cudalua_array_try_reshape(lua_State *L);
int cudalua_array_recast(lua_State *L);
int cudalua_array_reinterpret(lua_State *L);
int cudalua_array_diagonal(lua_State *L);
int cudalua_array_spread(lua_State *L);

/* What a Lua kernel is specialised on, packed in an integer. 0 if the value is no usable array. */
lua_Integer cudalua_array_traits(lua_State *L, int index);

#endif
