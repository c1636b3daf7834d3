/* The copies and fills that need no kernel, and the layout work for those that do. */
#include "bind/array.h"
#include "bind/value.h"
#include "core/strided.h"

static void succeed(lua_State *L, bool ok, const cudalua_error *error) {
  if (!ok) cudalua_raise_error(L, error);
}

static int core_copy(lua_State *L) {
  const cudalua_view *to = cudalua_check_view(L, 1), *from = cudalua_check_view(L, 2);
  luaL_argcheck(L, cudalua_layout_same_shape(&to->layout, &from->layout), 2, "the shapes differ");
  cudalua_error error;
  bool direct = cudalua_view_copies_directly(to, from);
  succeed(L, !direct || cudalua_view_copy(to, from, &error), &error);
  lua_pushboolean(L, direct);
  return 1;
}

static int core_fill(lua_State *L) {
  const cudalua_view *view = cudalua_check_view(L, 1);
  char element[CUDALUA_LARGEST_SCALAR];
  if (!cudalua_store_value(L, 2, view->type, element)) cudalua_raise_misfit(L, 2, view->type, "");
  cudalua_error error;
  bool direct = cudalua_view_fills_directly(view, element);
  succeed(L, !direct || cudalua_view_fill(view, element, &error), &error);
  lua_pushboolean(L, direct);
  return 1;
}

static int core_multiply(lua_State *L) {
  const cudalua_view *c = cudalua_check_view(L, 1), *a = cudalua_check_view(L, 2), *b = cudalua_check_view(L, 3);
  cudalua_error error;
  bool has_library = c->buffer->context->device->ops->multiply != NULL;
  succeed(L, !has_library || cudalua_view_multiply(c, a, b, &error), &error);
  lua_pushboolean(L, has_library);
  return 1;
}

static int core_overlaps(lua_State *L) {
  lua_pushboolean(L, cudalua_view_overlaps(cudalua_check_view(L, 1), cudalua_check_view(L, 2)));
  return 1;
}

static int core_broadcast(lua_State *L) {
  cudalua_layout layout = cudalua_check_view(L, 1)->layout, target;
  cudalua_check_shape(L, 2, false, &target);
  if (cudalua_layout_same_shape(&layout, &target)) lua_pushvalue(L, 1);
  else if (cudalua_layout_broadcast(&layout, &target)) cudalua_push_view(L, 1, &layout);
  else lua_pushnil(L);
  return 1;
}

static int core_merge(lua_State *L) {
  int count = lua_gettop(L);
  luaL_checkstack(L, count + LUA_MINSTACK, NULL);
  cudalua_layout *layouts = lua_newuserdatauv(L, (size_t)count * (sizeof(cudalua_layout) + sizeof(void *)), 0);
  cudalua_layout **each = (cudalua_layout **)(layouts + count);
  for (int i = 0; i < count; i++) {
    layouts[i] = cudalua_check_view(L, i + 1)->layout;
    each[i] = &layouts[i];
  }
  cudalua_layout_merge(each, count);
  for (int i = 0; i < count; i++) cudalua_push_view(L, i + 1, each[i]);
  return count;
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
  succeed(L, cudalua_view_read(check_contiguous(L), bytes, &error), &error);
  luaL_pushresultsize(&buffer, size);
  return 1;
}

static int core_write(lua_State *L) {
  size_t size;
  const char *bytes = luaL_checklstring(L, 2, &size);
  const cudalua_view *view = check_contiguous(L);
  luaL_argcheck(L, size == cudalua_view_bytes(view), 2, "the sizes differ");
  cudalua_error error;
  succeed(L, cudalua_view_write(view, bytes, &error), &error);
  return 0;
}

/* Makes bytes from outside into valid elements: of the host's byte order, and 0 or 1 for a bool. */
static int core_normalize(lua_State *L) {
  char *data = cudalua_check_host_data(L, 1);
  const cudalua_view *view = cudalua_check_view(L, 1);
  size_t bytes = cudalua_view_bytes(view), word = view->type->size >> (view->type->kind == CUDALUA_KIND_COMPLEX);
  if (lua_toboolean(L, 2)) cudalua_swap_bytes(data, word, bytes / word);
  if (view->type->kind == CUDALUA_KIND_BOOL)
    for (size_t i = 0; i < bytes; i++) data[i] = (char)(data[i] != 0);
  return 0;
}

/* A read for tostring, which must leave a fault pending. */
static int core_peek(lua_State *L) {
  const cudalua_view *view = cudalua_check_view(L, 1);
  cudalua_view element = *view;
  for (int i = 2; element.layout.ndim > 0; i++) {
    lua_Integer index = luaL_checkinteger(L, i);
    luaL_argcheck(L, index >= 1 && index <= element.layout.shape[0], i, "out of range");
    cudalua_layout_drop(&element.layout, 0, index - 1);
  }
  char bytes[CUDALUA_LARGEST_SCALAR];
  cudalua_error error;
  succeed(L, cudalua_view_peek(&element, bytes, &error), &error);
  cudalua_scalar value = cudalua_scalar_load(view->type, bytes);
  cudalua_push_scalar(L, &value);
  return 1;
}

void cudalua_open_transfers(lua_State *L) {
  static const luaL_Reg functions[] = {{"copy", core_copy},
                                       {"fill", core_fill},
                                       {"multiply", core_multiply},
                                       {"overlaps", core_overlaps},
                                       {"broadcast", core_broadcast},
                                       {"merge", core_merge},
                                       {"read", core_read},
                                       {"write", core_write},
                                       {"peek", core_peek},
                                       {"normalize", core_normalize},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
}
