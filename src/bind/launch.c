/* Kernels and launchers as users hold them. `kernel[{grid, block}]` makes a launcher, and calling that
   goes straight to the entry that the kernel is bound to, or else to the kernel's launch function, in Lua. */
#include "bind/code.h"
#include "bind/guard.h"

#include <limits.h>
#include <string.h>

enum { KERNEL_STATE = 1, KERNEL_LAUNCH, KERNEL_LAUNCHER, KERNEL_BOUND, KERNEL_GUARD, KERNEL_FUNCTION };

typedef struct kernel_object {
  cudalua_header header;
  cudalua_device_object *target;
  cudalua_entry_object *bound;
  const cudalua_guard *guard; /* a Lua kernel's entry suits only what its guard passes, */
  lua_Integer traits, mask;   /* and only the launches whose traits have these values under this mask */
  const cudalua_plan *last;   /* that of its last launcher, which serves again for an equal one */
} kernel_object;

enum { LAUNCHER_KERNEL = 1, LAUNCHER_STREAM };

typedef struct launcher_object {
  cudalua_header header;
  cudalua_plan plan;
  lua_Integer traits;
  kernel_object *kernel;
} launcher_object;

static const cudalua_class kernel_class, launcher_class;

static int64_t check_side(lua_State *L, int index, const char *what, lua_Integer least) {
  lua_Integer side;
  if (!cudalua_to_integer(L, index, &side) || side < least)
    cudalua_raise(L, "%s is an integer, or a list of 1 to 3 integers, each at least %d; got %s%s", what, (int)least,
                  cudalua_describe(L, index),
                  lua_isinteger(L, index) || lua_type(L, index) != LUA_TNUMBER
                      ? ""
                      : "\n  round up with (n + block - 1) // block");
  return side;
}

static int check_side_list(lua_State *L, int index, const char *what, lua_Integer least, int64_t sides[3]) {
  int count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) count++;
  if (count < 1 || count > 3 || lua_rawlen(L, index) != (lua_Unsigned)count)
    cudalua_raise(L, "%s is an integer, or a list of 1 to 3 integers; got another table", what);
  for (int axis = 0; axis < count; axis++) {
    lua_rawgeti(L, index, axis + 1);
    sides[axis] = check_side(L, -1, what, least);
    lua_pop(L, 1);
  }
  return count;
}

/* Returns how many sides were given. */
static inline int check_sides(lua_State *L, int index, const char *what, lua_Integer least, int64_t sides[3]) {
  sides[1] = sides[2] = 1;
  if (lua_isinteger(L, index) && (sides[0] = lua_tointeger(L, index)) >= least) return 1;
  if (lua_istable(L, index)) return check_side_list(L, index, what, least, sides);
  sides[0] = check_side(L, index, what, least);
  return 1;
}

static void read_cluster(lua_State *L, unsigned char cluster[3]) {
  int64_t sides[3];
  check_sides(L, lua_gettop(L), "a cluster", 1, sides);
  for (int axis = 0; axis < 3; axis++) {
    if (sides[axis] > UCHAR_MAX)
      cudalua_raise(
          L, "the cluster's %c extent is %lld, which no GPU allows\n  it counts blocks, and 8 in all is portable",
          "xyz"[axis], (long long)sides[axis]);
    cluster[axis] = (unsigned char)sides[axis];
  }
}

