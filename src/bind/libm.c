/* The C library's math functions, which are what `cuda.math` computes with on the host. */
#include "bind/object.h"

#include <math.h>

#include "special.h"

// clang-format off
#define UNARY(X) \
  X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(exp) X(exp2) \
  X(exp10) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sqrt) X(cbrt) X(erf) X(erfc) X(tgamma) X(lgamma) X(floor) \
  X(ceil) X(trunc) X(round) X(rint) X(nearbyint) X(fabs) X(logb)
#define BINARY(X) X(atan2) X(pow) X(hypot) X(fmod) X(remainder) X(fmin) X(fmax) X(fdim) X(copysign) X(nextafter)
#define SPECIAL(X) X(sinpi) X(cospi) X(erfinv)
// clang-format on

#define DEFINE(name, result)                                                                                           \
  static int libm_##name(lua_State *L) {                                                                               \
    lua_pushnumber(L, result);                                                                                         \
    return 1;                                                                                                          \
  }
#define DEFINE_UNARY(name) DEFINE(name, name(luaL_checknumber(L, 1)))
#define DEFINE_BINARY(name) DEFINE(name, name(luaL_checknumber(L, 1), luaL_checknumber(L, 2)))
#define DEFINE_SPECIAL(name) DEFINE(name, cudalua_##name(luaL_checknumber(L, 1)))

UNARY(DEFINE_UNARY)
BINARY(DEFINE_BINARY)
SPECIAL(DEFINE_SPECIAL)
DEFINE(fma, fma(luaL_checknumber(L, 1), luaL_checknumber(L, 2), luaL_checknumber(L, 3)))
DEFINE(ldexp, scalbln(luaL_checknumber(L, 1), luaL_checkinteger(L, 2)))

static int libm_frexp(lua_State *L) {
  double x = luaL_checknumber(L, 1);
  int exponent;
  lua_pushnumber(L, frexp(x, &exponent));
  lua_pushinteger(L, isfinite(x) ? exponent : 0);
  return 2;
}

void cudalua_open_libm(lua_State *L) {
#define ROW(name) {#name, libm_##name},
  static const luaL_Reg functions[] = {UNARY(ROW) BINARY(ROW) SPECIAL(ROW) ROW(fma) ROW(ldexp) ROW(frexp){0}};
  luaL_newlib(L, functions);
  lua_setfield(L, -2, "libm");
}
