/* The types that the compiler reports for parameters, and the checking and packing of arguments. */
#include "core/parameter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An unsigned long long template argument is mangled as "Ly", its decimal digits and "E". */
size_t cudalua_signature_codes(const char *symbol, uint64_t *codes, size_t room) {
  size_t count = 0;
  for (const char *at = strstr(symbol, "Ly"); at; at = strstr(at + 2, "Ly"), count++)
    if (count < room) codes[count] = strtoull(at + 2, NULL, 10);
  return count;
}

cudalua_parameter cudalua_parameter_decode(uint64_t code) {
  enum cudalua_element element = code >> CUDALUA_CODE_ELEMENT & 0xff;
  return (cudalua_parameter){.form = code >> CUDALUA_CODE_FORM & 3,
                             .element = element,
                             .type = element < CUDALUA_TYPE_COUNT ? &cudalua_types[element] : NULL,
                             .is_const = code >> CUDALUA_CODE_CONST & 1,
                             .any_sign = code >> CUDALUA_CODE_ANY_SIGN & 1,
                             .rank = (int)(code >> CUDALUA_CODE_RANK & 0xf),
                             .lanes = (int)(code >> CUDALUA_CODE_LANES & 0xf),
                             .element_alignment = code >> CUDALUA_CODE_ALIGN & 0xfff,
                             .element_size = code >> CUDALUA_CODE_SIZE};
}

size_t cudalua_parameter_size(const cudalua_parameter *parameter) {
  if (parameter->form == CUDALUA_FORM_VALUE) return parameter->element_size;
  return sizeof(void *) + 2 * (size_t)parameter->rank * sizeof(int64_t);
}

size_t cudalua_parameter_alignment(const cudalua_parameter *parameter) {
  return parameter->form == CUDALUA_FORM_VALUE && parameter->element_alignment ? parameter->element_alignment
                                                                               : sizeof(void *);
}

static void format_element(const cudalua_parameter *parameter, char *text, size_t size) {
  static const char *const vectors[CUDALUA_TYPE_COUNT] = {
      "",     "char",      "short",  "int",           "longlong", "uchar", "ushort",
      "uint", "ulonglong", "__half", "__nv_bfloat16", "float",    "double"};
  const cudalua_type *type = parameter->type;
  if (parameter->element == CUDALUA_ELEMENT_VOID) snprintf(text, size, "void");
  else if (parameter->verified && !type) snprintf(text, size, "%s", parameter->verified->name);
  else if (!type) snprintf(text, size, "<type of %zu bytes>", parameter->element_size);
  else if (parameter->lanes) snprintf(text, size, "%s%d", vectors[type->element], parameter->lanes);
  else if (parameter->any_sign) snprintf(text, size, "%s", type->size == 1 ? "char" : "enum");
  else snprintf(text, size, "%s", type->c_name);
}

cudalua_type_text cudalua_format_parameter(const cudalua_parameter *parameter) {
  cudalua_type_text result;
  char element[72];
  const char *qualifier = parameter->is_const ? "const " : "";
  format_element(parameter, element, sizeof element);
  if (parameter->form == CUDALUA_FORM_ARRAY)
    snprintf(result.text, sizeof result.text, "cudalua::array<%s%s, %d>", qualifier, element, parameter->rank);
  else
    snprintf(result.text, sizeof result.text, "%s%s%s", qualifier, element,
             parameter->form == CUDALUA_FORM_POINTER ? " *"
             : parameter->form == CUDALUA_FORM_ROWS  ? " **"
                                                     : "");
  return result;
}

cudalua_type_text cudalua_format_array_type(const cudalua_type *type, int ndim) {
  cudalua_type_text result;
  snprintf(result.text, sizeof result.text, "%s[%.*s]", type->name, 2 * ndim - 1, ":,:,:,:,:,:,:,:");
  return result;
}

/* The integer dtype of the same size and the other sign. */
static const cudalua_type *other_sign(const cudalua_type *type) {
  int distance = CUDALUA_ELEMENT_UINT8 - CUDALUA_ELEMENT_INT8;
  return type + (type->kind == CUDALUA_KIND_SIGNED ? distance : -distance);
}

/* cuFloatComplex and cuDoubleComplex are float2 and double2. */
static const cudalua_type *as_complex(const cudalua_parameter *parameter) {
  if (parameter->lanes != 2) return NULL;
  if (parameter->element == CUDALUA_ELEMENT_FLOAT32) return &cudalua_types[CUDALUA_ELEMENT_COMPLEX64];
  return parameter->element == CUDALUA_ELEMENT_FLOAT64 ? &cudalua_types[CUDALUA_ELEMENT_COMPLEX128] : NULL;
}

cudalua_mismatch cudalua_pack_scalar(const cudalua_parameter *parameter, const cudalua_scalar *value, void *slot) {
  const cudalua_type *type = parameter->type;
  if (parameter->lanes) type = value->kind == CUDALUA_KIND_COMPLEX ? as_complex(parameter) : NULL;
  if (parameter->form != CUDALUA_FORM_VALUE || !type) return CUDALUA_WRONG_KIND;
  if (parameter->any_sign && !cudalua_scalar_fits(type, value)) type = other_sign(type);
  if (!cudalua_scalar_fits(type, value)) return CUDALUA_WRONG_VALUE;
  cudalua_scalar_store(type, slot, value);
  return CUDALUA_MATCHES;
}

static bool takes_dtype(const cudalua_parameter *parameter, const cudalua_type *type) {
  if (type == parameter->verified) return true;
  if (!parameter->type) return parameter->element == CUDALUA_ELEMENT_VOID;
  if (parameter->lanes && parameter->form == CUDALUA_FORM_ARRAY) return false;
  if (type == as_complex(parameter)) return true;
  return type == parameter->type || (parameter->any_sign && type == other_sign(parameter->type));
}

cudalua_mismatch cudalua_pack_view(const cudalua_parameter *parameter, const cudalua_view *view, void *slot) {
  const cudalua_layout *layout = &view->layout;
  char *data = cudalua_view_data(view);
  if (parameter->form == CUDALUA_FORM_VALUE) return CUDALUA_WRONG_KIND;
  if (!takes_dtype(parameter, view->type)) return CUDALUA_WRONG_DTYPE;
  if (parameter->form == CUDALUA_FORM_ARRAY) {
    if (layout->ndim != parameter->rank) return CUDALUA_WRONG_RANK;
    int64_t *words = (int64_t *)slot + 1;
    for (int axis = 0; axis < layout->ndim; axis++) {
      words[axis] = layout->shape[axis];
      words[layout->ndim + axis] = layout->strides[axis];
    }
  } else if (!cudalua_layout_is_contiguous(layout)) return CUDALUA_NOT_CONTIGUOUS;
  if (parameter->element_alignment && (uintptr_t)data & (parameter->element_alignment - 1)) return CUDALUA_NOT_ALIGNED;
  if (view->protection && !parameter->is_const) return CUDALUA_READ_ONLY;
  memcpy(slot, &data, sizeof data);
  return CUDALUA_MATCHES;
}

cudalua_mismatch cudalua_pack_null(const cudalua_parameter *parameter, void *slot) {
  if (parameter->form != CUDALUA_FORM_POINTER && parameter->form != CUDALUA_FORM_ROWS) return CUDALUA_WRONG_KIND;
  memset(slot, 0, sizeof(void *));
  return CUDALUA_MATCHES;
}
