/* The plans of outside libraries. Each is the lender of an empty buffer, which is given back by destroying it. So a
   plan lasts while a graph or pending work needs it, and is used by one stream at a time, as any buffer is. */
#include "bind/plan.h"

#include "core/loan.h"

#include <stdlib.h>

struct cudalua_plan {
  cudalua_device *device;
  const cudalua_routine *destroy;
  bool is_set;
  cudalua_argument value;
};

typedef struct plan_object {
  cudalua_header header;
  cudalua_buffer *buffer; /* null once freed */
} plan_object;

static const cudalua_class plan_class;
/* Its address is the registry's key for the cache. */
static const char cache_key;

static void destroy_plan(void *lender) {
  cudalua_plan *plan = lender;
  cudalua_invocation invocation = {.routine = plan->destroy, .repeats = 1, .arguments = {plan->value}};
  cudalua_call call = cudalua_invocation_call(&invocation);
  call.gives_back = true;
  cudalua_error ignored;
  if (plan->is_set) plan->device->ops->call_now(plan->device, &call, &ignored);
  free(plan);
}

static bool attach_plan(plan_object *object, cudalua_context *context, const cudalua_routine *destroy,
                        cudalua_error *error) {
  cudalua_plan *plan = malloc(sizeof *plan);
  if (!plan) return cudalua_fail_memory(error);
  *plan = (cudalua_plan){.device = context->device, .destroy = destroy};
  object->buffer = cudalua_buffer_borrow(context, NULL, destroy_plan, plan, error);
  if (!object->buffer) free(plan);
  return object->buffer != NULL;
}

cudalua_plan *cudalua_push_plan(lua_State *L, cudalua_device_object *device, const cudalua_routine *destroy) {
  cudalua_context *context = cudalua_context_of(L, device);
  plan_object *object = cudalua_new(L, &plan_class);
  cudalua_error error;
  cudalua_loans_sweep(context->client);
  cudalua_succeed(L, attach_plan(object, context, destroy, &error), &error);
  return object->buffer->storage->lender;
}

void cudalua_plan_set(cudalua_plan *plan, cudalua_argument value) {
  plan->value = value;
  plan->is_set = true;
}

cudalua_access cudalua_plan_use(lua_State *L, int index, const cudalua_context *context, cudalua_argument *value) {
  cudalua_buffer *buffer = ((plan_object *)cudalua_check(L, index, &plan_class))->buffer;
  luaL_argcheck(L, buffer && buffer->context == context, index, "it was freed, or is on another device");
  *value = ((const cudalua_plan *)buffer->storage->lender)->value;
  return cudalua_whole_access(buffer, true);
}

/* A plan that is about to be used is in some function's variable, so the collector leaves it. */
void cudalua_drop_plans(lua_State *L) {
  luaL_checkstack(L, 4, NULL);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &cache_key);
  bool had_some = false;
  for (lua_pushnil(L); lua_next(L, -2); had_some = true) {
    lua_pushvalue(L, -2);
    lua_pushnil(L);
    lua_rawset(L, -5);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  if (!had_some) return;
  lua_gc(L, LUA_GCCOLLECT);
  cudalua_loans_sweep(&cudalua_state_of(L)->client);
}

static int plan_free(lua_State *L) {
  plan_object *object = cudalua_check_owner(L, &plan_class);
  cudalua_buffer *buffer = object->buffer;
  object->buffer = NULL;
  if (buffer && !object->header.state->closed) cudalua_buffer_release(buffer, false);
  return 0;
}

static const cudalua_class plan_class = {
    .name = "plan",
    .size = sizeof(plan_object),
    .metamethods = (const luaL_Reg[]){{"__gc", plan_free}, {0}},
    .methods = (const luaL_Reg[]){{"free", plan_free}, {0}},
};

void cudalua_open_plans(lua_State *L) {
  cudalua_define_class(L, &plan_class);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &cache_key);
  lua_setfield(L, -2, "plans");
}