/* The key and its value are on top of the stack. */
static void read_option(lua_State *L, cudalua_plan *plan) {
  const char *key = lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "";
  lua_Integer bytes;
  if (strcmp(key, "stream") == 0) {
    plan->stream = cudalua_test(L, -1, &cudalua_stream_class);
    if (!plan->stream) cudalua_raise(L, "'stream' is a stream from cuda.stream(), got %s", cudalua_describe(L, -1));
  } else if (strcmp(key, "shared") == 0) {
    if (!cudalua_to_integer(L, -1, &bytes) || bytes < 0)
      cudalua_raise(L, "'shared' is a count of bytes, got %s", cudalua_describe(L, -1));
    plan->configuration.shared_bytes = bytes;
  } else if (strcmp(key, "cooperative") == 0) {
    if (!lua_isboolean(L, -1)) cudalua_raise(L, "'cooperative' is a boolean, got %s", cudalua_describe(L, -1));
    plan->configuration.together.is_cooperative = lua_toboolean(L, -1);
    plan->configuration.together.is_not_cooperative = !lua_toboolean(L, -1);
  } else if (strcmp(key, "cluster") == 0) read_cluster(L, plan->configuration.together.cluster);
  else {
    cudalua_push_callback(L, "refuse_launch_key");
    lua_pushvalue(L, -3);
    lua_call(L, 1, 0);
  }
}

static void read_plan(lua_State *L, int index, cudalua_plan *plan) {
  cudalua_configuration *configuration = &plan->configuration;
  int found = 0, value = lua_gettop(L) + 2;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    lua_Integer key = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    if (key == 1) check_sides(L, value, "a grid", 0, configuration->grid);
    else if (key == 2) check_sides(L, value, "a block", 1, configuration->block);
    else read_option(L, plan);
    found += key != 0;
  }
  if (found != 2) cudalua_raise(L, "a launch needs a grid and a block: kernel[{grid, block}](...)");
}

/* In a shape, the last extent is x. */
static void read_cover(lua_State *L, int index, cudalua_configuration *configuration) {
  int64_t extents[3];
  int count = check_sides(L, index, "the shape for 'forall'", 0, extents);
  for (int axis = 0; axis < 3; axis++) configuration->grid[axis] = axis < count ? extents[count - 1 - axis] : 1;
  configuration->covers = true;
}

static bool are_equal(const cudalua_plan *a, const cudalua_plan *b) {
  return cudalua_same_configuration(&a->configuration, &b->configuration) && a->stream == b->stream;
}

/* Has no axis as many as CUDALUA_SMALL threads? */
static bool is_small(const cudalua_configuration *configuration) {
  enum { LARGEST_SIDE = 1024 };
  for (int axis = 0; axis < 3; axis++) {
    int64_t count = configuration->grid[axis], side = configuration->block[axis];
    if (count >= CUDALUA_SMALL || side > LARGEST_SIDE ||
        (configuration->covers ? count + LARGEST_SIDE : count * side) >= CUDALUA_SMALL)
      return false;
  }
  return true;
}

/* What a Lua kernel may be specialised on: whether the launch is small, and a bound on each side of its blocks. */
enum { TRAIT_SMALL, TRAIT_SIDES, SIDE_BITS = 12 };

static const cudalua_constant launch_bits[] = {{"is_small", CUDALUA_MASK(TRAIT_SMALL, 1)},
                                               {"x", CUDALUA_MASK(TRAIT_SIDES, SIDE_BITS)},
                                               {"y", CUDALUA_MASK(TRAIT_SIDES + SIDE_BITS, SIDE_BITS)},
                                               {"z", CUDALUA_MASK(TRAIT_SIDES + 2 * SIDE_BITS, SIDE_BITS)},
                                               {0}};

/* The length of a block of one axis may follow the data. It is rounded up to a power of two, or to whole warps, so that
   few kernels are compiled. */
static int64_t rounded_length(int64_t length) {
  int64_t rounded = 1;
  while (rounded < length) rounded += rounded < 32 ? rounded : 32;
  return rounded;
}

/* The sides are 0 where cudalua chooses the block. */
static lua_Integer traits_of(const cudalua_configuration *configuration) {
  if (!is_small(configuration)) return 0;
  const int64_t *block = configuration->block;
  lua_Integer traits = 1 << TRAIT_SMALL;
  for (int axis = 0; axis < 3 && !configuration->covers; axis++)
    traits |= (block[1] * block[2] == 1 ? rounded_length(block[axis]) : block[axis])
              << (TRAIT_SIDES + axis * SIDE_BITS);
  return traits;
}

