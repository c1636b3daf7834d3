/* Struct dtypes and their values. lua/cudalua/structs lays them out, and limits how deeply they nest. */
#include "bind/struct.h"

#include "bind/array.h"
#include "bind/compute.h"

#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): one level for each nested struct */

/* Its user values are its dtype and a table of its fields. */
enum { FIELDS_VALUE = CUDALUA_DTYPE_VALUE + 1 };

typedef struct struct_object {
  cudalua_header header;
  const cudalua_type *type;
} struct_object;

static const cudalua_class struct_class = {.name = "struct",
                                           .size = sizeof(struct_object),
                                           .user_values = FIELDS_VALUE,
                                           .metamethods = (const luaL_Reg[]){{0}}};

const cudalua_type *cudalua_to_struct(lua_State *L, int index) {
  const struct_object *object = cudalua_test(L, index, &struct_class);
  return object ? object->type : NULL;
}

void cudalua_push_struct_fields(lua_State *L, int index) { lua_getiuservalue(L, index, FIELDS_VALUE); }

static const char *expected(lua_State *L, int index, const char *format, const char *name) {
  const char *given = cudalua_describe(L, index);
  return lua_pushfstring(L, "%s expected, got %s", lua_pushfstring(L, format, name), given);
}

static const char *check_pointed_to(lua_State *L, const cudalua_view *view, const char *to,
                                    const cudalua_pointers *pointers) {
  const cudalua_context *there = view->buffer->context;
  size_t word = (size_t)(to - pointers->base) / sizeof(void *);
  cudalua_error error;
  if (there != pointers->context)
    return lua_pushfstring(L, "the array is on %s, and the kernel runs on %s", there->device->label,
                           pointers->context->device->label);
  bool writes = word >= 64 || !(pointers->const_pointers >> word & 1);
  if (writes && view->protection) return lua_pushliteral(L, "the array is read-only, and the pointer is not to const");
  bool ok = cudalua_accesses_add(pointers->accesses, cudalua_view_access(view, writes), &error);
  return ok ? NULL : lua_pushstring(L, error.message);
}

static const char *store_pointer(lua_State *L, int index, const cudalua_type *target, char *to,
                                 const cudalua_pointers *pointers) {
  const cudalua_array_object *array = cudalua_test(L, index, &cudalua_array_class);
  if (cudalua_test(L, index, &cudalua_null_class)) return NULL;
  if (!array || array->view.type != target) return expected(L, index, "array of %s or cuda.null", target->name);
  cudalua_compute_value(L, index);
  if (!cudalua_array_is_usable(array)) return lua_pushliteral(L, "the array was freed");
  if (!cudalua_layout_is_contiguous(&array->view.layout))
    return lua_pushliteral(L, "the array is not contiguous: use its :copy()");
  void *data = cudalua_view_data(&array->view);
  if (to) memcpy(to, &data, sizeof data);
  return pointers ? check_pointed_to(L, &array->view, to, pointers) : NULL;
}

/* The value is on top of the stack. */
static const char *store_item(lua_State *L, const cudalua_type *type, char *to, const cudalua_pointers *pointers) {
  int index = lua_gettop(L);
  if (type->kind == CUDALUA_KIND_STRUCT) return cudalua_store_struct(L, index, type, to, pointers);
  if (type->kind == CUDALUA_KIND_POINTER) return store_pointer(L, index, type->target, to, pointers);
  return cudalua_store_value(L, index, type, to) ? NULL : expected(L, index, "%s", type->name);
}

static const char *store_list(lua_State *L, const cudalua_field *field, char *to, const cudalua_pointers *pointers) {
  /* Reading a field with a count gives a proxy, whose __index holds the items, or else makes references. */
  if (lua_istable(L, -1) && lua_rawlen(L, -1) == 0 && luaL_getmetafield(L, -1, "__index") != LUA_TNIL) {
    lua_replace(L, -2);
    if (lua_isfunction(L, -1))
      return lua_pushfstring(L, "a list of %I values expected, got one that computes its items, as an element's does",
                             (lua_Integer)field->count);
  }
  if (!lua_istable(L, -1) || lua_rawlen(L, -1) != field->count) {
    const char *given = lua_istable(L, -1) ? lua_pushfstring(L, "a list of %I", (lua_Integer)lua_rawlen(L, -1))
                                           : cudalua_describe(L, -1);
    return lua_pushfstring(L, "a list of %I expected, got %s", (lua_Integer)field->count, given);
  }
  for (size_t i = 0; i < field->count; i++) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    const char *problem = store_item(L, field->type, to ? to + i * field->type->size : NULL, pointers);
    if (problem) return lua_pushfstring(L, "item %I: %s", (lua_Integer)i + 1, problem);
    lua_pop(L, 1);
  }
  return NULL;
}

static const cudalua_field *find_field(lua_State *L, int key, const cudalua_type *type) {
  size_t length;
  const char *name = lua_type(L, key) == LUA_TSTRING ? lua_tolstring(L, key, &length) : NULL;
  for (int i = 0; name && i < type->field_count; i++)
    if (strcmp(type->fields[i].name, name) == 0 && strlen(name) == length) return &type->fields[i];
  return NULL;
}

