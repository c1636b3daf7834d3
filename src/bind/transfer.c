/* Copies between devices, fills, and the passage of bytes to and from Lua. */
#include "bind/engine.h"
#include "bind/struct.h"
#include "core/strided.h"

#include <signal.h>
#include <string.h>

static bool copy(lua_State *L, cudalua_error *error) {
  const cudalua_view *to = cudalua_check_writable(L, 1), *from = cudalua_check_view(L, 2);
  return cudalua_view_copy(to, from, cudalua_stream_for(L, cudalua_view_copier(to, from)), error);
}

static int core_copy(lua_State *L) {
  const cudalua_view *to = cudalua_check_writable(L, 1), *from = cudalua_check_view(L, 2);
  luaL_argcheck(L, cudalua_layout_same_shape(&to->layout, &from->layout), 2, "the shapes differ");
  cudalua_error error;
  bool direct = cudalua_view_copies_directly(to, from);
  if (direct) CUDALUA_INSIST(L, copy(L, &error), &error);
  lua_pushboolean(L, direct);
  return 1;
}

/* Room for one element: `small`, or else a userdata, which is pushed. */
static char *room_for(lua_State *L, const cudalua_type *type, char small[CUDALUA_LARGEST_SCALAR]) {
  return type->size <= CUDALUA_LARGEST_SCALAR ? small : lua_newuserdatauv(L, type->size, 0);
}

static bool fill(lua_State *L, const char *element, cudalua_error *error) {
  const cudalua_view *view = cudalua_check_view(L, 1);
  cudalua_job job = {.stream = cudalua_stream_near(L, view)};
  if (cudalua_view_fills_directly(view, element)) return cudalua_view_fill(view, element, job.stream, error);
  cudalua_literal literal = {.type = view->type};
  memcpy(literal.bytes, element, view->type->size);
  cudalua_draft draft;
  cudalua_formula_add_literal(cudalua_draft_begin(&draft, &view->layout), &literal);
  job.formula = &draft.formula;
  return cudalua_engine_store(L, &job, view, error);
}

/* With no value, it fills with zero bytes. Gives false for a struct that needs a kernel. */
static int core_fill(lua_State *L) {
  bool has_value = lua_gettop(L) > 1;
  char small[CUDALUA_LARGEST_SCALAR], *element = room_for(L, cudalua_check_layout(L, 1)->type, small);
  const cudalua_view *view = cudalua_check_writable(L, 1);
  memset(element, 0, view->type->size);
  if (has_value && !cudalua_store_value(L, 2, view->type, element)) cudalua_raise_misfit(L, 2, view->type, "");
  cudalua_error error;
  bool is_done = view->type->kind != CUDALUA_KIND_STRUCT || cudalua_view_fills_directly(view, element);
  if (is_done) CUDALUA_INSIST(L, fill(L, element, &error), &error);
  lua_pushboolean(L, is_done);
  return 1;
}

static int core_overlaps(lua_State *L) {
  lua_pushboolean(L, cudalua_view_overlaps(cudalua_check_layout(L, 1), cudalua_check_layout(L, 2)));
  return 1;
}

static int core_clashes(lua_State *L) {
  lua_pushboolean(L, cudalua_view_clashes(cudalua_check_layout(L, 1), cudalua_check_layout(L, 2)));
  return 1;
}

static int core_broadcast(lua_State *L) {
  cudalua_layout layout = cudalua_check_layout(L, 1)->layout, target;
  cudalua_check_shape(L, 2, false, &target);
  if (cudalua_layout_same_shape(&layout, &target)) lua_pushvalue(L, 1);
  else if (cudalua_layout_broadcast(&layout, &target)) cudalua_push_view(L, 1, &layout);
  else lua_pushnil(L);
  return 1;
}

static const cudalua_view *check_contiguous(lua_State *L) {
  const cudalua_view *view = cudalua_check_view(L, 1);
  luaL_argcheck(L, cudalua_layout_is_contiguous(&view->layout), 1, "contiguous array expected");
  return view;
}