/* For the kernel at index 1. Any stream is in the table at index 2. */
static int push_launcher(lua_State *L, const cudalua_plan *plan) {
  kernel_object *kernel = cudalua_check(L, 1, &kernel_class);
  if (kernel->last && are_equal(kernel->last, plan)) {
    lua_getiuservalue(L, 1, KERNEL_LAUNCHER);
    return 1;
  }
  if (plan->stream) lua_getfield(L, 2, "stream");
  else lua_pushnil(L);
  launcher_object *launcher = cudalua_new(L, &launcher_class);
  launcher->plan = *plan;
  launcher->traits = traits_of(&plan->configuration);
  launcher->kernel = kernel;
  lua_insert(L, -2);
  lua_setiuservalue(L, -2, LAUNCHER_STREAM);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, LAUNCHER_KERNEL);
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, 1, KERNEL_LAUNCHER);
  kernel->last = &launcher->plan;
  return 1;
}

static int kernel_index(lua_State *L) {
  int type = lua_type(L, 2);
  if (type == LUA_TSTRING) return cudalua_index_member(L);
  if (type != LUA_TTABLE)
    cudalua_raise(L, "a kernel is indexed with a table, got %s\n  launch it as kernel[{grid, block}](...)",
                  cudalua_describe(L, 2));
  cudalua_plan plan = {0};
  read_plan(L, 2, &plan);
  return push_launcher(L, &plan);
}

static int kernel_forall(lua_State *L) {
  cudalua_check(L, 1, &kernel_class);
  if (lua_gettop(L) != 2) cudalua_raise(L, "'forall' takes one count or one shape: kernel:forall(n)(...)");
  cudalua_plan plan = {0};
  read_cover(L, 2, &plan.configuration);
  return push_launcher(L, &plan);
}

static const cudalua_class kernel_class = {
    .name = "kernel",
    .size = sizeof(kernel_object),
    .user_values = KERNEL_FUNCTION,
    .metamethods = (const luaL_Reg[]){{"__index", kernel_index}, {0}},
    .methods = (const luaL_Reg[]){{"forall", kernel_forall}, {0}},
};

/* A target names a kind of device, so the current device is used when it is of that kind. */
static cudalua_device_object *device_for(lua_State *L, const cudalua_state *state, cudalua_device_object *target) {
  if (!target) return cudalua_current_device(L, state);
  cudalua_device_object *chosen = cudalua_choice_of(L, state).device;
  return chosen && chosen->device->ops == target->device->ops ? chosen : target;
}

static cudalua_device_object *device_of_stream(lua_State *L, const cudalua_stream_object *stream,
                                               const cudalua_device_object *target) {
  if (target && target->device->ops != stream->device->device->ops)
    cudalua_raise(L, "the kernel's target is '%s', and the stream is on %s", target->device->kind,
                  stream->device->device->label);
  return stream->device;
}

/* The stack holds the launcher and the arguments. False, with the stack as it was, if the guard rejects them.
   A guard can run code that binds the kernel anew, so the entry and the guard are held on the stack meanwhile. */
static bool launch_guarded(lua_State *L, const launcher_object *launcher) {
  const kernel_object *kernel = launcher->kernel;
  const cudalua_entry_object *bound = kernel->bound;
  if ((launcher->traits & kernel->mask) != kernel->traits) return false;
  int given = lua_gettop(L), top = cudalua_guard_prepare(L, kernel->guard, given);
  if (!top) return false;
  int kernel_at = top + 1, entry_at = top + 2, function_at = top + 4;
  lua_getiuservalue(L, 1, LAUNCHER_KERNEL);
  lua_getiuservalue(L, kernel_at, KERNEL_BOUND);
  lua_getiuservalue(L, kernel_at, KERNEL_GUARD);
  lua_getiuservalue(L, kernel_at, KERNEL_FUNCTION);
  int first = cudalua_guard_run(L, kernel->guard, function_at, true);
  if (first) cudalua_launch_with(L, bound, &launcher->plan, first, entry_at);
  else lua_settop(L, given);
  return first != 0;
}

