/* The dtypes, and single values of them. */
#include "core/type.h"

#include "half.h"

#include <math.h>
#include <string.h>

#define TYPE(ELEMENT, name, c_name, size, KIND)                                                                        \
  [CUDALUA_ELEMENT_##ELEMENT] = {name,                                                                                 \
                                 c_name,                                                                               \
                                 size,                                                                                 \
                                 CUDALUA_ELEMENT_##ELEMENT,                                                            \
                                 CUDALUA_KIND_##KIND,                                                                  \
                                 .number = CUDALUA_ELEMENT_##ELEMENT,                                                  \
                                 .alignment = (size)}

const cudalua_type cudalua_types[CUDALUA_TYPE_COUNT] = {
    TYPE(BOOL, "bool", "bool", 1, BOOL),
    TYPE(INT8, "int8", "signed char", 1, SIGNED),
    TYPE(INT16, "int16", "short", 2, SIGNED),
    TYPE(INT32, "int32", "int", 4, SIGNED),
    TYPE(INT64, "int64", "long long", 8, SIGNED),
    TYPE(UINT8, "uint8", "unsigned char", 1, UNSIGNED),
    TYPE(UINT16, "uint16", "unsigned short", 2, UNSIGNED),
    TYPE(UINT32, "uint32", "unsigned", 4, UNSIGNED),
    TYPE(UINT64, "uint64", "unsigned long long", 8, UNSIGNED),
    TYPE(FLOAT16, "float16", "cudalua::float16", 2, FLOAT),
    TYPE(BFLOAT16, "bfloat16", "cudalua::bfloat16", 2, FLOAT),
    TYPE(FLOAT32, "float32", "float", 4, FLOAT),
    TYPE(FLOAT64, "float64", "double", 8, FLOAT),
    TYPE(COMPLEX64, "complex64", "cudalua::complex<float>", 8, COMPLEX),
    TYPE(COMPLEX128, "complex128", "cudalua::complex<double>", 16, COMPLEX),
};

#define READ(T, from, i) (*(const T *)memcpy(&(T){0}, (const char *)(from) + (i) * sizeof(T), sizeof(T)))
#define WRITE(T, to, i, value) memcpy((char *)(to) + (i) * sizeof(T), &(T){(T)(value)}, sizeof(T))

static int fraction_bits(const cudalua_type *type) {
  return type->element == CUDALUA_ELEMENT_FLOAT16 ? CUDALUA_FLOAT16_FRACTION : CUDALUA_BFLOAT16_FRACTION;
}

static int64_t load_integer(const cudalua_type *type, const void *from) {
  bool is_signed = type->kind == CUDALUA_KIND_SIGNED;
  switch (type->size) {
  case 1: return is_signed ? (int64_t)READ(int8_t, from, 0) : (int64_t)READ(uint8_t, from, 0);
  case 2: return is_signed ? (int64_t)READ(int16_t, from, 0) : (int64_t)READ(uint16_t, from, 0);
  case 4: return is_signed ? (int64_t)READ(int32_t, from, 0) : (int64_t)READ(uint32_t, from, 0);
  default: return READ(int64_t, from, 0);
  }
}

cudalua_scalar cudalua_scalar_load(const cudalua_type *type, const void *from) {
  cudalua_scalar value = {.kind = type->kind};
  switch (type->element) {
  case CUDALUA_ELEMENT_BOOL: value.integer = READ(uint8_t, from, 0) != 0; break;
  case CUDALUA_ELEMENT_FLOAT16:
  case CUDALUA_ELEMENT_BFLOAT16:
    value.real = cudalua_half_to_double(READ(uint16_t, from, 0), fraction_bits(type));
    break;
  case CUDALUA_ELEMENT_COMPLEX64: value.imag = READ(float, from, 1); /* fall through */
  case CUDALUA_ELEMENT_FLOAT32: value.real = READ(float, from, 0); break;
  case CUDALUA_ELEMENT_COMPLEX128: value.imag = READ(double, from, 1); /* fall through */
  case CUDALUA_ELEMENT_FLOAT64: value.real = READ(double, from, 0); break;
  default: value.integer = load_integer(type, from);
  }
  return value;
}

static uint64_t highest(const cudalua_type *type) {
  return UINT64_MAX >> (64 - 8 * type->size + (type->kind == CUDALUA_KIND_SIGNED));
}

static int64_t lowest(const cudalua_type *type) {
  return type->kind == CUDALUA_KIND_SIGNED ? -(int64_t)highest(type) - 1 : 0;
}

static uint64_t saturate(const cudalua_type *type, double value) {
  if (value >= (double)highest(type)) return highest(type);
  if (value <= (double)lowest(type)) return (uint64_t)lowest(type);
  if (isnan(value)) return 0;
  return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

static void store_integer(const cudalua_type *type, void *to, const cudalua_scalar *value) {
  uint64_t bits = value->kind >= CUDALUA_KIND_FLOAT ? saturate(type, value->real) : (uint64_t)value->integer;
  switch (type->size) {
  case 1: WRITE(uint8_t, to, 0, bits); break;
  case 2: WRITE(uint16_t, to, 0, bits); break;
  case 4: WRITE(uint32_t, to, 0, bits); break;
  default: WRITE(uint64_t, to, 0, bits);
  }
}

/* A macro, so that an integer is rounded once, straight to T. */
#define REAL_PART(T, value)                                                                                            \
  ((value)->kind >= CUDALUA_KIND_FLOAT      ? (T)(value)->real                                                         \
   : (value)->kind == CUDALUA_KIND_UNSIGNED ? (T)(uint64_t)(value)->integer                                            \
                                            : (T)(value)->integer)

void cudalua_scalar_store(const cudalua_type *type, void *to, const cudalua_scalar *value) {
  switch (type->element) {
  case CUDALUA_ELEMENT_BOOL: WRITE(uint8_t, to, 0, REAL_PART(double, value) != 0 || value->imag != 0); break;
  case CUDALUA_ELEMENT_FLOAT16:
  case CUDALUA_ELEMENT_BFLOAT16:
    WRITE(uint16_t, to, 0, cudalua_half_from_double(REAL_PART(double, value), fraction_bits(type)));
    break;
  case CUDALUA_ELEMENT_COMPLEX64: WRITE(float, to, 1, value->imag); /* fall through */
  case CUDALUA_ELEMENT_FLOAT32: WRITE(float, to, 0, REAL_PART(float, value)); break;
  case CUDALUA_ELEMENT_COMPLEX128: WRITE(double, to, 1, value->imag); /* fall through */
  case CUDALUA_ELEMENT_FLOAT64: WRITE(double, to, 0, REAL_PART(double, value)); break;
  default: store_integer(type, to, value);
  }
}

bool cudalua_scalar_fits(const cudalua_type *type, const cudalua_scalar *value) {
  if (type->kind == CUDALUA_KIND_BOOL || value->kind == CUDALUA_KIND_BOOL) return type->kind == value->kind;
  if (type->kind >= CUDALUA_KIND_FLOAT) return value->kind <= type->kind;
  if (value->kind == CUDALUA_KIND_COMPLEX) return false;
  if (value->kind == CUDALUA_KIND_FLOAT)
    return value->real == floor(value->real) && value->real >= (double)lowest(type) &&
           value->real < (double)highest(type) + 1.0;
  /* Any Lua integer is the bit pattern of a uint64. */
  return type->size == 8 || (value->integer >= lowest(type) && value->integer <= (int64_t)highest(type));
}
