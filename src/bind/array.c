/* An array's life, its properties and its indexing. */
#include "bind/array.h"

#include "bind/compute.h"
#include "bind/conflict.h"
#include "bind/value.h"

cudalua_view *cudalua_check_layout(lua_State *L, int index) {
  cudalua_array_object *array = cudalua_check(L, index, &cudalua_array_class);
  if (cudalua_array_is_usable(array)) return &array->view;
  cudalua_error error;
  if (!cudalua_check_not_forked(&error)) cudalua_raise_error(L, &error);
  cudalua_raise(L, "%s",
                array->is_lent       ? "attempt to use an array that was freed, or that the host has taken back"
                : array->view.buffer ? "attempt to use a view of an array that was freed"
                                     : "attempt to use an array that was freed");
}

cudalua_view *cudalua_check_view(lua_State *L, int index) {
  const cudalua_header *header = cudalua_check(L, index, &cudalua_array_class);
  cudalua_compute_arguments(L, header->state);
  return cudalua_check_layout(L, index);
}

static cudalua_view *refuse_if_read_only(lua_State *L, cudalua_view *view) {
  if (view->protection)
    cudalua_raise(L, "cannot write to the array: %s\n  write to its :copy()",
                  cudalua_protection_reasons[view->protection]);
  return view;
}

cudalua_view *cudalua_check_writable(lua_State *L, int index) {
  return refuse_if_read_only(L, cudalua_check_view(L, index));
}

static cudalua_view *push_owner(lua_State *L, cudalua_device_object *device, const cudalua_type *type,
                                const cudalua_layout *shape, cudalua_device *pinner) {
  cudalua_array_object *array = cudalua_new(L, &cudalua_array_class);
  array->view.type = type;
  if (type->kind == CUDALUA_KIND_STRUCT) {
    cudalua_push_type(L, type);
    lua_setiuservalue(L, -2, CUDALUA_DTYPE_VALUE);
  }
  array->view.layout = *shape;
  array->owns_memory = true;
  if (!cudalua_layout_pack(&array->view.layout, type->size))
    cudalua_raise(L, "an array of shape {%s} is too large: its size in bytes overflows",
                  cudalua_format_shape(shape, ", ").text);
  array->view.buffer = cudalua_allocate(L, device, cudalua_view_bytes(&array->view), pinner);
  return &array->view;
}

cudalua_view *cudalua_push_new_array(lua_State *L, cudalua_device_object *device, const cudalua_type *type,
                                     const cudalua_layout *shape) {
  return push_owner(L, device, type, shape, NULL);
}

cudalua_view *cudalua_push_view(lua_State *L, int index, const cudalua_layout *layout) {
  cudalua_array_object *array = cudalua_new(L, &cudalua_array_class);
  const cudalua_view *parent = cudalua_check_layout(L, index);
  array->view = (cudalua_view){parent->buffer, parent->type, *layout, parent->protection};
  if (cudalua_layout_size(layout) == 0) array->view.layout.offset = 0;
  parent->buffer->references++;
  if (parent->type->kind == CUDALUA_KIND_STRUCT) {
    lua_getiuservalue(L, index, CUDALUA_DTYPE_VALUE);
    lua_setiuservalue(L, -2, CUDALUA_DTYPE_VALUE);
  }
  return &array->view;
}

static int64_t check_extent(lua_State *L, int index, bool may_infer) {
  lua_Integer extent;
  if (!cudalua_to_integer(L, index, &extent) || extent < (may_infer ? -1 : 0))
    cudalua_raise(L, "a shape is an integer or a list of integers, none negative; got %s", cudalua_describe(L, index));
  return extent;
}

void cudalua_check_shape(lua_State *L, int index, bool may_infer, cudalua_layout *layout) {
  *layout = (cudalua_layout){.ndim = 1};
  if (!lua_istable(L, index)) {
    layout->shape[0] = check_extent(L, index, may_infer);
    return;
  }
  lua_Unsigned count = lua_rawlen(L, index);
  if (count < 1 || count > CUDALUA_ABI_MAX_DIMS)
    cudalua_raise(L, "an array has 1 to %d axes, but the shape has %llu", CUDALUA_ABI_MAX_DIMS, count);
  layout->ndim = (int)count;
  for (int axis = 0; axis < layout->ndim; axis++) {
    lua_rawgeti(L, index, axis + 1);
    layout->shape[axis] = check_extent(L, -1, may_infer);
    lua_pop(L, 1);
  }
}

