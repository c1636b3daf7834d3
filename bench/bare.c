/* The baselines that are written in C, as a Lua module, so that they share a process with what they measure. */
#include "cuda/api.h"

#include <dlfcn.h>
#include <lauxlib.h>

static struct { CUDALUA_DRIVER_FUNCTIONS(CUDALUA_DECLARE_FUNCTION) } driver;
static void *context, *stream, *function, *x, *y;

static void check(lua_State *L, int result) {
  if (result != 0) luaL_error(L, "a driver call failed with %d", result);
}

static void *address(lua_State *L, int index) {
  return (void *)luaL_checkinteger(L, index); /* NOLINT(performance-no-int-to-ptr) */
}

static int bare_create_context(lua_State *L) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  int (*find)(const char *, void **, int, unsigned long long, int *);
  *(void **)&find = dlsym(library, "cuGetProcAddress_v2");
#define FIND(name, parameters) find(#name, (void **)&driver.name, CUDALUA_DRIVER_API_VERSION, 0, NULL);
  CUDALUA_DRIVER_FUNCTIONS(FIND)
  check(L, driver.cuInit(0));
  check(L, driver.cuDevicePrimaryCtxRetain(&context, 0));
  return 0;
}

/* Takes a CUBIN with saxpy(float, const float *, float *, int), and the addresses of x and y. */
static int bare_prepare(lua_State *L) {
  void *module;
  bare_create_context(L);
  check(L, driver.cuCtxPushCurrent(context));
  check(L, driver.cuStreamCreate(&stream, 1));
  check(L, driver.cuModuleLoadDataEx(&module, luaL_checkstring(L, 1), 0, NULL, NULL));
  check(L, driver.cuModuleGetFunction(&function, module, "saxpy"));
  check(L, driver.cuCtxPopCurrent(&context));
  x = address(L, 2);
  y = address(L, 3);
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

static int bare_mandelbrot(lua_State *L) {
  int *out = address(L, 1), side = (int)luaL_checkinteger(L, 2);
  double pixel = 3.0 / side;
#pragma omp parallel for schedule(dynamic)
  for (int row = 0; row < side; row++) {
    for (int column = 0; column < side; column++) {
      double re = 0, im = 0, cx = column * pixel - 2, cy = row * pixel - 1.5;
      int i = 0;
      for (; i < 256 && re * re + im * im < 4; i++) {
        double next = re * re - im * im + cx;
        im = 2 * re * im + cy, re = next;
      }
      out[row * side + column] = i;
    }
  }
  return 0;
}

static int bare_read_list(lua_State *L) {
  double *to = address(L, 2);
  for (lua_Integer i = 1, count = luaL_len(L, 1); i <= count; i++) {
    lua_rawgeti(L, 1, i);
    to[i - 1] = lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  return 0;
}

static int bare_make_list(lua_State *L) {
  const double *from = address(L, 1);
  int count = (int)luaL_checkinteger(L, 2);
  lua_createtable(L, count, 0);
  for (int i = 1; i <= count; i++) {
    lua_pushnumber(L, from[i - 1]);
    lua_rawseti(L, -2, i);
  }
  return 1;
}

__attribute__((visibility("default"))) int luaopen_bare(lua_State *L);
int luaopen_bare(lua_State *L) {
  static const luaL_Reg functions[] = {{"prepare", bare_prepare},
                                       {"launch", bare_launch},
                                       {"create_context", bare_create_context},
                                       {"mandelbrot", bare_mandelbrot},
                                       {"read_list", bare_read_list},
                                       {"make_list", bare_make_list},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
