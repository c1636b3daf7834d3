/* Compiles, loads, and finds kernels and variables in loaded code. */
#include "bind/code.h"
#include "core/heaps.h"

#include "bind/array.h"
#include "bind/value.h"
#include "core/cache.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"

typedef struct module_handle {
  cudalua_header header;
  cudalua_module *module; /* null once freed */
  cudalua_device_object *device;
} module_handle;

static const cudalua_class handle_class;

static const cudalua_toolchain *check_toolchain(lua_State *L, int index) {
  static const char *const kinds[] = {"cuda", "cpu", NULL};
  return luaL_checkoption(L, index, NULL, kinds) == 0 ? &cudalua_nvrtc_toolchain : &cudalua_cxx_toolchain;
}

/* Leaves a userdata on the stack. The request keeps the strings themselves alive. */
static cudalua_strings read_strings(lua_State *L, int request, const char *field) {
  lua_getfield(L, request, field);
  size_t count = lua_rawlen(L, -1);
  const char **items = lua_newuserdatauv(L, (count + 1) * sizeof *items, 0);
  for (size_t i = 0; i < count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, -2, (lua_Integer)i + 1) == LUA_TSTRING, request, field);
    items[i] = lua_tostring(L, -1);
    lua_pop(L, 1);
  }
  lua_remove(L, -2);
  return (cudalua_strings){items, count};
}

/* The list holds each input's kind and then its bytes. Leaves a userdata on the stack. */
static void read_inputs(lua_State *L, int index, cudalua_request *request) {
  lua_getfield(L, index, "inputs");
  request->input_count = lua_rawlen(L, -1) / 2;
  cudalua_input *inputs = lua_newuserdatauv(L, (request->input_count + 1) * sizeof *inputs, 0);
  for (size_t i = 0; i < request->input_count; i++, lua_pop(L, 2)) {
    lua_rawgeti(L, -2, 2 * (lua_Integer)i + 1);
    lua_rawgeti(L, -3, 2 * (lua_Integer)i + 2);
    inputs[i].kind = luaL_checkstring(L, -2);
    inputs[i].bytes.data = luaL_checklstring(L, -1, &inputs[i].bytes.size);
  }
  lua_remove(L, -2);
  request->inputs = inputs;
}