char *cudalua_check_host_data(lua_State *L, int index) {
  const cudalua_view *view = cudalua_check_view(L, index);
  cudalua_context *context = view->buffer->context;
  luaL_argcheck(L, context->device->is_host && cudalua_layout_is_contiguous(&view->layout), index,
                "contiguous host array expected");
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_usage_drain(cudalua_check_view(L, index)->buffer->storage->usage, &error), &error);
  return cudalua_view_data(view);
}

static int release(lua_State *L, bool is_explicit) {
  cudalua_array_object *array = cudalua_check_owner(L, &cudalua_array_class);
  cudalua_buffer *buffer = array->view.buffer;
  if (buffer && is_explicit && !array->header.state->closed) cudalua_attend(L, buffer->context);
  if (buffer && array->is_lent && is_explicit && !array->header.state->closed) buffer->references++;
  else array->view.buffer = NULL;
  if (buffer && !array->header.state->closed) cudalua_buffer_release(buffer, is_explicit && array->owns_memory);
  return 0;
}

static int array_free(lua_State *L) { return release(L, true); }
static int array_collect(lua_State *L) { return release(L, false); }

static lua_Integer check_index(lua_State *L) {
  lua_Integer index;
  if (!cudalua_to_integer(L, 2, &index))
    cudalua_raise(
        L, "an array's index is an integer, got %s\n  %s", cudalua_describe(L, 2),
        lua_type(L, 2) == LUA_TNUMBER
            ? "use // or math.floor"
            : "write a[i][j] for an element, and a:view(...) for a part; a mask or a list of indices must be an array");
  return index;
}

static cudalua_view element_of(const cudalua_view *view, lua_Integer index) {
  cudalua_view element = *view;
  cudalua_layout_drop(&element.layout, 0, index - 1);
  return element;
}

/* Passes the array, the key and any value on. */
static int index_in_lua(lua_State *L, const char *callback) {
  cudalua_push_callback(L, callback);
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return 1;
}

static int index_struct(lua_State *L, const char *callback, lua_Integer index) {
  lua_pushinteger(L, index);
  lua_replace(L, 2);
  return index_in_lua(L, callback);
}

static int array_index(lua_State *L) {
  if (lua_type(L, 2) == LUA_TSTRING) return cudalua_index_member(L);
  if (cudalua_test(L, 2, &cudalua_array_class)) return index_in_lua(L, "get_selection");
  const cudalua_view *view = cudalua_check_layout(L, 1);
  lua_Integer index = check_index(L);
  if (index < 1 || index > view->layout.shape[0]) return 0;
  cudalua_view element = element_of(view, index);
  if (element.layout.ndim > 0) {
    cudalua_push_view(L, 1, &element.layout);
    return 1;
  }
  if (view->type->kind == CUDALUA_KIND_STRUCT) return index_struct(L, "get_element", index);
  char bytes[CUDALUA_LARGEST_SCALAR];
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_view_read(&element, bytes, cudalua_stream_near(L, cudalua_check_view(L, 1)), &error),
                 &error);
  cudalua_scalar value = cudalua_scalar_load(view->type, bytes);
  cudalua_push_scalar(L, &value);
  return 1;
}

static int array_newindex(lua_State *L) {
  if (cudalua_test(L, 2, &cudalua_array_class)) return index_in_lua(L, "set_selection");
  const cudalua_view *view = cudalua_check_writable(L, 1);
  if (lua_type(L, 2) == LUA_TSTRING) cudalua_raise(L, "cannot assign to field %s of an array", cudalua_describe(L, 2));
  lua_Integer index = check_index(L);
  if (index < 1 || index > view->layout.shape[0])
    cudalua_raise(L, "index %lld is out of range for axis 1 of %s[%s]", index, view->type->name,
                  cudalua_format_shape(&view->layout, ",").text);
  if (view->layout.ndim > 1)
    cudalua_raise(L, "cannot assign to a row of %s[%s]\n  use a[%lld]:assign(x) or a[%lld]:fill(value)",
                  view->type->name, cudalua_format_shape(&view->layout, ",").text, index, index);
  if (view->type->kind == CUDALUA_KIND_STRUCT) return index_struct(L, "set_element", index);
  char bytes[CUDALUA_LARGEST_SCALAR];
  if (!cudalua_store_value(L, 3, view->type, bytes)) cudalua_raise_misfit(L, 3, view->type, "");
  cudalua_view element = element_of(view, index);
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_view_fill(&element, bytes, cudalua_stream_near(L, cudalua_check_view(L, 1)), &error),
                 &error);
  return 0;
}

