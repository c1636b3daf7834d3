/* The array methods and properties that take views. */
#include "bind/array.h"
#include "bind/value.h"

/* Slices by the first, the last and the step, which stand on the stack from `index`. */
static void slice(lua_State *L, int index, const char *method, cudalua_layout *layout, int axis) {
  static const char *const roles[] = {"first index", "last index", "step"};
  lua_Integer values[3] = {0, 0, 1};
  for (int i = 0; i < 3; i++)
    if (!lua_isnil(L, index + i) && !cudalua_to_integer(L, index + i, &values[i]))
      cudalua_raise(L, "the %s in '%s' must be an integer, got %s", roles[i], method, cudalua_describe(L, index + i));
  lua_Integer step = values[2];
  if (step == 0) cudalua_raise(L, "the step in '%s' is zero", method);
  if (lua_isnil(L, index)) values[0] = step > 0 ? 1 : -1;
  if (lua_isnil(L, index + 1)) values[1] = step > 0 ? -1 : 1;
  cudalua_layout_slice(layout, axis, values[0], values[1], step);
}

int cudalua_array_slice(lua_State *L) {
  cudalua_layout layout = cudalua_check_layout(L, 1)->layout;
  cudalua_limit_arguments(L, "slice", 3);
  if (lua_isnone(L, 2)) cudalua_raise_argument(L, 1, "slice", "integer", 2);
  lua_settop(L, 4);
  slice(L, 2, "slice", &layout, 0);
  cudalua_push_view(L, 1, &layout);
  return 1;
}

static void slice_by_table(lua_State *L, int index, cudalua_layout *layout, int axis) {
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    if (!lua_isinteger(L, -2) || lua_tointeger(L, -2) < 1 || lua_tointeger(L, -2) > 3)
      cudalua_raise(L, "bad argument #%d to 'view' (a range is {first, last, step}, but this has the key %s)", axis + 1,
                    cudalua_describe(L, -2));
  for (int i = 1; i <= 3; i++) lua_rawgeti(L, index, i);
  slice(L, lua_gettop(L) - 2, "view", layout, axis);
  lua_pop(L, 3);
}

int cudalua_array_view(lua_State *L) {
  const cudalua_view *view = cudalua_check_layout(L, 1);
  cudalua_layout layout = view->layout;
  cudalua_limit_arguments(L, "view", layout.ndim);
  for (int axis = lua_gettop(L) - 2; axis >= 0; axis--) {
    lua_Integer index;
    if (lua_istable(L, axis + 2)) slice_by_table(L, axis + 2, &layout, axis);
    else if (!cudalua_to_integer(L, axis + 2, &index))
      cudalua_raise(L, "bad argument #%d to 'view' (integer or {first, last, step} expected, got %s)\n  %s", axis + 1,
                    cudalua_describe(L, axis + 2), "{} takes all of an axis");
    else if (index < 1 || index > layout.shape[axis])
      cudalua_raise(L, "index %lld is out of range for axis %d of %s[%s]", index, axis + 1, view->type->name,
                    cudalua_format_shape(&view->layout, ",").text);
    else cudalua_layout_drop(&layout, axis, index - 1);
  }
  if (layout.ndim == 0)
    cudalua_raise(L, "a view needs at least one axis\n  write a[i][j] for an element, or {i, i} to keep an axis");
  cudalua_push_view(L, 1, &layout);
  return 1;
}

/* Replaces a -1. False if the shape cannot have `size` elements. */
static bool complete_shape(cudalua_layout *layout, int64_t size) {
  int64_t known = 1, *unknown = NULL;
  for (int axis = 0; axis < layout->ndim; axis++) {
    if (layout->shape[axis] == -1 && !unknown) unknown = &layout->shape[axis];
    else if (layout->shape[axis] == -1 || __builtin_mul_overflow(known, layout->shape[axis], &known)) return false;
  }
  if (!unknown) return known == size;
  if (known > 0) *unknown = size / known;
  return known > 0 && size % known == 0;
}

