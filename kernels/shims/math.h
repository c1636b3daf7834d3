// Stands in for <math.h> and <cmath>. The functions themselves are built in.
#ifndef CUDALUA_SHIM_MATH_H
#define CUDALUA_SHIM_MATH_H

// Older NVRTCs lack the builtin, so there these are not constant expressions.
#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1209
#define CUDALUA_FLOAT_BITS(bits) __int_as_float(bits)
#else
#define CUDALUA_FLOAT_BITS(bits) __builtin_bit_cast(float, bits)
#endif

#ifndef INFINITY
#define INFINITY CUDALUA_FLOAT_BITS(0x7f800000)
#endif
#ifndef NAN
#define NAN CUDALUA_FLOAT_BITS(0x7fc00000)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL ((double)INFINITY)
#define HUGE_VALF INFINITY
#endif
#ifndef M_PI
#define M_PI 3.141592653589793
#endif
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

namespace std {
using ::abs, ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atan2, ::atanh, ::cbrt, ::ceil, ::copysign, ::cos;
using ::acosf, ::asinf, ::atan2f, ::atanf, ::ceilf, ::cosf, ::expf, ::fabsf, ::floorf, ::fmaf, ::fmaxf, ::fminf;
using ::cosh, ::erf, ::erfc, ::exp, ::exp2, ::expm1, ::fabs, ::fdim, ::floor, ::fma, ::fmax, ::fmin, ::fmod;
using ::fmodf, ::log10f, ::log2f, ::logf, ::powf, ::roundf, ::sinf, ::sqrtf, ::tanf, ::tanhf, ::truncf;
using ::frexp, ::hypot, ::isfinite, ::isinf, ::isnan, ::ldexp, ::lgamma, ::log, ::log10, ::log1p, ::log2;
using ::lround, ::modf, ::nearbyint, ::nextafter, ::pow, ::remainder, ::rint, ::round, ::signbit, ::sin;
using ::sinh, ::sqrt, ::tan, ::tanh, ::tgamma, ::trunc;
} // namespace std

#endif