static bool read_boolean(lua_State *L, int index, const char *field) {
  lua_getfield(L, index, field);
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

static cudalua_request read_request(lua_State *L, int index) {
  static const char *const outputs[] = {"loadable", "ptx", "cubin", "ltoir", "object", NULL};
  cudalua_request request = {.header_names = read_strings(L, index, "header_names")};
  request.header_texts = read_strings(L, index, "header_texts");
  request.flags = read_strings(L, index, "flags");
  request.kernels = read_strings(L, index, "kernels");
  request.variables = read_strings(L, index, "variables");
  read_inputs(L, index, &request);
  lua_getfield(L, index, "source");
  request.source = luaL_checkstring(L, -1);
  lua_getfield(L, index, "architecture");
  request.architecture = (int)lua_tointeger(L, -1);
  lua_getfield(L, index, "output");
  request.output = (cudalua_output)luaL_checkoption(L, -1, "loadable", outputs);
  request.needs_toolkit = read_boolean(L, index, "needs_toolkit");
  request.is_generated = read_boolean(L, index, "is_generated");
  request.is_relocatable = read_boolean(L, index, "is_relocatable");
  request.uncached = read_boolean(L, index, "uncached");
  return request;
}

static int core_build(lua_State *L) {
  static const char *const names[CUDALUA_PART_COUNT] = {"code", "ptx", "log", "names", "entries", "globals"};
  const cudalua_toolchain *toolchain = check_toolchain(L, 1);
  cudalua_request request = read_request(L, 2);
  cudalua_image *image = (cudalua_image *)cudalua_push_scratch(L, CUDALUA_PART_COUNT);
  cudalua_error error;
  bool was_cached, ok = cudalua_build(toolchain, &request, image, &was_cached, &error);
  if (!ok && error.kind != CUDALUA_ERROR_REJECTED) cudalua_raise_error(L, &error);
  lua_createtable(L, 0, CUDALUA_PART_COUNT + 2);
  for (int part = 0; part < CUDALUA_PART_COUNT; part++) {
    lua_pushlstring(L, image->parts[part].data, image->parts[part].size);
    lua_setfield(L, -2, names[part]);
  }
  lua_pushboolean(L, was_cached);
  lua_setfield(L, -2, "was_cached");
  lua_pushstring(L, ok ? NULL : error.message);
  lua_setfield(L, -2, "failure");
  return 1;
}

static int core_toolchain(lua_State *L) {
  const cudalua_toolchain *toolchain = check_toolchain(L, 1);
  cudalua_text *identity = cudalua_push_scratch(L, 1);
  cudalua_error error;
  bool found = toolchain->identify(identity, &error);
  lua_pushboolean(L, found);
  lua_pushstring(L, found ? cudalua_text_string(identity) : error.message);
  return 2;
}

static int core_cache(lua_State *L) {
  cudalua_cache_summary summary;
  cudalua_error error;
  bool usable = cudalua_cache_summarize(&summary, lua_toboolean(L, 1), &error);
  lua_pushboolean(L, usable);
  if (usable)
    lua_pushfstring(L, "%s (%I entries, %s)", summary.folder, (lua_Integer)summary.entries,
                    cudalua_format_size(summary.bytes).text);
  else lua_pushstring(L, error.message);
  return 2;
}

static int core_load(lua_State *L) {
  cudalua_device_object *device = cudalua_check(L, 1, &cudalua_device_class);
  cudalua_span code;
  code.data = luaL_checklstring(L, 2, &code.size);
  bool has_variables = lua_toboolean(L, 3);
  module_handle *object = cudalua_new(L, &handle_class);
  cudalua_error error;
  object->device = device;
  cudalua_context *context = cudalua_context_of(L, device);
  cudalua_collect_code(L, device);
  CUDALUA_RETRY(L, object->module = cudalua_module_load(context, code, has_variables, &error), &error);
  return 1;
}

static int code_free(lua_State *L) {
  module_handle *object = lua_touserdata(L, 1);
  if (object->module && !object->header.state->closed) cudalua_module_release(object->module);
  object->module = NULL;
  return 0;
}

static const cudalua_class handle_class = {
    .name = "code",
    .size = sizeof(module_handle),
    .metamethods = (const luaL_Reg[]){{"__gc", code_free}, {"__close", code_free}, {0}},
    .methods = (const luaL_Reg[]){{"free", code_free}, {0}},
};

static module_handle *check_code(lua_State *L, int index) {
  module_handle *object = cudalua_check(L, index, &handle_class);
  if (!object->module) cudalua_raise(L, "attempt to use a module that was freed");
  cudalua_context_of(L, object->device);
  return object;
}

/* Reads the first six arguments. */
static cudalua_name read_name(lua_State *L) {
  return (cudalua_name){check_code(L, 1)->module, check_code(L, 2)->module, (int)luaL_checkinteger(L, 3) - 1,
                        luaL_checkstring(L, 4),   luaL_checkstring(L, 5),   luaL_checkstring(L, 6)};
}

static bool open_entry(lua_State *L, cudalua_entry_object *object, cudalua_error *error) {
  cudalua_name name = read_name(L);
  object->device = check_code(L, 1)->device;
  object->entry = cudalua_entry_open(&name, (int)luaL_optinteger(L, 7, 0), error);
  if (!object->entry) return false;
  if (lua_getiuservalue(L, -1, CUDALUA_ENTRY_VERIFIER) != LUA_TNIL) cudalua_entry_make_foreign(object->entry);
  lua_pop(L, 1);
  name.home->references++;
  name.describer->references++;
  return true;
}

static int core_entry(lua_State *L) {
  lua_settop(L, 9);
  cudalua_entry_object *object = cudalua_new(L, &cudalua_entry_class);
  lua_pushvalue(L, 8);
  lua_setiuservalue(L, -2, CUDALUA_ENTRY_LABELS);
  lua_pushvalue(L, 9);
  lua_setiuservalue(L, -2, CUDALUA_ENTRY_VERIFIER);
  lua_newtable(L);
  lua_setiuservalue(L, -2, CUDALUA_ENTRY_DTYPES);
  cudalua_error error;
  CUDALUA_RETRY(L, open_entry(L, object, &error), &error);
  return 1;
}

static bool open_variable(lua_State *L, cudalua_view *view, cudalua_error *error) {
  cudalua_name name = read_name(L);
  return cudalua_module_variable(&name, view, error);
}

/* A dtype may follow the name. */
static int core_variable(lua_State *L) {
  lua_settop(L, 7);
  cudalua_array_object *array = cudalua_new(L, &cudalua_array_class);
  if (!lua_isnil(L, 7)) array->view.type = cudalua_check_type(L, 7);
  lua_pushvalue(L, 7);
  lua_setiuservalue(L, -2, CUDALUA_DTYPE_VALUE);
  cudalua_error error;
  CUDALUA_RETRY(L, open_variable(L, &array->view, &error), &error);
  return 1;
}

static int entry_free(lua_State *L) {
  cudalua_entry_object *object = lua_touserdata(L, 1);
  cudalua_entry *entry = object->entry;
  object->entry = NULL;
  if (!entry || object->header.state->closed) return 0;
  cudalua_module_release(entry->describer);
  cudalua_module_release(entry->module);
  return 0;
}

static void set_count(lua_State *L, const char *name, int value) {
  if (value < 0) return;
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

static cudalua_entry *check_entry(lua_State *L) {
  cudalua_entry_object *object = cudalua_check(L, 1, &cudalua_entry_class);
  if (!object->entry) cudalua_raise(L, "attempt to use a kernel that was freed");
  return object->entry;
}

static int entry_report(lua_State *L) {
  cudalua_text *signature = cudalua_push_scratch(L, 1);
  const cudalua_entry *entry = check_entry(L);
  cudalua_function function = entry->function;
  for (int i = entry->takes_info; i < entry->count; i++)
    cudalua_text_format(signature, "%s%s", i > entry->takes_info ? ", " : "",
                        cudalua_format_parameter(&entry->parameters[i]).text);
  cudalua_push_report(L, 0, 6);
  lua_pushfstring(L, "void(%s)", cudalua_text_string(signature));
  lua_setfield(L, -2, "signature");
  set_count(L, "registers", function.registers);
  set_count(L, "shared_bytes", function.shared_bytes);
  set_count(L, "local_bytes", function.local_bytes);
  return 1;
}

static int entry_make_cooperative(lua_State *L) {
  check_entry(L)->function.is_cooperative = true;
  return 0;
}

static int entry_suspect_grid_sync(lua_State *L) {
  check_entry(L)->function.may_sync_grid = true;
  return 0;
}

static int entry_make_random(lua_State *L) {
  cudalua_entry *entry = check_entry(L);
  entry->function.draws = entry->takes_info;
  return 0;
}

static int entry_give_heaps(lua_State *L) {
  cudalua_error error;
  if (!cudalua_heaps_request(check_entry(L), (size_t)luaL_checkinteger(L, 2), &error)) cudalua_raise_error(L, &error);
  return 0;
}

static int entry_fault_at_caller(lua_State *L) {
  check_entry(L)->faults_at_caller = true;
  return 0;
}

static int entry_set_line_reads(lua_State *L) {
  cudalua_entry *entry = check_entry(L);
  entry->samples_lines = lua_toboolean(L, 2);
  entry->fetches_lines = lua_toboolean(L, 3);
  return 0;
}

static int entry_set_notes(lua_State *L) {
  cudalua_entry *entry = check_entry(L);
  cudalua_error error;
  cudalua_text_format(&entry->notes, "%s", luaL_checkstring(L, 2));
  entry->function.notes = entry->notes.data;
  cudalua_succeed(L, cudalua_text_check(&entry->notes, &error), &error);
  return 0;
}

static int entry_check(lua_State *L) {
  cudalua_pack_arguments(L, cudalua_check(L, 1, &cudalua_entry_class), 2, 1);
  return 0;
}

const cudalua_class cudalua_entry_class = {
    .name = "entry",
    .size = sizeof(cudalua_entry_object),
    .user_values = CUDALUA_ENTRY_DTYPES,
    .metamethods = (const luaL_Reg[]){{"__gc", entry_free}, {0}},
    .methods = (const luaL_Reg[]){{"free", entry_free},
                                  {"report", entry_report},
                                  {"check", entry_check},
                                  {"set_line_reads", entry_set_line_reads},
                                  {"set_notes", entry_set_notes},
                                  {"make_random", entry_make_random},
                                  {"give_heaps", entry_give_heaps},
                                  {"fault_at_caller", entry_fault_at_caller},
                                  {"make_cooperative", entry_make_cooperative},
                                  {"suspect_grid_sync", entry_suspect_grid_sync},
                                  {0}},
};

/* Each fact of a type's code reaches up to the next. */
#define FROM_TO(first, next) CUDALUA_MASK(CUDALUA_CODE_##first, CUDALUA_CODE_##next - CUDALUA_CODE_##first)
static const cudalua_constant code_bits[] = {{"element", FROM_TO(ELEMENT, FORM)},
                                             {"form", FROM_TO(FORM, CONST)},
                                             {"is_const", FROM_TO(CONST, ANY_SIGN)},
                                             {"any_sign", FROM_TO(ANY_SIGN, RANK)},
                                             {"lanes", FROM_TO(LANES, ALIGN)},
                                             {"alignment", FROM_TO(ALIGN, SIZE)},
                                             {"size", CUDALUA_MASK(CUDALUA_CODE_SIZE, 31)},
                                             {0}};
static const cudalua_constant code_values[] = {{"void", CUDALUA_ELEMENT_VOID},    {"other", CUDALUA_ELEMENT_OTHER},
                                               {"pointer", CUDALUA_FORM_POINTER}, {"array", CUDALUA_FORM_ARRAY},
                                               {"rows", CUDALUA_FORM_ROWS},       {0}};

void cudalua_open_code(lua_State *L) {
  static const luaL_Reg functions[] = {{"build", core_build},
                                       {"toolchain", core_toolchain},
                                       {"cache", core_cache},
                                       {"load", core_load},
                                       {"entry", core_entry},
                                       {"variable", core_variable},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_set_constants(L, "code_bits", code_bits);
  cudalua_set_constants(L, "code_values", code_values);
  cudalua_define_class(L, &handle_class);
  cudalua_define_class(L, &cudalua_entry_class);
}