int cudalua_array_reshape(lua_State *L) {
  const cudalua_view *view = cudalua_check_layout(L, 1);
  if (lua_gettop(L) > 2) cudalua_raise(L, "'reshape' takes one shape\n  put its extents in a list: a:reshape {2, 3}");
  cudalua_layout asked;
  cudalua_check_shape(L, 2, true, &asked);
  cudalua_layout layout = asked;
  int64_t size = cudalua_layout_size(&view->layout);
  if (!complete_shape(&layout, size) || !cudalua_layout_pack(&layout, view->type->size))
    cudalua_raise(L, "cannot reshape {%s}, which has %lld elements, to {%s}",
                  cudalua_format_shape(&view->layout, ", ").text, (long long)size,
                  cudalua_format_shape(&asked, ", ").text);
  if (!cudalua_layout_reshape(&view->layout, &layout))
    cudalua_raise(L, "no strides give this view of shape {%s} the shape {%s}\n  reshape a contiguous :copy() of it",
                  cudalua_format_shape(&view->layout, ", ").text, cudalua_format_shape(&layout, ", ").text);
  cudalua_push_view(L, 1, &layout);
  return 1;
}

/* As `reshape`, for a shape of the right size. Gives nothing if no strides can express it. */
int cudalua_array_try_reshape(lua_State *L) {
  const cudalua_view *view = cudalua_check_layout(L, 1);
  cudalua_layout layout;
  cudalua_check_shape(L, 2, true, &layout);
  if (!complete_shape(&layout, cudalua_layout_size(&view->layout)) || !cudalua_layout_pack(&layout, view->type->size) ||
      !cudalua_layout_reshape(&view->layout, &layout))
    return 0;
  cudalua_push_view(L, 1, &layout);
  return 1;
}

int cudalua_array_transpose(lua_State *L) {
  const cudalua_layout *from = &cudalua_check_layout(L, 1)->layout;
  cudalua_layout layout = *from;
  bool listed = lua_gettop(L) == 2 && lua_istable(L, 2);
  lua_Unsigned given = listed ? lua_rawlen(L, 2) : (lua_Unsigned)lua_gettop(L) - 1;
  unsigned seen = 0;
  for (int axis = 0; axis < layout.ndim; axis++) {
    lua_Integer source = layout.ndim - axis;
    if (listed) lua_rawgeti(L, 2, axis + 1);
    bool is_read = (given == 0 && !listed) ||
                   (given == (lua_Unsigned)layout.ndim && cudalua_to_integer(L, listed ? -1 : axis + 2, &source));
    if (source < 0) source += layout.ndim + 1;
    if (!is_read || source < 1 || source > layout.ndim || seen >> source & 1)
      cudalua_raise(L, "'transpose' takes each axis from 1 to %d once, or no argument", layout.ndim);
    seen |= 1U << source;
    layout.shape[axis] = from->shape[source - 1];
    layout.strides[axis] = from->strides[source - 1];
  }
  cudalua_push_view(L, 1, &layout);
  return 1;
}

/* The dtype is the second argument. */
static int push_retyped(lua_State *L, const cudalua_layout *layout, const cudalua_type *type) {
  cudalua_push_view(L, 1, layout)->type = type;
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, CUDALUA_DTYPE_VALUE);
  return 1;
}

/* Takes the array, a dtype, an offset in bytes, and then the extent and the stride in bytes of each axis to add.
   Gives nothing if strides that count elements cannot express that. The view is within the array's elements. */
int cudalua_array_recast(lua_State *L) {
  const cudalua_view *view = cudalua_check_layout(L, 1);
  const cudalua_type *type = cudalua_check_type(L, 2);
  cudalua_layout layout = view->layout;
  int64_t old_size = (int64_t)view->type->size, size = (int64_t)type->size;
  for (int axis = 0; axis < layout.ndim; axis++) layout.strides[axis] *= old_size;
  for (int at = 4; at < lua_gettop(L); at += 2, layout.ndim++) {
    if (layout.ndim == CUDALUA_ABI_MAX_DIMS)
      cudalua_raise(L, "the view would have more than %d axes", CUDALUA_ABI_MAX_DIMS);
    layout.shape[layout.ndim] = luaL_checkinteger(L, at);
    layout.strides[layout.ndim] = luaL_checkinteger(L, at + 1);
  }
  layout.offset = layout.offset * old_size + luaL_checkinteger(L, 3);
  if (layout.offset % size != 0) return 0;
  layout.offset /= size;
  for (int axis = 0; axis < layout.ndim; axis++) {
    if (layout.shape[axis] > 1 && layout.strides[axis] % size != 0) return 0;
    layout.strides[axis] /= size;
  }
  return push_retyped(L, &layout, type);
}

