/* Arguments for pointers that an array alone does not fit: cuda.opaque, and the rows of a `T **`. */
#include "bind/argument.h"
#include "bind/value.h"

/* Its user value is its array, which is not pending. */
typedef struct opaque_object {
  cudalua_header header;
  const cudalua_array_object *array;
} opaque_object;

static const cudalua_class opaque_class;

static int opaque_tostring(lua_State *L) {
  cudalua_check(L, 1, &opaque_class);
  lua_getiuservalue(L, 1, 1);
  lua_pushfstring(L, "opaque pointer to %s", cudalua_describe(L, -1));
  return 1;
}

static const cudalua_class opaque_class = {.name = "opaque pointer",
                                           .size = sizeof(opaque_object),
                                           .user_values = 1,
                                           .metamethods = (const luaL_Reg[]){{"__tostring", opaque_tostring}, {0}}};

static int core_opaque(lua_State *L) {
  lua_settop(L, 1);
  const cudalua_array_object *array = cudalua_test(L, 1, &cudalua_array_class);
  if (!array) cudalua_raise_argument(L, 1, "opaque", "array", 1);
  if (!cudalua_layout_is_contiguous(&cudalua_check_view(L, 1)->layout))
    cudalua_raise(L, "bad argument #1 to 'opaque' (the array is not contiguous)\n  pass its :copy()");
  opaque_object *object = cudalua_new(L, &opaque_class);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  object->array = array;
  return 1;
}

cudalua_mismatch cudalua_pack_opaque(const cudalua_argument *self, void *slot) {
  const opaque_object *object = cudalua_test(self->L, self->index, &opaque_class);
  enum cudalua_form form = self->parameter->form;
  if (!object || (form != CUDALUA_FORM_POINTER && form != CUDALUA_FORM_ROWS)) return CUDALUA_WRONG_KIND;
  cudalua_parameter untyped = {.form = CUDALUA_FORM_POINTER,
                               .element = CUDALUA_ELEMENT_VOID,
                               .is_const = form == CUDALUA_FORM_POINTER && self->parameter->is_const,
                               .element_alignment =
                                   form == CUDALUA_FORM_POINTER ? self->parameter->element_alignment : sizeof(void *)};
  cudalua_argument inner = *self;
  inner.parameter = &untyped;
  cudalua_argument_use(&inner, object->array);
  cudalua_mismatch mismatch = cudalua_pack_view(&untyped, &object->array->view, slot);
  if (mismatch != CUDALUA_MATCHES) {
    lua_getiuservalue(self->L, self->index, 1);
    inner.index = lua_gettop(self->L);
    cudalua_argument_refuse(&inner, mismatch);
  }
  /* A type that nothing is known of may have room for an address. */
  self->entry->keeps_addresses |= !untyped.is_const;
  return CUDALUA_MATCHES;
}

size_t cudalua_count_rows(lua_State *L, int index) {
  const cudalua_array_object *array = cudalua_test(L, index, &cudalua_array_class);
  if (array) return (size_t)array->view.layout.shape[0];
  return lua_istable(L, index) ? lua_rawlen(L, index) : 0;
}

static void add_address(const cudalua_argument *self, void *address) {
  char *to = cudalua_text_extend(&self->entry->indirect, sizeof address);
  if (!to) cudalua_raise(self->L, "out of host memory");
  memcpy(to, &address, sizeof address);
}

static cudalua_mismatch pack_matrix(const cudalua_argument *self, const cudalua_array_object *array) {
  const cudalua_layout *layout = &array->view.layout;
  cudalua_argument_use(self, array);
  if (layout->ndim != 2) return CUDALUA_WRONG_RANK;
  cudalua_view row = array->view;
  row.layout = (cudalua_layout){1, layout->offset, {layout->shape[1]}, {layout->strides[1]}};
  for (int64_t i = 0; i < layout->shape[0]; i++, row.layout.offset += layout->strides[0]) {
    void *address;
    cudalua_mismatch mismatch = cudalua_pack_view(self->parameter, &row, &address);
    if (mismatch != CUDALUA_MATCHES) return mismatch;
    add_address(self, address);
  }
  return CUDALUA_MATCHES;
}

static cudalua_mismatch pack_item(const cudalua_argument *self, void **address) {
  const cudalua_array_object *array = cudalua_test(self->L, self->index, &cudalua_array_class);
  if (cudalua_test(self->L, self->index, &cudalua_null_class)) return cudalua_pack_null(self->parameter, address);
  if (!array) return cudalua_pack_opaque(self, address);
  /* Its items were computed, but a finalizer may have run since. */
  if (cudalua_array_is_usable(array) && array->view.buffer->pending)
    cudalua_argument_fail(self, "the list changed during the launch", "");
  cudalua_argument_use(self, array);
  return cudalua_pack_view(self->parameter, &array->view, address);
}

static cudalua_mismatch pack_list(cudalua_argument *self) {
  lua_State *L = self->L;
  int list = self->index;
  lua_Unsigned count = 0;
  for (lua_pushnil(L); lua_next(L, list); lua_pop(L, 1)) count++;
  if (count != lua_rawlen(L, list)) return CUDALUA_WRONG_KIND;
  self->index = lua_gettop(L) + 1;
  for (self->item = 1; self->item <= (lua_Integer)count; self->item++, lua_pop(L, 1)) {
    void *address = NULL;
    lua_rawgeti(L, list, self->item);
    cudalua_mismatch mismatch = pack_item(self, &address);
    if (mismatch != CUDALUA_MATCHES) cudalua_argument_refuse(self, mismatch);
    add_address(self, address);
  }
  return CUDALUA_MATCHES;
}

cudalua_mismatch cudalua_pack_rows(const cudalua_argument *self, void *slot) {
  const cudalua_array_object *array = cudalua_test(self->L, self->index, &cudalua_array_class);
  cudalua_parameter row = *self->parameter;
  row.form = CUDALUA_FORM_POINTER;
  cudalua_argument inner = *self;
  inner.parameter = &row;
  size_t start = cudalua_count_rows(self->L, self->index) > 0 ? self->entry->indirect.size : 0;
  memcpy(slot, &start, sizeof start); /* with no rows, that is a null pointer */
  return array ? pack_matrix(&inner, array) : pack_list(&inner);
}

void cudalua_open_pointers(lua_State *L) {
  static const luaL_Reg functions[] = {{"opaque", core_opaque}, {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &opaque_class);
}