static int push_integer(lua_State *L, int64_t value) {
  lua_pushinteger(L, value);
  return 1;
}

static int push_axes(lua_State *L, const int64_t *values, int count) {
  cudalua_push_report(L, count, 0);
  for (int axis = 0; axis < count; axis++) {
    lua_pushinteger(L, values[axis]);
    lua_rawseti(L, -2, axis + 1);
  }
  return 1;
}

static const cudalua_layout *layout_of(lua_State *L) { return &cudalua_check_layout(L, 1)->layout; }

static int array_length(lua_State *L) { return push_integer(L, layout_of(L)->shape[0]); }
static int array_shape(lua_State *L) { return push_axes(L, layout_of(L)->shape, layout_of(L)->ndim); }
static int array_strides(lua_State *L) { return push_axes(L, layout_of(L)->strides, layout_of(L)->ndim); }
static int array_ndim(lua_State *L) { return push_integer(L, layout_of(L)->ndim); }
static int array_size(lua_State *L) { return push_integer(L, cudalua_layout_size(layout_of(L))); }
static int array_nbytes(lua_State *L) {
  return push_integer(L, (int64_t)cudalua_view_bytes(cudalua_check_layout(L, 1)));
}
static int array_ptr(lua_State *L) { return push_integer(L, (intptr_t)cudalua_expose(L, 1)); }

static int array_dtype(lua_State *L) {
  cudalua_push_type_of(L, 1, cudalua_check_layout(L, 1)->type);
  return 1;
}

static int array_device(lua_State *L) {
  cudalua_push_device(L, cudalua_check_layout(L, 1)->buffer->context->device);
  return 1;
}

static int array_is_contiguous(lua_State *L) {
  lua_pushboolean(L, cudalua_layout_is_contiguous(layout_of(L)));
  return 1;
}

const cudalua_class cudalua_array_class = {
    .name = "array",
    .size = sizeof(cudalua_array_object),
    .user_values = CUDALUA_DTYPE_VALUE,
    .metamethods = (const luaL_Reg[]){{"__index", array_index},
                                      {"__newindex", array_newindex},
                                      {"__len", array_length},
                                      {"__close", array_free},
                                      {"__gc", array_collect},
                                      {0}},
    .methods = (const luaL_Reg[]){{"free", array_free},
                                  {"slice", cudalua_array_slice},
                                  {"view", cudalua_array_view},
                                  {"reshape", cudalua_array_reshape},
                                  {"transpose", cudalua_array_transpose},
                                  {0}},
    .properties = (const luaL_Reg[]){{"shape", array_shape},
                                     {"strides", array_strides},
                                     {"ndim", array_ndim},
                                     {"size", array_size},
                                     {"dtype", array_dtype},
                                     {"nbytes", array_nbytes},
                                     {"device", array_device},
                                     {"is_contiguous", array_is_contiguous},
                                     {"ptr", array_ptr},
                                     {"T", cudalua_array_reversed},
                                     {"mT", cudalua_array_swapped},
                                     {"real", cudalua_array_real},
                                     {"imag", cudalua_array_imag},
                                     {0}},
};

/* Takes the device, the shape and the dtype. An array after those gives the shape instead. */
static int core_empty(lua_State *L) {
  const cudalua_array_object *like = cudalua_test(L, 4, &cudalua_array_class);
  cudalua_layout shape;
  if (like) shape = like->view.layout;
  else cudalua_check_shape(L, 2, false, &shape);
  cudalua_push_new_array(L, cudalua_check(L, 1, &cudalua_device_class), cudalua_check_type(L, 3), &shape);
  return 1;
}

/* Takes the CPU, the shape, the dtype and the GPU that locks the memory. */
static int core_pinned(lua_State *L) {
  cudalua_layout shape;
  cudalua_check_shape(L, 2, false, &shape);
  cudalua_device *gpu = cudalua_context_of(L, cudalua_check(L, 4, &cudalua_device_class))->device;
  push_owner(L, cudalua_check(L, 1, &cudalua_device_class), cudalua_check_type(L, 3), &shape, gpu);
  return 1;
}

