/* Conversions between double and the 16-bit float formats, for the host and for device code. */
#ifndef CUDALUA_HALF_H
#define CUDALUA_HALF_H

#define CUDALUA_FLOAT16_FRACTION 10
#define CUDALUA_BFLOAT16_FRACTION 7

typedef union cudalua_double_bits {
  double value;
  unsigned long long bits;
} cudalua_double_bits;

/* Rounds once, to nearest with ties to even. `fraction` is the format's count of fraction bits. */
static inline unsigned short cudalua_half_from_double(double value, int fraction) {
  cudalua_double_bits in = {value};
  unsigned sign = (unsigned)(in.bits >> 48) & 0x8000U;
  unsigned infinity = 0x7fffU >> fraction << fraction;
  if (value != value) return (unsigned short)(sign | infinity | 1U << (fraction - 1));
  int exponent = (int)(in.bits >> 52 & 0x7ff) - 1023 + (1 << (14 - fraction)) - 1;
  int dropped = 52 - fraction + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 53) return (unsigned short)sign;
  unsigned long long digits = (in.bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  unsigned long long kept = (digits + (1ULL << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  if (exponent > 1) kept += (unsigned long long)(exponent - 1) << fraction;
  return (unsigned short)(sign | (kept < infinity ? kept : infinity));
}

static inline double cudalua_half_to_double(unsigned short bits, int fraction) {
  int bias = (1 << (14 - fraction)) - 1;
  int exponent = (bits & 0x7fff) >> fraction;
  unsigned long long digits = bits & ((1U << fraction) - 1);
  cudalua_double_bits out = {0};
  if (exponent == 0) {
    out.bits = (unsigned long long)(1024 - bias - fraction) << 52;
    out.value *= (double)digits;
  } else {
    int widened = exponent == 2 * bias + 1 ? 0x7ff : exponent - bias + 1023;
    out.bits = (unsigned long long)widened << 52 | digits << (52 - fraction);
  }
  return bits & 0x8000 ? -out.value : out.value;
}

#endif
