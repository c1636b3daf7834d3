/* The userdata that cudalua gives to Lua, and the errors that it raises. */
#ifndef CUDALUA_OBJECT_BINDING_H
#define CUDALUA_OBJECT_BINDING_H

#include "core/context.h"

#include <lauxlib.h>
#include <lua.h>

enum { CUDALUA_RECENT_PLACES = 256 };

/* One for each Lua state. */
typedef struct cudalua_state {
  cudalua_client client; /* first, so that it leads here */
  lua_State *main_thread;
  bool closed;
  bool is_command;       /* the process is the cudalua command, whose exit status and signals are ours to use */
  bool coroutines_chose; /* some coroutine has a choice of its own */
  struct cudalua_choice {
    struct cudalua_device_object *device;
    struct cudalua_stream_object *stream; /* null for the device's default one */
  } current;                              /* the main thread's */
  struct cudalua_recorder {
    struct cudalua_graph *graph; /* null unless cuda.graph is running its function */
    lua_State *thread;
    int depth;               /* of that thread's calls when it began */
    int collections_in_vain; /* see conflict.c */
  } recorder;
  enum { CUDALUA_FUSION_UNREAD, CUDALUA_FUSION_ON, CUDALUA_FUSION_OFF } fusion;
  bool is_releasing;                             /* see cudalua_compute_to_release */
  size_t unreported_bytes;                       /* of formulas, which the collector has not been told of */
  double collector_seconds, uncollected_seconds; /* see cudalua_collect_if_cheaper */
  struct cudalua_recent_place {
    int line;
    unsigned number;
  } recent_places[CUDALUA_RECENT_PLACES]; /* by line */
} cudalua_state;

typedef struct cudalua_class {
  const char *name; /* also what getmetatable gives, after "cudalua." */
  size_t size;
  int user_values;
  const luaL_Reg *metamethods, *methods, *properties;
} cudalua_class;

/* The first member of each userdata. Comparing `class_of` is quicker than looking a metatable up. */
typedef struct cudalua_header {
  const cudalua_class *class_of;
  cudalua_state *state;
} cudalua_header;

/* A hook or a finalizer may run in the midst of cuda.graph's function, and its work is no part of the graph. This
   turns the client's recording on or off to suit the code that is running now. */
void cudalua_attend_recording(lua_State *L, cudalua_state *state);
/* Tells the client's profile which line is running. */
void cudalua_attend_profile(lua_State *L, cudalua_client *client);
/* Both, if need be. Call it before work is queued or waited for. Returns the context. */
static inline cudalua_context *cudalua_attend(lua_State *L, cudalua_context *context) {
  cudalua_state *state = (cudalua_state *)context->client;
  if (state->recorder.graph) cudalua_attend_recording(L, state);
  if (state->client.profile) cudalua_attend_profile(L, &state->client);
  return context;
}

/* Raises once the state is closing. */
cudalua_state *cudalua_state_of(lua_State *L);
/* Adds {methods =, metatable =} to the `classes` of the core table, which is on top of the stack. */
void cudalua_define_class(lua_State *L, const cudalua_class *class_of);
/* Pushes a zeroed object. It gets its resource afterwards, so that no error can leak that. */
void *cudalua_new(lua_State *L, const cudalua_class *class_of);
void *cudalua_check(lua_State *L, int index, const cudalua_class *class_of);
/* The object at index 1, for a `free` that must also work while the state is closing. */
void *cudalua_check_owner(lua_State *L, const cudalua_class *class_of);

static inline void *cudalua_test(lua_State *L, int index, const cudalua_class *class_of) {
  cudalua_header *header = lua_touserdata(L, index);
  return header && lua_rawlen(L, index) == class_of->size && header->class_of == class_of ? header : NULL;
}

/* The body of __index for a string key. The class's members are the running closure's upvalue. */
int cudalua_index_member(lua_State *L);

/* Pushes a table that prints its contents. */
void cudalua_push_report(lua_State *L, int list_size, int fields);
void cudalua_push_weak_table(lua_State *L, const char *mode);
/* Pushes a userdata that owns `count` texts until it is closed or collected. */
cudalua_text *cudalua_push_scratch(lua_State *L, int count);

/* The message starts with "file:line: " for the innermost call that is in the user's code. */
_Noreturn void cudalua_raise(lua_State *L, const char *format, ...) CUDALUA_PRINTF(2, 3);
_Noreturn void cudalua_raise_error(lua_State *L, const cudalua_error *error);
/* The number by which the client knows that file and line; 0 if there is none. It makes no Lua object. */
unsigned cudalua_caller_place(lua_State *L, cudalua_client *client);
/* Pushes a value as messages show it: 1.5, "text", a table, float32[:] array. */
const char *cudalua_describe(lua_State *L, int index);
/* Raises "bad argument #n to 'function' (`expected` expected, got ...)". */
_Noreturn void cudalua_raise_argument(lua_State *L, int number, const char *function, const char *expected, int index);
/* Raises the error unless `ok`. */
static inline void cudalua_succeed(lua_State *L, bool ok, const cudalua_error *error) {
  if (!ok) cudalua_raise_error(L, error);
}
/* Raises if a method has more than `most` arguments after its object. */
void cudalua_limit_arguments(lua_State *L, const char *method, int most);
/* A float with an integer's value counts; a string does not. */
bool cudalua_to_integer(lua_State *L, int index, lua_Integer *value);

typedef struct cudalua_constant {
  const char *name;
  lua_Integer value;
} cudalua_constant;
#define CUDALUA_MASK(shift, bits) ((((lua_Integer)1 << (bits)) - 1) << (shift))
/* Sets a field of the table on top of the stack to a table of the constants, which end with a null name. */
void cudalua_set_constants(lua_State *L, const char *field, const cudalua_constant *constants);

/* Pushes one of the functions that lua/cudalua/init.lua has put in `core.callbacks`. */
void cudalua_push_callback(lua_State *L, const char *name);

/* Each adds its classes and functions to the core table, which is on top of the stack. */
void cudalua_open_objects(lua_State *L);
void cudalua_open_errors(lua_State *L);
void cudalua_open_devices(lua_State *L);
void cudalua_open_streams(lua_State *L);
void cudalua_open_graphs(lua_State *L);
void cudalua_open_profiles(lua_State *L);
void cudalua_open_values(lua_State *L);
void cudalua_open_structs(lua_State *L);
void cudalua_open_pointers(lua_State *L);
void cudalua_open_textures(lua_State *L);
void cudalua_open_arrays(lua_State *L);
void cudalua_open_transfers(lua_State *L);
void cudalua_open_operators(lua_State *L);
void cudalua_open_assignments(lua_State *L);
void cudalua_open_passes(lua_State *L);
void cudalua_open_tables(lua_State *L);
void cudalua_open_code(lua_State *L);
void cudalua_open_launches(lua_State *L);
void cudalua_open_guards(lua_State *L);
void cudalua_open_files(lua_State *L);
void cudalua_open_plots(lua_State *L);
void cudalua_open_archives(lua_State *L);
void cudalua_open_libm(lua_State *L);
void cudalua_open_numbers(lua_State *L);
void cudalua_open_nccl(lua_State *L);
void cudalua_open_routines(lua_State *L);
void cudalua_open_embedding(lua_State *L);
void cudalua_open_notices(lua_State *L);
void cudalua_open_readline(lua_State *L);
void cudalua_open_prompt(lua_State *L);

/* Chunks of the library's own Lua code have names that start with this. */
#define CUDALUA_CHUNK_PREFIX "=[cudalua]/"

#endif