/* Seeing to pending results can run code that frees the kernel, so its entry is then held on the stack. */
static void launch_bound(lua_State *L, const launcher_object *launcher) {
  int first = 2;
  if (!LIST_EMPTY(&launcher->header.state->client.fusion.pendings)) {
    lua_getiuservalue(L, 1, LAUNCHER_KERNEL);
    lua_getiuservalue(L, -1, KERNEL_BOUND);
    lua_insert(L, first++);
    lua_pop(L, 1);
  }
  cudalua_launch_with(L, launcher->kernel->bound, &launcher->plan, first, 0);
}

/* The launch function takes the device, the launch's traits, the launcher and the arguments. */
static int launcher_call(lua_State *L) {
  const launcher_object *launcher = cudalua_check(L, 1, &launcher_class);
  cudalua_device_object *target = launcher->kernel->target;
  cudalua_device_object *device = launcher->plan.stream ? device_of_stream(L, launcher->plan.stream, target)
                                                        : device_for(L, launcher->header.state, target);
  const cudalua_entry_object *bound = launcher->kernel->bound;
  bool is_bound = bound && bound->device == device && bound->entry;
  if (is_bound && launcher->kernel->guard) {
    if (launch_guarded(L, launcher)) return 0;
  } else if (is_bound && !bound->entry->takes_structs) {
    launch_bound(L, launcher);
    return 0;
  }
  int count = lua_gettop(L);
  lua_getiuservalue(L, 1, 1);
  lua_getiuservalue(L, -1, KERNEL_LAUNCH);
  lua_replace(L, -2);
  cudalua_push_device(L, device->device);
  lua_pushinteger(L, launcher->traits);
  lua_rotate(L, 1, 3);
  lua_call(L, count + 2, 0);
  return 0;
}

static void add_sides(cudalua_text *text, const int64_t sides[3]) {
  cudalua_text_format(text, "{%lld, %lld, %lld}", (long long)sides[0], (long long)sides[1], (long long)sides[2]);
}

static int launcher_tostring(lua_State *L) {
  const cudalua_configuration *configuration =
      &((launcher_object *)cudalua_check(L, 1, &launcher_class))->plan.configuration;
  cudalua_text *text = cudalua_push_scratch(L, 1);
  lua_getiuservalue(L, 1, 1);
  cudalua_text_format(text, "launch of %s with %s ", luaL_tolstring(L, -1, NULL),
                      configuration->covers ? "threads" : "grid");
  add_sides(text, configuration->grid);
  if (!configuration->covers) {
    cudalua_text_format(text, " and block ");
    add_sides(text, configuration->block);
  }
  lua_pushstring(L, cudalua_text_string(text));
  return 1;
}

static const cudalua_class launcher_class = {
    .name = "launcher",
    .size = sizeof(launcher_object),
    .user_values = LAUNCHER_STREAM,
    .metamethods = (const luaL_Reg[]){{"__call", launcher_call}, {"__tostring", launcher_tostring}, {0}},
};

static int core_new_kernel(lua_State *L) {
  lua_settop(L, 3);
  kernel_object *kernel = cudalua_new(L, &kernel_class);
  kernel->target = cudalua_test(L, 3, &cudalua_device_class);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, KERNEL_STATE);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, KERNEL_LAUNCH);
  return 1;
}

static int core_kernel_state(lua_State *L) {
  cudalua_check(L, 1, &kernel_class);
  lua_getiuservalue(L, 1, KERNEL_STATE);
  return 1;
}

static int core_device_for(lua_State *L) {
  cudalua_push_device(L, device_for(L, cudalua_state_of(L), cudalua_test(L, 1, &cudalua_device_class))->device);
  return 1;
}

/* Takes a kernel and its entry, or nil. For a Lua kernel, the guard, the function, the traits and the mask follow.
   The guard must be one that was made for that function's code. */
