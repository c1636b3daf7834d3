/* The embedding interface: arrays and streams that a host lends, and arrays that it is given. */
#include "bind/embed.h"

#include "bind/array.h"
#include "bind/compute.h"
#include "bind/conflict.h"
#include "core/loan.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"

#include <string.h>

_Static_assert((int)CUDALUA_COMPLEX128 == CUDALUA_ELEMENT_COMPLEX128 && CUDALUA_MAX_DIMS == CUDALUA_ABI_MAX_DIMS,
               "the public header and the core agree");

static const char embedding_key[] = "cudalua.embedding", size_key[] = "cudalua.embedding size";

static cudalua_device_object *find_device(lua_State *L, const char *caller, int ordinal) {
  cudalua_error error;
  int count = ordinal >= 0 ? cudalua_gpu_count(&error) : 0;
  if (ordinal >= 0 && count == 0) cudalua_raise(L, "%s: there is no device %d: %s", caller, ordinal, error.message);
  if (ordinal < CUDALUA_CPU || ordinal >= count)
    cudalua_raise(L, "%s: there is no device %d\n  give a GPU's CUDA ordinal, or CUDALUA_CPU", caller, ordinal);
  cudalua_device_object *object = cudalua_push_device(L, ordinal == CUDALUA_CPU ? cudalua_cpu() : cudalua_gpu(ordinal));
  lua_pop(L, 1);
  cudalua_context_of(L, object);
  return object;
}

#define REFUSE(...) cudalua_raise(L, "cudalua_push_array: " __VA_ARGS__)

static void read_strides(lua_State *L, const cudalua_array *lent, cudalua_layout *layout, size_t element_size) {
  bool has_strides = lent->flags & CUDALUA_REPEATS;
  double reach = 0;
  for (int axis = 0; axis < lent->ndim; axis++) {
    double stride = (double)lent->strides[axis];
    has_strides |= stride != 0;
    reach += (stride < 0 ? -stride : stride) * ((double)lent->shape[axis] + 1) * (double)element_size;
  }
  if (reach >= 0x1p62) REFUSE("the strides are too large: an offset in bytes would overflow");
  if (has_strides) memcpy(layout->strides, lent->strides, (size_t)lent->ndim * sizeof *lent->strides);
}

static cudalua_view read_view(lua_State *L, const cudalua_array *lent) {
  if (!lent) REFUSE("the array is NULL");
  if ((unsigned)lent->dtype >= CUDALUA_TYPE_COUNT) REFUSE("%d is not a cudalua_dtype", (int)lent->dtype);
  if (lent->ndim < 1 || lent->ndim > CUDALUA_MAX_DIMS)
    REFUSE("an array has 1 to %d axes, but ndim is %d", CUDALUA_MAX_DIMS, lent->ndim);
  if (lent->flags & ~CUDALUA_READONLY && lent->flags != (CUDALUA_READONLY | CUDALUA_REPEATS))
    REFUSE("the flags are 0 or CUDALUA_READONLY, got %#x", lent->flags);
  cudalua_view view = {.type = &cudalua_types[lent->dtype], .layout.ndim = lent->ndim};
  for (int axis = 0; axis < lent->ndim; axis++)
    if ((view.layout.shape[axis] = lent->shape[axis]) < 0) REFUSE("shape[%d] is negative", axis);
  if (!cudalua_layout_pack(&view.layout, view.type->size))
    REFUSE("the shape {%s} is too large: its size in bytes overflows", cudalua_format_shape(&view.layout, ", ").text);
  read_strides(L, lent, &view.layout, view.type->size);
  return view;
}

static void check_data(lua_State *L, const void *data, const cudalua_type *type, cudalua_device *device) {
  if (!data) REFUSE("the data is NULL, and the array is not empty");
  if ((uintptr_t)data % type->alignment != 0)
    REFUSE("%s data must start at a multiple of %zu bytes", type->name, type->alignment);
  if (!device->ops->reaches(device, data))
    REFUSE("the data is not memory that %s can reach\n  for the host's memory, set device to CUDALUA_CPU",
           device->label);
}