static const char *missing_field(lua_State *L, int table, const cudalua_type *type) {
  const cudalua_field *field = type->fields;
  for (;
       lua_pushstring(L, field->name), lua_rawget(L, table) != LUA_TNIL && field < type->fields + type->field_count - 1;
       field++)
    lua_pop(L, 1);
  return lua_pushfstring(L, "field '%s' of %s is missing", field->name, type->name);
}

const char *cudalua_store_struct(lua_State *L, int index, const cudalua_type *type, char *to,
                                 const cudalua_pointers *pointers) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  const cudalua_type *own = cudalua_to_struct(L, index);
  if (own && own == type) lua_getiuservalue(L, index, FIELDS_VALUE);
  else if (lua_istable(L, index)) lua_pushvalue(L, index);
  else return expected(L, index, "table with the fields of %s", type->name);
  int table = lua_gettop(L), found = 0;
  if (to) memset(to, 0, type->size);
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1), found++) {
    const cudalua_field *field = find_field(L, -2, type);
    if (!field) return lua_pushfstring(L, "%s has no field %s", type->name, cudalua_describe(L, -2));
    char *at = to ? to + field->offset : NULL;
    const char *problem = field->count ? store_list(L, field, at, pointers) : store_item(L, field->type, at, pointers);
    if (problem) return lua_pushfstring(L, "field '%s' of %s: %s", field->name, type->name, problem);
  }
  if (found < type->field_count) return missing_field(L, table, type);
  lua_pop(L, 1);
  return NULL;
}

void cudalua_push_element(lua_State *L, const cudalua_type *type, const char *from) {
  if (type->kind != CUDALUA_KIND_STRUCT) {
    cudalua_scalar value = cudalua_scalar_load(type, from);
    cudalua_push_scalar(L, &value);
    return;
  }
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  cudalua_push_report(L, 0, type->field_count);
  for (const cudalua_field *field = type->fields; field < type->fields + type->field_count; field++) {
    if (field->count) cudalua_push_report(L, (int)field->count, 0);
    else cudalua_push_element(L, field->type, from + field->offset);
    for (size_t i = 0; i < field->count; i++) {
      cudalua_push_element(L, field->type, from + field->offset + i * field->type->size);
      lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, field->name);
  }
}

/* NOLINTEND(misc-no-recursion) */

static size_t read_size(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  size_t size = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return size;
}

static const char *read_name(lua_State *L) {
  lua_getfield(L, -1, "name");
  const char *name = lua_tostring(L, -1);
  lua_pop(L, 1);
  return name;
}

static const cudalua_type *read_type(lua_State *L, const char *key) {
  const cudalua_type *type = lua_getfield(L, -1, key) == LUA_TNIL ? NULL : cudalua_check_type(L, -1);
  lua_pop(L, 1);
  return type;
}

/* Takes a struct's or a pointer's facts, which own the names. */
static int core_new_type(lua_State *L) {
  lua_settop(L, 1);
  lua_getfield(L, 1, "fields");
  int count = (int)lua_rawlen(L, 2);
  cudalua_type *type = lua_newuserdatauv(L, sizeof *type + (size_t)count * sizeof(cudalua_field), 1);
  cudalua_field *fields = (cudalua_field *)(type + 1);
  lua_getfield(L, 1, "has_pointers");
  bool has_pointers = lua_toboolean(L, -1);
  lua_copy(L, 1, -1);
  *type = (cudalua_type){.name = read_name(L),
                         .size = read_size(L, "size"),
                         .element = CUDALUA_ELEMENT_OTHER,
                         .kind = count ? CUDALUA_KIND_STRUCT : CUDALUA_KIND_POINTER,
                         .number = (int)read_size(L, "number"),
                         .alignment = read_size(L, "alignment"),
                         .has_pointers = has_pointers,
                         .target = read_type(L, "target"),
                         .field_count = count,
                         .fields = fields};
  lua_setiuservalue(L, 3, 1);
  for (int i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, 2, i + 1);
    fields[i] = (cudalua_field){read_name(L), read_type(L, "dtype"), read_size(L, "offset"), read_size(L, "count")};
  }
  cudalua_add_type(L, type);
  return 1;
}

/* Takes a struct dtype and a table of fields that suits it. */
static int core_new_struct(lua_State *L) {
  struct_object *object = cudalua_new(L, &struct_class);
  object->type = cudalua_check_type(L, 1);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, CUDALUA_DTYPE_VALUE);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, FIELDS_VALUE);
  return 1;
}

/* A struct value's dtype and its table of fields; nothing for another value. */
static int core_struct_of(lua_State *L) {
  const cudalua_type *type = cudalua_to_struct(L, 1);
  if (!type) return 0;
  cudalua_push_type_of(L, 1, type);
  lua_getiuservalue(L, 1, FIELDS_VALUE);
  return 2;
}

static int core_check_struct(lua_State *L) {
  const char *problem = cudalua_store_struct(L, 2, cudalua_check_type(L, 1), NULL, NULL);
  if (problem) cudalua_raise(L, "%s", problem);
  return 0;
}

void cudalua_open_structs(lua_State *L) {
  static const luaL_Reg functions[] = {{"new_type", core_new_type},
                                       {"new_struct", core_new_struct},
                                       {"struct_of", core_struct_of},
                                       {"check_struct", core_check_struct},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &struct_class);
}
