/* The types that the compiler reports for parameters, and the checking and packing of arguments. */
#ifndef CUDALUA_PARAMETER_H
#define CUDALUA_PARAMETER_H

#include "core/view.h"

typedef struct cudalua_parameter {
  enum cudalua_form form;
  enum cudalua_element element;
  const cudalua_type *type; /* null unless the element is a dtype, or a vector of one */
  bool is_const, any_sign;
  int rank, lanes;
  size_t element_size, element_alignment;
  const cudalua_type *verified; /* the struct dtype that was last found to have the element's layout */
  uint64_t const_pointers;      /* bit n is set if that struct has a pointer to const at byte 8 n */
} cudalua_parameter;

static inline bool cudalua_parameter_may_be_struct(const cudalua_parameter *parameter) {
  return parameter->element == CUDALUA_ELEMENT_OTHER || parameter->lanes > 0;
}

/* Reads the codes in a signature's mangled name. Returns how many it has, and stores the first `room`. */
size_t cudalua_signature_codes(const char *symbol, uint64_t *codes, size_t room);
cudalua_parameter cudalua_parameter_decode(uint64_t code);
size_t cudalua_parameter_size(const cudalua_parameter *parameter);
size_t cudalua_parameter_alignment(const cudalua_parameter *parameter);

typedef struct cudalua_type_text {
  char text[128];
} cudalua_type_text;
/* As C++ spells it: "const float *". */
cudalua_type_text cudalua_format_parameter(const cudalua_parameter *parameter);
/* As messages spell it: "float32[:,:]". */
cudalua_type_text cudalua_format_array_type(const cudalua_type *type, int ndim);

typedef enum cudalua_mismatch {
  CUDALUA_MATCHES,
  CUDALUA_WRONG_KIND,
  CUDALUA_WRONG_VALUE,
  CUDALUA_WRONG_DTYPE,
  CUDALUA_WRONG_RANK,
  CUDALUA_NOT_CONTIGUOUS,
  CUDALUA_NOT_ALIGNED,
  CUDALUA_READ_ONLY,
  CUDALUA_NEEDS_ARRAY
} cudalua_mismatch;

/* Each writes the argument to `slot` if it matches. */
cudalua_mismatch cudalua_pack_scalar(const cudalua_parameter *parameter, const cudalua_scalar *value, void *slot);
cudalua_mismatch cudalua_pack_view(const cudalua_parameter *parameter, const cudalua_view *view, void *slot);
cudalua_mismatch cudalua_pack_null(const cudalua_parameter *parameter, void *slot);

#endif
