/* CUDA's math functions that the C library lacks, for the host and for the CPU device. Valid as C and C++, after the
   C library's own have been declared. */
#ifndef CUDALUA_SPECIAL_H
#define CUDALUA_SPECIAL_H

#define CUDALUA_PI 3.141592653589793

/* Exactly remainder(x, 2), in a fraction of its time. */
static inline double cudalua_within_turn(double x) {
  const double turn = x - 2 * rint(x / 2);
  return turn == 0 ? copysign(0.0, x) : turn;
}

/* Reducing the argument first keeps the zeros at the integers exact. */
static inline double cudalua_sinpi(double x) {
  const double turn = cudalua_within_turn(x);
  if (fabs(turn) == 1) return copysign(0.0, x);
  return sin(CUDALUA_PI * (fabs(turn) > 0.5 ? copysign(1.0, turn) - turn : turn));
}

static inline double cudalua_cospi(double x) { return cudalua_sinpi(0.5 - fabs(cudalua_within_turn(x))); }

/* Within a hundredth of erfinv, from 0 up to 1: its series at first, and then Winitzki's formula. */
static inline double cudalua_estimate_erfinv(double y) {
  if (y < 0.5) return sqrt(CUDALUA_PI) / 2 * y * (1 + CUDALUA_PI / 12 * y * y);
  const double shape = 0.147, logarithm = log((1 - y) * (1 + y));
  const double middle = 2 / (CUDALUA_PI * shape) + logarithm / 2;
  return sqrt(sqrt(middle * middle - logarithm / shape) - middle);
}

/* Halley's method triples the right digits at each turn. Near 1, only erfc has the digits to measure the error. */
static inline double cudalua_erfinv(double y) {
  const double size = fabs(y);
  if (!(size < 1)) return size == 1 ? y * __builtin_inf() : __builtin_nan("");
  double x = cudalua_estimate_erfinv(size);
  for (int turn = 0; turn < 3; turn++) {
    const double error = size < 0.5 ? erf(x) - size : 1 - size - erfc(x);
    x -= error / (2 / sqrt(CUDALUA_PI) * exp(-x * x) + x * error);
  }
  return copysign(x, y);
}

#undef CUDALUA_PI

#endif