static bool mark_borrowed(cudalua_context *context, void *handle, cudalua_usage *usage, cudalua_error *error) {
  cudalua_stream *stream = cudalua_stream_borrow(context, handle, error);
  if (!stream) return false;
  cudalua_work work = {++stream->queued, CUDALUA_EVERYWHERE};
  *usage = (cudalua_usage){1, {{stream, .all = work, .writes = work}}};
  bool ok = cudalua_stream_mark(stream, error);
  cudalua_stream_release(stream);
  return ok;
}

/* The work so far on a host's stream, as the usage of the memory that it is filling. */
static cudalua_usage usage_after(lua_State *L, cudalua_context *context, void *handle) {
  cudalua_error error;
  if (context->device->is_host) {
    cudalua_device *gpu = find_device(L, "cudalua_push_array", 0)->device;
    bool is_done;
    cudalua_succeed(L, gpu->ops->stream_wait(gpu, handle, CUDALUA_FOREVER, &is_done, &error), &error);
    return (cudalua_usage){0};
  }
  cudalua_usage usage;
  CUDALUA_INSIST(L, mark_borrowed(context, handle, &usage, &error), &error);
  return usage;
}

static void keep(void *context) { (void)context; }

static void push_array(lua_State *L, const cudalua_array *lent, void (*release)(void *), void *lender, bool *is_taken) {
  cudalua_view view = read_view(L, lent);
  cudalua_context *context = find_device(L, "cudalua_push_array", lent->device)->context;
  if (cudalua_view_bytes(&view) > 0) check_data(L, lent->data, view.type, context->device);
  cudalua_array_object *array = cudalua_new(L, &cudalua_array_class);
  cudalua_loans_sweep(context->client);
  cudalua_usage usage = lent->stream ? usage_after(L, context, lent->stream) : (cudalua_usage){0};
  cudalua_error error;
  view.buffer = cudalua_buffer_borrow(context, lent->data, release ? release : keep, lender, &error);
  cudalua_succeed(L, view.buffer, &error);
  view.buffer->storage->own_usage = usage;
  if (lent->flags & CUDALUA_READONLY) view.protection = CUDALUA_PROTECTED_BY_HOST;
  array->view = view;
  array->owns_memory = array->is_lent = *is_taken = true;
  /* The collector is told of the bytes, or a host that lends frame after frame would get few of them back. */
  size_t kibibytes = cudalua_view_bytes(&view) >> 10;
  if (release && kibibytes > 0 && lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCSTEP, kibibytes < 1 << 20 ? (int)kibibytes : 1 << 20);
}

static void revoke_array(lua_State *L, int index) {
  cudalua_array_object *array = cudalua_test(L, index, &cudalua_array_class);
  if (!array || !array->is_lent)
    cudalua_raise(L, "cudalua_revoke_array: an array from cudalua_push_array expected, got %s",
                  array ? "another array" : cudalua_describe(L, index));
  if (array->header.state->closed || cudalua_forked) return;
  if (array->view.buffer) cudalua_buffer_revoke(array->view.buffer);
  cudalua_loans_finish(&array->header.state->client);
}

static bool wait_for(lua_State *L, int index, cudalua_error *error) {
  const cudalua_buffer *buffer = cudalua_check_view(L, index)->buffer;
  return cudalua_context_check_live(cudalua_attend(L, buffer->context), "wait for the device", error) &&
         cudalua_usage_synchronize(buffer->storage->usage, error);
}

static const cudalua_view *describe(lua_State *L, int index, cudalua_array *out) {
  if (!cudalua_test(L, index, &cudalua_array_class)) luaL_typeerror(L, index, "array");
  const cudalua_view *view = cudalua_check_layout(L, index);
  const cudalua_buffer *buffer = view->buffer;
  luaL_argcheck(L, view->type->kind != CUDALUA_KIND_STRUCT, index,
                "an array of structs has no cudalua_dtype: pass a :field");
  cudalua_error error;
  cudalua_compute_value(L, index);
  cudalua_expose(L, index);
  CUDALUA_INSIST(L, wait_for(L, index, &error), &error);
  *out = (cudalua_array){.data = cudalua_view_data(view),
                         .dtype = (cudalua_dtype)view->type->element,
                         .device = buffer->context->device->ordinal,
                         .ndim = view->layout.ndim,
                         .flags = view->protection ? CUDALUA_READONLY : 0};
  memcpy(out->shape, view->layout.shape, (size_t)out->ndim * sizeof *out->shape);
  memcpy(out->strides, view->layout.strides, (size_t)out->ndim * sizeof *out->strides);
  return view;
}

