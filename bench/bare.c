/* The baselines that are written in C, as a Lua module, so that they share a process with what they measure. */
#include "cuda/api.h"

#include <dlfcn.h>
#include <lauxlib.h>

static struct { CUDALUA_DRIVER_FUNCTIONS(CUDALUA_DECLARE_FUNCTION) } driver;
static void *context, *stream, *function, *x, *y;

static void check(lua_State *L, int result) {
  if (result != 0) luaL_error(L, "a driver call failed with %d", result);
}

/* Takes a CUBIN with saxpy(float, const float *, float *, int), and the addresses of x and y. */
static int bare_prepare(lua_State *L) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW), *module;
  int (*find)(const char *, void **, int, unsigned long long, int *);
  *(void **)&find = dlsym(library, "cuGetProcAddress_v2");
#define FIND(name, parameters) find(#name, (void **)&driver.name, CUDALUA_DRIVER_API_VERSION, 0, NULL);
  CUDALUA_DRIVER_FUNCTIONS(FIND)
  check(L, driver.cuDevicePrimaryCtxRetain(&context, 0));
  check(L, driver.cuCtxPushCurrent(context));
  check(L, driver.cuStreamCreate(&stream, 1));
  check(L, driver.cuModuleLoadDataEx(&module, luaL_checkstring(L, 1), 0, NULL, NULL));
  check(L, driver.cuModuleGetFunction(&function, module, "saxpy"));
  check(L, driver.cuCtxPopCurrent(&context));
  x = (void *)luaL_checkinteger(L, 2); /* NOLINT(performance-no-int-to-ptr) */
  y = (void *)luaL_checkinteger(L, 3); /* NOLINT(performance-no-int-to-ptr) */
  return 0;
}

/* Launches that many times, with the context already current, and waits. */
static int bare_launch(lua_State *L) {
  float a = 1;
  int n = 32;
  void *arguments[] = {&a, &x, &y, &n};
  check(L, driver.cuCtxPushCurrent(context));
  for (lua_Integer i = luaL_checkinteger(L, 1); i > 0; i--)
    check(L, driver.cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, arguments, NULL));
  check(L, driver.cuStreamSynchronize(stream));
  check(L, driver.cuCtxPopCurrent(&context));
  return 0;
}

__attribute__((visibility("default"))) int luaopen_bare(lua_State *L);
int luaopen_bare(lua_State *L) {
  static const luaL_Reg functions[] = {{"prepare", bare_prepare}, {"launch", bare_launch}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