/* Takes the array and a dtype. Gives nothing if no view has the array's bytes as aligned elements of that dtype. */
int cudalua_array_reinterpret(lua_State *L) {
  const cudalua_view *view = cudalua_check_layout(L, 1);
  const cudalua_type *type = cudalua_check_type(L, 2);
  const cudalua_storage *storage = view->buffer->storage;
  cudalua_layout layout = view->layout;
  if (storage && (uintptr_t)storage->data % type->alignment != 0) return 0;
  if (!cudalua_layout_rescale(&layout, (int64_t)view->type->size, (int64_t)type->size)) return 0;
  return push_retyped(L, &layout, type);
}

/* Takes an array of at least two axes, and an offset. */
int cudalua_array_diagonal(lua_State *L) {
  cudalua_layout layout = cudalua_check_layout(L, 1)->layout;
  luaL_argcheck(L, layout.ndim >= 2, 1, "too few axes");
  cudalua_layout_diagonal(&layout, luaL_checkinteger(L, 2));
  cudalua_push_view(L, 1, &layout);
  return 1;
}

/* Takes the array and a shape. Gives a read-only view, or nothing if it does not broadcast. */
int cudalua_array_spread(lua_State *L) {
  const cudalua_view *view = cudalua_check_layout(L, 1);
  cudalua_layout layout = view->layout, target;
  cudalua_check_shape(L, 2, false, &target);
  if (!cudalua_layout_pack(&target, view->type->size))
    cudalua_raise(L, "an array of shape {%s} is too large: its size in bytes overflows",
                  cudalua_format_shape(&target, ", ").text);
  if (!cudalua_layout_broadcast(&layout, &target)) return 0;
  cudalua_push_view(L, 1, &layout)->protection = CUDALUA_PROTECTED_BROADCAST;
  return 1;
}

int cudalua_array_reversed(lua_State *L) {
  lua_settop(L, 1);
  return cudalua_array_transpose(L);
}

int cudalua_array_swapped(lua_State *L) {
  const cudalua_layout *from = &cudalua_check_layout(L, 1)->layout;
  cudalua_layout layout = *from;
  int last = layout.ndim - 1;
  if (last == 0)
    cudalua_raise(L, "'mT' swaps the last two axes, but the array has one\n  add one with :unsqueeze(axis)");
  for (int i = 0; i < 2; i++) {
    layout.shape[last - i] = from->shape[last - 1 + i];
    layout.strides[last - i] = from->strides[last - 1 + i];
  }
  cudalua_push_view(L, 1, &layout);
  return 1;
}

static bool is_complex(lua_State *L, const char *property) {
  const cudalua_type *type = cudalua_check_layout(L, 1)->type;
  if (type->kind == CUDALUA_KIND_STRUCT)
    cudalua_raise(L, "'%s' is not defined on %s, which is a struct\n  use one :field(name) of its array", property,
                  type->name);
  return type->kind == CUDALUA_KIND_COMPLEX;
}

static int push_part(lua_State *L, int part) {
  const cudalua_view *view = cudalua_check_layout(L, 1);
  bool is_single = view->type->element == CUDALUA_ELEMENT_COMPLEX64;
  const cudalua_type *type = &cudalua_types[is_single ? CUDALUA_ELEMENT_FLOAT32 : CUDALUA_ELEMENT_FLOAT64];
  cudalua_layout layout = view->layout;
  for (int axis = 0; axis < layout.ndim; axis++) layout.strides[axis] *= 2;
  layout.offset = 2 * layout.offset + part;
  cudalua_push_view(L, 1, &layout)->type = type;
  return 1;
}

int cudalua_array_real(lua_State *L) {
  lua_settop(L, 1);
  return is_complex(L, "real") ? push_part(L, 0) : 1;
}

/* A real array's is one zero, repeated. */
int cudalua_array_imag(lua_State *L) {
  if (is_complex(L, "imag")) return push_part(L, 1);
  const cudalua_view array = *cudalua_check_layout(L, 1);
  cudalua_layout layout = {.ndim = 1, .shape = {1}};
  const cudalua_view *zero =
      cudalua_push_new_array(L, cudalua_push_device(L, array.buffer->context->device), array.type, &layout);
  static const char bytes[CUDALUA_LARGEST_SCALAR];
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_view_fill(zero, bytes, cudalua_stream_near(L, zero), &error), &error);
  cudalua_layout_broadcast(&layout, &array.layout);
  cudalua_push_view(L, lua_gettop(L), &layout)->protection = CUDALUA_PROTECTED_ZEROS;
  return 1;
}