static void check_array(lua_State *L, int index, cudalua_array *out) {
  bool moves = cudalua_layout_size(&describe(L, index, out)->layout) <= 1;
  for (int axis = 0; axis < out->ndim; axis++) moves |= out->strides[axis] != 0;
  /* Strides that are all zero would be taken for row-major order. */
  luaL_argcheck(L, moves, index, "the array repeats one element, which a cudalua_array cannot say: pass its :copy()");
}

static void push_stream(lua_State *L, int ordinal, void *handle) {
  if (ordinal == CUDALUA_CPU)
    cudalua_raise(L, "cudalua_push_stream: a CUDA stream belongs to a GPU, not to CUDALUA_CPU");
  cudalua_stream_object *object = cudalua_push_stream_object(L, find_device(L, "cudalua_push_stream", ordinal));
  cudalua_error error;
  object->stream = cudalua_stream_borrow(object->device->context, handle, &error);
  cudalua_succeed(L, object->stream, &error);
}

static void *open_any_export(lua_State *L, int index, cudalua_array *out) {
  cudalua_buffer *buffer = describe(L, index, out)->buffer;
  luaL_argcheck(L, buffer->storage->usage == &buffer->storage->own_usage, index,
                "a module's global cannot outlive it: pass the array's :copy()");
  cudalua_error error;
  cudalua_export *opened = cudalua_export_open(buffer->storage, &error);
  cudalua_succeed(L, opened, &error);
  return opened;
}

static void close_export(void *opened) { cudalua_export_close(opened); }

static void *open_export(lua_State *L, int index, cudalua_array *out) {
  void *opened = open_any_export(L, index, out);
  if (!(out->flags & CUDALUA_READONLY)) return opened;
  close_export(opened);
  luaL_argerror(L, index, "a tensor cannot be read-only: pass the array's :copy(), or use cudalua_to_dlpack_versioned");
  return NULL;
}

void cudalua_open_embedding(lua_State *L) {
  static const cudalua_embedding own = {push_array,  revoke_array, check_array,    push_stream,
                                        open_export, close_export, open_any_export};
  lua_pushinteger(L, sizeof own);
  lua_setfield(L, LUA_REGISTRYINDEX, size_key);
  lua_pushlightuserdata(L, (void *)&own);
  lua_setfield(L, LUA_REGISTRYINDEX, embedding_key);
}

const cudalua_embedding *cudalua_embedding_of(lua_State *L) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (lua_getfield(L, LUA_REGISTRYINDEX, embedding_key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_pushcfunction(L, luaopen_cudalua);
    lua_call(L, 0, 0);
    lua_getfield(L, LUA_REGISTRYINDEX, embedding_key);
  }
  const cudalua_embedding *embedding = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return embedding;
}

bool cudalua_embedding_has(lua_State *L, size_t offset) {
  lua_getfield(L, LUA_REGISTRYINDEX, size_key);
  size_t size = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return offset < size;
}

typedef struct loan {
  const cudalua_array *array;
  void (*release)(void *);
  void *context;
  bool is_taken;
} loan;

static int lend(lua_State *L) {
  loan *self = lua_touserdata(L, 1);
  cudalua_embedding_of(L)->push_array(L, self->array, self->release, self->context, &self->is_taken);
  return 1;
}

void cudalua_push_array(lua_State *L, const cudalua_array *array, void (*release)(void *), void *context) {
  loan self = {array, release, context, false};
  bool has_room = lua_checkstack(L, 2);
  if (has_room) {
    lua_pushcfunction(L, lend);
    lua_pushlightuserdata(L, &self);
    if (lua_pcall(L, 1, 1, 0) == LUA_OK) return;
  }
  if (release && !self.is_taken) release(context);
  if (!has_room) luaL_error(L, "stack overflow");
  lua_error(L);
}

void cudalua_revoke_array(lua_State *L, int index) { cudalua_embedding_of(L)->revoke_array(L, index); }

void cudalua_check_array(lua_State *L, int index, cudalua_array *out) {
  cudalua_embedding_of(L)->check_array(L, index, out);
}

void cudalua_push_stream(lua_State *L, int device, void *stream) {
  cudalua_embedding_of(L)->push_stream(L, device, stream);
}