static int core_read(lua_State *L) {
  luaL_Buffer buffer;
  size_t size = cudalua_view_bytes(check_contiguous(L));
  char *bytes = luaL_buffinitsize(L, &buffer, size);
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_view_read(check_contiguous(L), bytes, cudalua_stream_near(L, check_contiguous(L)), &error),
                 &error);
  luaL_pushresultsize(&buffer, size);
  return 1;
}

static int core_write(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 2, &size);
  const cudalua_view *view = check_contiguous(L);
  luaL_argcheck(L, size == cudalua_view_bytes(view), 2, "the sizes differ");
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_view_write(check_contiguous(L), bytes, cudalua_stream_near(L, check_contiguous(L)), &error),
                 &error);
  return 0;
}

/* Makes bytes from outside into valid elements: 0 or 1 for a bool, and of the host's byte order. Only an array of
   booleans may have strides. */
static int core_normalize(lua_State *L) {
  const cudalua_view *view = cudalua_check_view(L, 1);
  size_t word = view->type->size >> (view->type->kind == CUDALUA_KIND_COMPLEX);
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_usage_drain(cudalua_check_view(L, 1)->buffer->storage->usage, &error), &error);
  if (view->type->kind == CUDALUA_KIND_BOOL) {
    cudalua_strided booleans = {view->buffer->storage->data, view->type, view->layout}, bytes = booleans;
    bytes.type = &cudalua_types[CUDALUA_ELEMENT_UINT8];
    cudalua_strided_copy(&booleans, &bytes);
  } else if (lua_toboolean(L, 2))
    cudalua_swap_bytes(cudalua_check_host_data(L, 1), word, cudalua_view_bytes(view) / word);
  return 0;
}

/* Waits as tostring does, which must leave a fault pending. Then reads an element, if there is one. */
static bool peek(lua_State *L, const cudalua_view *element, char *bytes, cudalua_error *error) {
  const cudalua_view *view = cudalua_check_view(L, 1);
  cudalua_attend(L, view->buffer->context);
  bool catches = cudalua_catch_interrupts(cudalua_state_of(L));
  bool ok = element ? cudalua_view_peek(element, bytes, error) : cudalua_view_check_faults(view, error);
  if (catches) signal(SIGINT, SIG_DFL);
  return ok;
}

static int core_peek(lua_State *L) {
  char small[CUDALUA_LARGEST_SCALAR], *bytes = room_for(L, cudalua_check_view(L, 1)->type, small);
  cudalua_view element = *cudalua_check_view(L, 1);
  for (int i = 2; element.layout.ndim > 0; i++) {
    lua_Integer index = luaL_checkinteger(L, i);
    luaL_argcheck(L, index >= 1 && index <= element.layout.shape[0], i, "out of range");
    cudalua_layout_drop(&element.layout, 0, index - 1);
  }
  cudalua_error error;
  CUDALUA_INSIST(L, peek(L, &element, bytes, &error), &error);
  cudalua_push_element(L, element.type, bytes);
  return 1;
}

/* The message of the fault that reading the array would raise, or nothing. The fault stays pending. */
static int core_pending_fault(lua_State *L) {
  cudalua_error error;
  bool is_clean;
  CUDALUA_INSIST(L, (is_clean = peek(L, NULL, NULL, &error)) || cudalua_is_fault(&error), &error);
  lua_pushstring(L, is_clean ? NULL : error.message);
  return 1;
}

static bool wait_for(lua_State *L, cudalua_error *error) {
  const cudalua_view *view = cudalua_check_view(L, 1);
  return cudalua_stream_synchronize(cudalua_stream_near(L, view), error) &&
         cudalua_usage_synchronize(view->buffer->storage->usage, error);
}

/* Waits as a read of the array would. */
static int core_wait_for(lua_State *L) {
  cudalua_error error;
  CUDALUA_INSIST(L, wait_for(L, &error), &error);
  return 0;
}

void cudalua_open_transfers(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"copy", core_copy},           {"fill", core_fill},           {"overlaps", core_overlaps},
      {"broadcast", core_broadcast}, {"clashes", core_clashes},     {"read", core_read},
      {"write", core_write},         {"peek", core_peek},           {"pending_fault", core_pending_fault},
      {"wait_for", core_wait_for},   {"normalize", core_normalize}, {0}};
  luaL_setfuncs(L, functions, 0);
}
