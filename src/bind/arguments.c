/* Checks a launch's Lua arguments against the kernel's parameters, packs them, and launches.
   Pending arrays are computed first. Nothing after that makes a Lua object, so no finalizer can run between check and
   use. */
#include "bind/argument.h"
#include "bind/code.h"
#include "bind/compute.h"
#include "bind/struct.h"

#include <string.h>

/* "argument #2 to", or the name that a Lua kernel's compiler gave it. */
static const char *label(const cudalua_argument *self) {
  lua_State *L = self->L;
  if (self->object && lua_getiuservalue(L, self->object, CUDALUA_ENTRY_LABELS) == LUA_TTABLE &&
      lua_rawgeti(L, -1, self->number) == LUA_TSTRING)
    return lua_tostring(L, -1);
  return lua_pushfstring(L, "argument #%d to", self->number);
}

static const char *advice(const cudalua_argument *self, cudalua_mismatch mismatch) {
  const cudalua_parameter *parameter = self->parameter;
  lua_State *L = self->L;
  if (mismatch == CUDALUA_READ_ONLY)
    return lua_pushfstring(L, "\n  %s: pass its :copy(), or only read it, through const",
                           cudalua_protection_reasons[cudalua_check_layout(L, self->index)->protection]);
  if (mismatch == CUDALUA_NEEDS_ARRAY)
    return "\n  the kernel's writes would be lost: pass an array of the struct, or make the pointer const";
  if (parameter->form == CUDALUA_FORM_VALUE && parameter->lanes)
    return lua_pushfstring(L, "\n  pass a list of its %d component%s", parameter->lanes,
                           parameter->lanes == 1 ? "" : "s");
  if (parameter->form == CUDALUA_FORM_ROWS && (mismatch == CUDALUA_WRONG_KIND || mismatch == CUDALUA_WRONG_RANK))
    return "\n  pass a list of arrays, or an array of two axes";
  if (parameter->form == CUDALUA_FORM_ROWS && mismatch == CUDALUA_NOT_CONTIGUOUS)
    return "\n  the array's rows are not contiguous: pass its :copy()";
  if (parameter->form == CUDALUA_FORM_ROWS && mismatch == CUDALUA_NOT_ALIGNED)
    return lua_pushfstring(L, "\n  each row must start at a multiple of %d bytes", (int)parameter->element_alignment);
  if (parameter->element == CUDALUA_ELEMENT_OTHER && mismatch != CUDALUA_NOT_CONTIGUOUS &&
      mismatch != CUDALUA_NOT_ALIGNED)
    return parameter->form == CUDALUA_FORM_VALUE
               ? "\n  no dtype matches that parameter's type: for a struct, call a dtype from cuda.struct with its "
                 "fields"
               : "\n  no dtype matches what that parameter points to: if it is a struct, make one with cuda.struct; "
                 "or pass cuda.opaque(array)";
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

void cudalua_argument_fail(const cudalua_argument *self, const char *problem, const char *advice) {
  const char *item = self->item ? lua_pushfstring(self->L, "item %I: ", self->item) : "";
  cudalua_raise(self->L, "bad %s kernel '%s' (%s%s)%s", label(self), self->entry->name, item, problem, advice);
}

void cudalua_argument_refuse(const cudalua_argument *self, cudalua_mismatch mismatch) {
  const char *given = cudalua_describe(self->L, self->index), *fix = advice(self, mismatch);
  cudalua_argument_fail(
      self, lua_pushfstring(self->L, "%s expected, got %s", cudalua_format_parameter(self->parameter).text, given),
      fix);
}

void cudalua_argument_use(const cudalua_argument *self, const cudalua_array_object *array) {
  if (!cudalua_array_is_usable(array)) cudalua_argument_fail(self, "the array was freed", "");
  const cudalua_context *here = self->entry->module->context, *there = array->view.buffer->context;
  if (there != here)
    cudalua_argument_fail(self,
                          lua_pushfstring(self->L, "the array is on %s, and the kernel runs on %s",
                                          there->device->label, here->device->label),
                          lua_pushfstring(self->L, "\n  copy it with :to(\"%s\")", here->device->label));
  cudalua_error error;
  cudalua_access *access = cudalua_accesses_extend(&self->entry->accesses, &error);
  if (!access) cudalua_raise_error(self->L, &error);
  cudalua_view_set_access(&array->view, !self->parameter->is_const, access);
}

/* A struct that is passed through a pointer waits to be uploaded, and its slot says where. */
static cudalua_mismatch pack_struct(const cudalua_argument *self, const cudalua_type *type, void *slot) {
  const cudalua_parameter *parameter = self->parameter;
  cudalua_entry *entry = self->entry;
  if (type != parameter->verified || parameter->form == CUDALUA_FORM_ARRAY || parameter->form == CUDALUA_FORM_ROWS)
    return CUDALUA_WRONG_KIND;
  bool is_indirect = parameter->form == CUDALUA_FORM_POINTER;
  if (is_indirect && !parameter->is_const && !type->has_pointers) return CUDALUA_NEEDS_ARRAY;
  size_t start = entry->indirect.size;
  char *to = is_indirect ? cudalua_text_extend(&entry->indirect, type->size) : slot;
  if (!to) cudalua_raise(self->L, "out of host memory");
  if (is_indirect) memcpy(slot, &start, sizeof start);
  cudalua_pointers pointers = {entry->module->context, to, parameter->const_pointers, &entry->accesses};
  const char *problem = cudalua_store_struct(self->L, self->index, type, to, &pointers);
  if (problem) cudalua_argument_fail(self, problem, "");
  return CUDALUA_MATCHES;
}

/* A short way for the commonest numbers. Whatever it declines takes the long one. */
static bool pack_number(lua_State *L, int index, const cudalua_parameter *parameter, void *slot) {
  if (parameter->form != CUDALUA_FORM_VALUE || parameter->lanes || lua_type(L, index) != LUA_TNUMBER) return false;
  if (parameter->element == CUDALUA_ELEMENT_FLOAT64) return *(double *)slot = lua_tonumber(L, index), true;
  if (parameter->element == CUDALUA_ELEMENT_FLOAT32) {
    double value = lua_tonumber(L, index);
    *(float *)slot = (float)value;
    return value > -0x1p53 && value < 0x1p53; /* a larger integer would be rounded twice */
  }
  int is_whole;
  lua_Integer value = lua_tointegerx(L, index, &is_whole);
  if (parameter->element == CUDALUA_ELEMENT_INT64) return *(int64_t *)slot = value, is_whole;
  return parameter->element == CUDALUA_ELEMENT_INT32 && (*(int32_t *)slot = (int32_t)value) == value && is_whole;
}

static cudalua_mismatch pack_any(const cudalua_argument *self, void *slot) {
  lua_State *L = self->L;
  const cudalua_parameter *parameter = self->parameter;
  const cudalua_array_object *array = cudalua_test(L, self->index, &cudalua_array_class);
  if (parameter->form == CUDALUA_FORM_ROWS && (array || lua_istable(L, self->index)))
    return cudalua_pack_rows(self, slot);
  if (array) {
    cudalua_argument_use(self, array);
    return cudalua_pack_view(parameter, &array->view, slot);
  }
  cudalua_scalar value;
  if (cudalua_to_scalar(L, self->index, &value)) return cudalua_pack_scalar(parameter, &value, slot);
  if (cudalua_test(L, self->index, &cudalua_null_class)) return cudalua_pack_null(parameter, slot);
  const cudalua_type *structure = cudalua_to_struct(L, self->index);
  if (structure && !cudalua_is_vector_struct(parameter, structure)) return pack_struct(self, structure, slot);
  if (structure || lua_istable(L, self->index)) return cudalua_pack_vector(self, slot);
  return parameter->form == CUDALUA_FORM_VALUE ? cudalua_pack_texture(self, slot) : cudalua_pack_opaque(self, slot);
}

static void pack(const cudalua_argument *self, void *slot) {
  cudalua_mismatch mismatch = pack_any(self, slot);
  if (mismatch != CUDALUA_MATCHES) cudalua_argument_refuse(self, mismatch);
}

static cudalua_entry *entry_of(lua_State *L, const cudalua_entry_object *object) {
  if (!object->entry) cudalua_raise(L, "attempt to use a kernel that was freed");
  return object->entry;
}

/* This compiles, and so comes before all checks. The code that cudalua writes needs no verifier. */
static void verify_struct(lua_State *L, const cudalua_entry_object *object, int self, int index, int slot) {
  const cudalua_array_object *array = cudalua_test(L, index, &cudalua_array_class);
  const cudalua_type *type = array ? array->view.type : cudalua_to_struct(L, index);
  cudalua_parameter *parameter = &entry_of(L, object)->parameters[slot];
  if (!type || type->kind != CUDALUA_KIND_STRUCT || type == parameter->verified ||
      !cudalua_parameter_may_be_struct(parameter) || cudalua_is_vector_struct(parameter, type))
    return;
  if (lua_getiuservalue(L, self, CUDALUA_ENTRY_VERIFIER) != LUA_TNIL) {
    lua_pushinteger(L, slot + 1);
    cudalua_push_type_of(L, index, type);
    lua_call(L, 2, 1);
    entry_of(L, object);
  }
  parameter->const_pointers = (uint64_t)lua_tointeger(L, -1);
  parameter->verified = NULL;
  lua_getiuservalue(L, self, CUDALUA_ENTRY_DTYPES);
  cudalua_push_type_of(L, index, type);
  lua_rawseti(L, -2, slot + 1);
  parameter->verified = type->size == parameter->element_size ? type : NULL;
  lua_pop(L, 2);
}

/* For a list of arrays, it does to each what is done to an argument. */
static void prepare(lua_State *L, const cudalua_entry_object *object, int self, int index, int slot) {
  verify_struct(L, object, self, index, slot);
  if (!lua_istable(L, index) || entry_of(L, object)->parameters[slot].form != CUDALUA_FORM_ROWS) return;
  for (lua_Integer item = 1; lua_rawgeti(L, index, item) != LUA_TNIL; item++, lua_pop(L, 1)) {
    cudalua_compute_value(L, lua_gettop(L));
    verify_struct(L, object, self, lua_gettop(L), slot);
  }
  lua_pop(L, 1);
}

cudalua_entry *cudalua_pack_arguments(lua_State *L, const cudalua_entry_object *object, int first, int self) {
  cudalua_compute_arguments(L, object->header.state);
  cudalua_entry *entry = entry_of(L, object);
  int given = lua_gettop(L) - first + 1, skipped = entry->takes_info;
  int wanted = entry->count - skipped - entry->takes_walk;
  if (given != wanted)
    cudalua_raise(L, "kernel '%s' takes %d argument%s, got %d", entry->name, wanted, wanted == 1 ? "" : "s", given);
  if (entry->takes_structs) {
    for (int i = 0; i < given; i++) prepare(L, object, self, first + i, i + skipped);
    entry->indirect.size = 0;
    entry->indirect.failed = false;
  }
  entry->accesses.count = 0;
  const cudalua_parameter *parameters = entry->parameters + skipped;
  void *const *slots = entry->slots + skipped;
  for (int i = 0; i < given; i++)
    if (!pack_number(L, first + i, &parameters[i], slots[i]))
      pack(&(cudalua_argument){L, entry, &parameters[i], first + i, i + 1, self, 0}, slots[i]);
  return entry;
}

/* The bytes that an argument has in the entry's `indirect`: a struct behind a pointer, or the addresses of rows. */
static size_t indirect_size(lua_State *L, int index, const cudalua_parameter *parameter) {
  if (parameter->form == CUDALUA_FORM_ROWS) return cudalua_count_rows(L, index) * sizeof(void *);
  const cudalua_type *type = cudalua_to_struct(L, index);
  return type && parameter->form == CUDALUA_FORM_POINTER ? type->size : 0;
}

/* Uploads each of those to a new buffer, which joins the entry's accesses. */
static bool upload_indirect(lua_State *L, cudalua_entry *entry, int first, cudalua_stream *stream,
                            cudalua_error *error) {
  for (int slot = entry->takes_info, index = first; slot < entry->count; slot++, index++) {
    size_t bytes = indirect_size(L, index, &entry->parameters[slot]);
    if (bytes == 0) continue;
    cudalua_view view = {.type = &cudalua_types[CUDALUA_ELEMENT_UINT8], .layout = {1, 0, {(int64_t)bytes}, {1}}};
    if (!(view.buffer = cudalua_buffer_allocate(stream, bytes, error))) return false;
    if (!cudalua_accesses_add(&entry->accesses, cudalua_whole_access(view.buffer, true), error)) {
      cudalua_buffer_release(view.buffer, false);
      return false;
    }
    if (!cudalua_view_store(&view, entry->indirect.data + *(size_t *)entry->slots[slot], stream, error)) return false;
    *(void **)entry->slots[slot] = cudalua_view_data(&view);
  }
  return true;
}

bool cudalua_launch_packed(lua_State *L, cudalua_entry *entry, cudalua_stream *stream,
                           const cudalua_configuration *configuration, int first, cudalua_error *error) {
  const cudalua_geometry *geometry = cudalua_entry_geometry(entry, configuration, error);
  size_t first_upload = entry->accesses.count;
  bool ok = geometry && (!entry->takes_structs || upload_indirect(L, entry, first, stream, error));
  size_t end_of_uploads = entry->accesses.count;
  if (entry->faults_at_caller) entry->place = cudalua_caller_place(L, stream->context->client);
  ok = ok && cudalua_entry_launch(entry, stream, geometry, error);
  for (size_t i = first_upload; i < end_of_uploads; i++) cudalua_buffer_release(entry->accesses.items[i].buffer, false);
  return ok;
}

static bool launch(lua_State *L, const cudalua_entry_object *object, const cudalua_plan *plan, int first, int self,
                   cudalua_error *error) {
  cudalua_context *context = cudalua_context_of(L, object->device);
  cudalua_entry *entry = cudalua_pack_arguments(L, object, first, self);
  cudalua_stream *stream = plan->stream ? cudalua_stream_of(L, plan->stream) : cudalua_stream_for(L, context);
  return cudalua_launch_packed(L, entry, stream, &plan->configuration, first, error);
}

void cudalua_launch_with(lua_State *L, const cudalua_entry_object *object, const cudalua_plan *plan, int first,
                         int self) {
  cudalua_error error;
  CUDALUA_INSIST_WITH(L, object->header.state, launch(L, object, plan, first, self, &error), &error);
}
