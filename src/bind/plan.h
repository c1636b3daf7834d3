/* A plan is something that an outside library makes and must destroy, such as cuFFT's for one shape. */
#ifndef CUDALUA_PLAN_H
#define CUDALUA_PLAN_H

#include "bind/device.h"
#include "core/access.h"
#include "core/routine.h"

typedef struct cudalua_plan cudalua_plan;

/* Pushes an object that owns nothing yet. `destroy` takes only the plan. */
cudalua_plan *cudalua_push_plan(lua_State *L, cudalua_device_object *device, const cudalua_routine *destroy);
void cudalua_plan_set(cudalua_plan *plan, cudalua_argument value);
/* Gives the value of the plan at an index, and the access that a command makes to it. */
cudalua_access cudalua_plan_use(lua_State *L, int index, const cudalua_context *context, cudalua_argument *value);

/* Destroys the plans that are only cached, once their work is done. It may run the collector. */
void cudalua_drop_plans(lua_State *L);

/* Adds the class, and the cache `plans`, to the core table. */
void cudalua_open_plans(lua_State *L);

#endif
