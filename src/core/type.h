/* The dtypes, and single values of them. */
#ifndef CUDALUA_TYPE_H
#define CUDALUA_TYPE_H

#include "abi.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CUDALUA_TYPE_COUNT (CUDALUA_ELEMENT_COMPLEX128 + 1)
#define CUDALUA_LARGEST_SCALAR 16

typedef enum cudalua_kind {
  CUDALUA_KIND_BOOL,
  CUDALUA_KIND_SIGNED,
  CUDALUA_KIND_UNSIGNED,
  CUDALUA_KIND_FLOAT,
  CUDALUA_KIND_COMPLEX,
  CUDALUA_KIND_STRUCT,
  CUDALUA_KIND_POINTER /* only a struct's field has it */
} cudalua_kind;

typedef struct cudalua_type {
  const char *name;
  const char *c_name;
  size_t size;
  enum cudalua_element element;
  cudalua_kind kind;
  int number; /* among its Lua state's dtypes: `element`, for those that are built in */
  size_t alignment;
  bool has_pointers;
  const struct cudalua_type *target; /* a pointer's */
  int field_count;
  const struct cudalua_field *fields;
} cudalua_type;

typedef struct cudalua_field {
  const char *name;
  const cudalua_type *type;
  size_t offset;
  size_t count; /* 0 unless it is a fixed-size array */
} cudalua_field;

extern const cudalua_type cudalua_types[CUDALUA_TYPE_COUNT];

/* A number or a boolean at the widest of its kind. Booleans and unsigned values use `integer` too. */
typedef struct cudalua_scalar {
  cudalua_kind kind;
  union {
    int64_t integer;
    double real;
  };
  double imag;
} cudalua_scalar;

cudalua_scalar cudalua_scalar_load(const cudalua_type *type, const void *from);
/* Casts: integers wrap; floats truncate toward zero and saturate, NaN giving 0. */
void cudalua_scalar_store(const cudalua_type *type, void *to, const cudalua_scalar *value);
/* Can a value that comes from Lua be stored with no loss but a float's rounding? */
bool cudalua_scalar_fits(const cudalua_type *type, const cudalua_scalar *value);

#endif
