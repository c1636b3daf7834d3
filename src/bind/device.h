/* Devices as Lua sees them. */
#ifndef CUDALUA_DEVICE_BINDING_H
#define CUDALUA_DEVICE_BINDING_H

#include "bind/object.h"
#include "core/buffer.h"

/* One for each device that a Lua state has named. It lasts as long as the state. */
typedef struct cudalua_device_object {
  cudalua_header header;
  cudalua_device *device;
  cudalua_context *context;   /* null until first needed */
  size_t step_at, collect_at; /* the bytes in use at which Lua's collector is next run */
  struct cudalua_device_object *next;
} cudalua_device_object;

extern const cudalua_class cudalua_device_class;

cudalua_device_object *cudalua_push_device(lua_State *L, cudalua_device *device);
/* The running coroutine's device, or null if none has been chosen yet. */
cudalua_device_object *cudalua_chosen_device(lua_State *L, const cudalua_state *state);
/* The same, choosing the default if need be. */
cudalua_device_object *cudalua_current_device(lua_State *L, const cudalua_state *state);
/* Raises if the device is unusable. */
cudalua_context *cudalua_context_of(lua_State *L, cudalua_device_object *object);

/* Allocates for a Lua object. This may run finalizers. */
cudalua_buffer *cudalua_allocate(lua_State *L, cudalua_device_object *object, size_t bytes);

#endif
