/* Devices as Lua sees them. */
#ifndef CUDALUA_DEVICE_BINDING_H
#define CUDALUA_DEVICE_BINDING_H

#include "bind/insist.h"
#include "core/buffer.h"

/* One for each device that a Lua state has named. It lasts as long as the state. Its user value is its
   default stream's object, once that has been asked for. */
typedef struct cudalua_device_object {
  cudalua_header header;
  cudalua_device *device;
  cudalua_context *context;   /* null until first needed */
  size_t step_at, collect_at; /* the bytes in use at which Lua's collector is next run */
  size_t allocated;           /* bytes, since it was last run to spare the pool from growing */
  int live_code;              /* how many modules were loaded after the last collection for them */
} cudalua_device_object;

typedef struct cudalua_stream_object {
  cudalua_header header;
  cudalua_stream *stream; /* null once freed */
  cudalua_device_object *device;
} cudalua_stream_object;

extern const cudalua_class cudalua_device_class, cudalua_stream_class;

cudalua_device_object *cudalua_push_device(lua_State *L, cudalua_device *device);
/* The running coroutine's. Its device is null if none has been chosen yet. */
struct cudalua_choice cudalua_choice_of(lua_State *L, const cudalua_state *state);
/* Its device, choosing the default if need be. */
cudalua_device_object *cudalua_current_device(lua_State *L, const cudalua_state *state);
/* Raises if the device is unusable. */
cudalua_context *cudalua_context_of(lua_State *L, cudalua_device_object *object);

/* Where a context's work goes: the current stream if it is on that device, or else the default one. */
cudalua_stream *cudalua_stream_for(lua_State *L, cudalua_context *context);
/* Raises if the stream was freed. */
cudalua_stream *cudalua_stream_of(lua_State *L, const cudalua_stream_object *object);
/* Pushes a stream object that has no stream yet. */
cudalua_stream_object *cudalua_push_stream_object(lua_State *L, cudalua_device_object *device);

/* Takes a step of the collector, if that is likely to be quicker than the seconds that it would save. */
bool cudalua_collect_if_cheaper(lua_State *L, cudalua_state *state, double other_way);
/* Takes a step of the collector. Returns whether that found the new garbage, as it does in generational mode. */
bool cudalua_collect_young(lua_State *L);
/* Call before allocating so many bytes. This may run finalizers. */
void cudalua_anticipate(lua_State *L, cudalua_device_object *object, size_t bytes);
/* Allocates for a Lua object, with a GPU to pin host memory or else null. This may run finalizers. */
cudalua_buffer *cudalua_allocate(lua_State *L, cudalua_device_object *object, size_t bytes, cudalua_device *pinner);
/* Call before loading code. This may run finalizers. */
void cudalua_collect_code(lua_State *L, cudalua_device_object *object);

#endif
