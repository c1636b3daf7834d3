/* Arguments for a vector by value, such as a float4. */
#include "bind/argument.h"
#include "bind/struct.h"

bool cudalua_is_vector_struct(const cudalua_parameter *parameter, const cudalua_type *type) {
  static const char *const names[] = {"x", "y", "z", "w"};
  if (parameter->form != CUDALUA_FORM_VALUE || !parameter->lanes || type->field_count != parameter->lanes) return false;
  for (int i = 0; i < type->field_count && i < 4; i++) {
    const cudalua_field *field = &type->fields[i];
    if (field->type != parameter->type || field->count || strcmp(field->name, names[i]) != 0) return false;
  }
  return true;
}

static cudalua_mismatch pack_list(const cudalua_argument *self, const cudalua_type *type, int count, char *slot) {
  lua_State *L = self->L;
  int found = 0;
  for (lua_pushnil(L); found <= count && lua_next(L, self->index); lua_pop(L, 1)) found++;
  if (found > count) lua_pop(L, 1);
  if (found != count || lua_rawlen(L, self->index) != (lua_Unsigned)count) return CUDALUA_WRONG_KIND;
  for (int i = 0; i < count; i++) {
    lua_rawgeti(L, self->index, i + 1);
    if (!cudalua_store_value(L, -1, type, slot + (size_t)i * type->size))
      cudalua_argument_fail(
          self, lua_pushfstring(L, "component %d: %s expected, got %s", i + 1, type->name, cudalua_describe(L, -1)),
          "");
    lua_pop(L, 1);
  }
  return CUDALUA_MATCHES;
}

cudalua_mismatch cudalua_pack_vector(const cudalua_argument *self, void *slot) {
  const cudalua_parameter *parameter = self->parameter;
  const cudalua_type *type = parameter->type, *structure = cudalua_to_struct(self->L, self->index);
  if (parameter->form != CUDALUA_FORM_VALUE || !type) return CUDALUA_WRONG_KIND;
  if (structure && cudalua_is_vector_struct(parameter, structure)) {
    /* Its alignment may differ from the vector's, and so may its padding. */
    cudalua_push_struct_fields(self->L, self->index);
    for (const cudalua_field *field = structure->fields; field < structure->fields + structure->field_count; field++) {
      lua_getfield(self->L, -1, field->name);
      cudalua_store_value(self->L, -1, type, (char *)slot + field->offset);
      lua_pop(self->L, 1);
    }
    lua_pop(self->L, 1);
    return CUDALUA_MATCHES;
  }
  if (!lua_istable(self->L, self->index)) return CUDALUA_WRONG_KIND;
  if (parameter->lanes) return pack_list(self, type, parameter->lanes, slot);
  if (type->kind != CUDALUA_KIND_COMPLEX) return CUDALUA_WRONG_KIND;
  bool is_narrow = type->element == CUDALUA_ELEMENT_COMPLEX64;
  return pack_list(self, &cudalua_types[is_narrow ? CUDALUA_ELEMENT_FLOAT32 : CUDALUA_ELEMENT_FLOAT64], 2, slot);
}