static int core_bind(lua_State *L) {
  kernel_object *kernel = cudalua_check(L, 1, &kernel_class);
  lua_settop(L, 6);
  kernel->bound = cudalua_test(L, 2, &cudalua_entry_class);
  kernel->guard = cudalua_guard_unwrap(L, 3);
  kernel->traits = lua_tointeger(L, 5);
  kernel->mask = lua_tointeger(L, 6);
  lua_pop(L, 2);
  for (int value = KERNEL_FUNCTION; value >= KERNEL_BOUND; value--) lua_setiuservalue(L, 1, value);
  return 0;
}

/* Takes an entry, then a launcher or the table that would make one, then the arguments. */
static int core_launch(lua_State *L) {
  const cudalua_entry_object *object = cudalua_check(L, 1, &cudalua_entry_class);
  const launcher_object *launcher = cudalua_test(L, 2, &launcher_class);
  cudalua_plan plan = {0};
  if (!launcher) read_plan(L, 2, &plan);
  cudalua_launch_with(L, object, launcher ? &launcher->plan : &plan, 3, 1);
  return 0;
}

/* Takes an entry, a launcher, and a guard's results. Launches, and returns true, if the first of those is true. */
static int core_launch_if(lua_State *L) {
  const cudalua_entry_object *object = cudalua_check(L, 1, &cudalua_entry_class);
  const launcher_object *launcher = cudalua_check(L, 2, &launcher_class);
  bool fits = lua_toboolean(L, 3);
  if (fits) cudalua_launch_with(L, object, &launcher->plan, 4, 1);
  lua_pushboolean(L, fits);
  return 1;
}

/* What `forall` makes, but for no kernel, and its traits. */
static int core_cover(lua_State *L) {
  launcher_object *launcher = cudalua_new(L, &launcher_class);
  read_cover(L, 1, &launcher->plan.configuration);
  lua_pushinteger(L, traits_of(&launcher->plan.configuration));
  return 2;
}

/* Takes the table that would make a launcher. */
static int core_launch_traits(lua_State *L) {
  cudalua_plan plan = {0};
  read_plan(L, 1, &plan);
  lua_pushinteger(L, traits_of(&plan.configuration));
  return 1;
}

/* Takes an entry, and such a table. */
static int core_max_blocks(lua_State *L) {
  cudalua_plan plan = {0};
  read_plan(L, 2, &plan);
  const cudalua_entry_object *object = cudalua_check(L, 1, &cudalua_entry_class);
  cudalua_context_of(L, object->device);
  if (!object->entry) cudalua_raise(L, "attempt to use a kernel that was freed");
  cudalua_error error;
  int most;
  if (!cudalua_entry_max_blocks(object->entry, &plan.configuration, &most, &error)) cudalua_raise_error(L, &error);
  lua_pushinteger(L, most);
  return 1;
}

static int core_seed(lua_State *L) {
  cudalua_state *state = cudalua_state_of(L);
  cudalua_client *client = &state->client;
  cudalua_attend_recording(L, state);
  if (client->recording)
    cudalua_raise(L, "cannot seed inside cuda.graph, whose draws are fresh at each launch\n  seed before launching it");
  client->key_counter = cudalua_mix((uint64_t)luaL_checkinteger(L, 1));
  return 0;
}

void cudalua_open_launches(lua_State *L) {
  static const luaL_Reg functions[] = {{"new_kernel", core_new_kernel},
                                       {"kernel_state", core_kernel_state},
                                       {"device_for", core_device_for},
                                       {"bind", core_bind},
                                       {"launch", core_launch},
                                       {"launch_if", core_launch_if},
                                       {"cover", core_cover},
                                       {"launch_traits", core_launch_traits},
                                       {"max_blocks", core_max_blocks},
                                       {"seed", core_seed},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_set_constants(L, "launch_bits", launch_bits);
  cudalua_define_class(L, &kernel_class);
  cudalua_define_class(L, &launcher_class);
}