/* An array of one element that the device writes and the host reads directly. It counts as no device memory. */
static int core_slot(lua_State *L) {
  cudalua_device_object *device = cudalua_check(L, 1, &cudalua_device_class);
  push_owner(L, device, cudalua_check_type(L, 2), &(cudalua_layout){.ndim = 1, .shape = {1}}, device->device);
  return 1;
}

static int core_check_writable(lua_State *L) {
  refuse_if_read_only(L, cudalua_check_layout(L, 1));
  return 0;
}

static int core_shape(lua_State *L) {
  cudalua_layout layout;
  cudalua_check_shape(L, 1, false, &layout);
  return push_axes(L, layout.shape, layout.ndim);
}

/* As `.ptr`, for an address that is not kept. Takes the array, and whether it is about to be written there. */
static int core_address(lua_State *L) { return push_integer(L, (intptr_t)cudalua_reveal(L, 1, lua_toboolean(L, 2))); }

static int core_is_usable(lua_State *L) {
  const cudalua_array_object *array = cudalua_test(L, 1, &cudalua_array_class);
  lua_pushboolean(L, array && cudalua_array_is_usable(array));
  return 1;
}

/* Where each fact lies in an array's traits. */
enum { TRAIT_NDIM = 0, TRAIT_SMALL = 4, TRAIT_UNIT_STRIDE, TRAIT_PROTECTION, TRAIT_TYPE = 8, TRAIT_WIDTH = 48 };
_Static_assert(CUDALUA_PROTECTIONS <= 1 << (TRAIT_TYPE - TRAIT_PROTECTION), "the traits hold any protection");

static const cudalua_constant trait_bits[] = {{"ndim", CUDALUA_MASK(TRAIT_NDIM, 4)},
                                              {"is_small", CUDALUA_MASK(TRAIT_SMALL, 1)},
                                              {"has_unit_stride", CUDALUA_MASK(TRAIT_UNIT_STRIDE, 1)},
                                              {"protection", CUDALUA_MASK(TRAIT_PROTECTION, 2)},
                                              {"width", CUDALUA_MASK(TRAIT_WIDTH, 8)},
                                              {0}};

/* Never 0, since an array has at least one axis. */
static lua_Integer traits_of(const cudalua_view *view) {
  const cudalua_layout *layout = &view->layout;
  int last = layout->ndim - 1;
  bool has_unit_stride = layout->strides[last] == 1;
  enum { WIDEST_ROW = 16 };
  int64_t width = layout->shape[last];
  if (last == 0 || !has_unit_stride || width > WIDEST_ROW || layout->strides[last - 1] != width) width = 0;
  return width << TRAIT_WIDTH | (int64_t)view->type->number << TRAIT_TYPE | view->protection << TRAIT_PROTECTION |
         has_unit_stride << TRAIT_UNIT_STRIDE | cudalua_layout_is_small(layout) << TRAIT_SMALL |
         layout->ndim << TRAIT_NDIM;
}

lua_Integer cudalua_array_traits(lua_State *L, int index) {
  cudalua_array_object *array = cudalua_test(L, index, &cudalua_array_class);
  if (!array || !cudalua_array_is_usable(array)) return 0;
  if (!array->traits) array->traits = traits_of(&array->view);
  return array->traits;
}

static int core_traits(lua_State *L) {
  lua_Integer traits = cudalua_array_traits(L, 1);
  return traits ? push_integer(L, traits) : 0;
}

void cudalua_open_arrays(lua_State *L) {
  static const luaL_Reg functions[] = {{"empty", core_empty},
                                       {"shape", core_shape},
                                       {"address", core_address},
                                       {"is_usable", core_is_usable},
                                       {"traits", core_traits},
                                       {"pinned", core_pinned},
                                       {"slot", core_slot},
                                       {"check_writable", core_check_writable},
                                       {"recast", cudalua_array_recast},
                                       {"try_reshape", cudalua_array_try_reshape},
                                       {"diagonal", cudalua_array_diagonal},
                                       {"reinterpret", cudalua_array_reinterpret},
                                       {"spread", cudalua_array_spread},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_set_constants(L, "trait_bits", trait_bits);
  lua_newtable(L);
  for (int i = CUDALUA_WRITABLE + 1; i < CUDALUA_PROTECTIONS; i++) {
    lua_pushstring(L, cudalua_protection_reasons[i]);
    lua_rawseti(L, -2, i);
  }
  lua_setfield(L, -2, "protection_reasons");
  cudalua_define_class(L, &cudalua_array_class);
}
