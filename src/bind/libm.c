/* The C library's math functions, which are what `cuda.math` computes with on the host. */
#include "bind/object.h"

#include <math.h>

// clang-format off
#define UNARY(X) \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(exp) X(exp2) \
  X(exp10) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sqrt) X(cbrt) X(erf) X(erfc) X(tgamma) X(lgamma) X(floor) \
  X(ceil) X(trunc) X(round) X(rint) X(nearbyint) X(fabs) X(logb)
#define BINARY(X) X(atan2) X(pow) X(hypot) X(fmod) X(remainder) X(fmin) X(fmax) X(fdim) X(copysign)
// clang-format on

#define DEFINE(name, ...)                                                                                              \
  static int libm_##name(lua_State *L) {                                                                               \
    lua_pushnumber(L, name(__VA_ARGS__));                                                                              \
    return 1;                                                                                                          \
  }
#define DEFINE_UNARY(name) DEFINE(name, luaL_checknumber(L, 1))
#define DEFINE_BINARY(name) DEFINE(name, luaL_checknumber(L, 1), luaL_checknumber(L, 2))

UNARY(DEFINE_UNARY)
BINARY(DEFINE_BINARY)
DEFINE(fma, luaL_checknumber(L, 1), luaL_checknumber(L, 2), luaL_checknumber(L, 3))

void cudalua_open_libm(lua_State *L) {
#define ROW(name) {#name, libm_##name},
  static const luaL_Reg functions[] = {UNARY(ROW) BINARY(ROW) ROW(fma){0}};
  luaL_newlib(L, functions);
  lua_setfield(L, -2, "libm");
}
