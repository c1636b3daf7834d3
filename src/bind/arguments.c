/* Checks a launch's Lua arguments against the kernel's parameters, packs them, and launches.
   Nothing here makes a Lua object before the launch, so no finalizer can run between check and use. */
#include "bind/array.h"
#include "bind/code.h"
#include "bind/value.h"

typedef struct argument {
  lua_State *L;
  const cudalua_entry *entry;
  const cudalua_parameter *parameter;
  int index, number, labels;
} argument;

/* "argument #2 to", or the name that a Lua kernel's compiler gave it. */
static const char *label(const argument *self) {
  lua_State *L = self->L;
  if (self->labels && lua_getiuservalue(L, self->labels, 1) == LUA_TTABLE &&
      lua_rawgeti(L, -1, self->number) == LUA_TSTRING)
    return lua_tostring(L, -1);
  return lua_pushfstring(L, "argument #%d to", self->number);
}

static const char *advice(const argument *self, cudalua_mismatch mismatch) {
  const cudalua_parameter *parameter = self->parameter;
  lua_State *L = self->L;
  if (!parameter->type && parameter->element != CUDALUA_ELEMENT_VOID)
    return "\n  no dtype matches that parameter's type";
  if (mismatch == CUDALUA_NOT_CONTIGUOUS)
    return "\n  the array is not contiguous: pass its :copy(), or take a cudalua::array<T, N> in the kernel";
  if (mismatch == CUDALUA_NOT_ALIGNED)
    return lua_pushfstring(L, "\n  the array does not start at a multiple of %d bytes: pass its :copy()",
                           (int)parameter->element_alignment);
  if (mismatch == CUDALUA_WRONG_DTYPE && parameter->type)
    return lua_pushfstring(L, "\n  pass a dtype when creating it, or convert with :astype(\"%s\")",
                           parameter->type->name);
  if (mismatch == CUDALUA_WRONG_VALUE && parameter->type)
    return lua_pushfstring(L, "\n  the value does not fit in %s", parameter->type->name);
  if (parameter->form != CUDALUA_FORM_VALUE && lua_istable(L, self->index))
    return "\n  make it an array with cuda.to_device";
  return "";
}

static _Noreturn void refuse(const argument *self, cudalua_mismatch mismatch) {
  const char *given = cudalua_describe(self->L, self->index), *fix = advice(self, mismatch);
  cudalua_raise(self->L, "bad %s kernel '%s' (%s expected, got %s)%s", label(self), self->entry->name,
                cudalua_format_parameter(self->parameter).text, given, fix);
}

static cudalua_mismatch pack_array(const argument *self, const cudalua_array_object *array, void *slot) {
  if (!cudalua_array_is_usable(array))
    cudalua_raise(self->L, "bad %s kernel '%s' (the array was freed)", label(self), self->entry->name);
  const cudalua_context *here = self->entry->module->context, *there = array->view.buffer->context;
  if (there != here)
    cudalua_raise(self->L,
                  "bad %s kernel '%s' (the array is on %s, and the kernel runs on %s)\n  copy it with :to(\"%s\")",
                  label(self), self->entry->name, there->device->label, here->device->label, here->device->label);
  return cudalua_pack_view(self->parameter, &array->view, slot);
}

static void pack(const argument *self, void *slot) {
  const cudalua_array_object *array = cudalua_test(self->L, self->index, &cudalua_array_class);
  cudalua_mismatch mismatch = CUDALUA_WRONG_KIND;
  cudalua_scalar value;
  if (array) mismatch = pack_array(self, array, slot);
  else if (cudalua_to_scalar(self->L, self->index, &value))
    mismatch = cudalua_pack_scalar(self->parameter, &value, slot);
  else if (cudalua_test(self->L, self->index, &cudalua_null_class)) mismatch = cudalua_pack_null(self->parameter, slot);
  if (mismatch != CUDALUA_MATCHES) refuse(self, mismatch);
}

void cudalua_pack_arguments(lua_State *L, cudalua_entry *entry, int first, int labels) {
  int given = lua_gettop(L) - first + 1, wanted = entry->count - entry->takes_info;
  if (given != wanted)
    cudalua_raise(L, "kernel '%s' takes %d argument%s, got %d", entry->name, wanted, wanted == 1 ? "" : "s", given);
  for (int i = 0; i < given; i++) {
    int slot = i + entry->takes_info;
    pack(&(argument){L, entry, &entry->parameters[slot], first + i, i + 1, labels}, entry->slots[slot]);
  }
}

void cudalua_launch_with(lua_State *L, const cudalua_entry_object *object, const cudalua_configuration *configuration,
                         int first, int labels) {
  cudalua_stream *stream = &cudalua_context_of(L, object->device)->stream;
  cudalua_entry *entry = object->entry;
  cudalua_geometry geometry;
  cudalua_error error;
  cudalua_pack_arguments(L, entry, first, labels);
  bool ok = cudalua_entry_geometry(entry, configuration, &geometry, &error);
  for (int index = first, top = lua_gettop(L); ok && index <= top; index++) {
    /* Any userdata that has passed the check is one of ours. */
    const cudalua_array_object *array = lua_touserdata(L, index);
    if (array && array->header.class_of == &cudalua_array_class)
      ok = cudalua_usage_claim(array->view.buffer->usage, stream, &error);
  }
  if (!ok || !cudalua_entry_launch(entry, stream, &geometry, &error)) cudalua_raise_error(L, &error);
}
