/* Calls the routines of outside libraries. */
#include "core/routine.h"

#include <string.h>

static ffi_type *parameter_type(cudalua_role role) {
  switch (role) {
  case CUDALUA_ROLE_INT: return &ffi_type_sint;
  case CUDALUA_ROLE_INT64: return &ffi_type_sint64;
  case CUDALUA_ROLE_FLOAT: return &ffi_type_float;
  case CUDALUA_ROLE_DOUBLE: return &ffi_type_double;
  default: return &ffi_type_pointer;
  }
}

bool cudalua_routine_prepare(cudalua_routine *routine, cudalua_error *error) {
  static ffi_type *const results[] = {[CUDALUA_RESULT_VOID] = &ffi_type_void,
                                      [CUDALUA_RESULT_STATUS] = &ffi_type_sint,
                                      [CUDALUA_RESULT_TEXT] = &ffi_type_pointer};
  for (int i = 0; i < routine->count; i++) routine->types[i] = parameter_type(routine->roles[i]);
  return ffi_prep_cif(&routine->interface, FFI_DEFAULT_ABI, (unsigned)routine->count, results[routine->result],
                      routine->types) == FFI_OK ||
         cudalua_fail(error, "libffi cannot call %s", routine->name);
}

/* Makes one of the repeats, and returns its status. */
static int invoke(const cudalua_invocation *invocation, int64_t repeat) {
  const cudalua_routine *routine = invocation->routine;
  /* cuBLAS reads complex values with aligned vector loads. */
  _Alignas(CUDALUA_LARGEST_SCALAR) cudalua_argument arguments[CUDALUA_MOST_PARAMETERS];
  void *pointers[CUDALUA_MOST_PARAMETERS], *places[CUDALUA_MOST_PARAMETERS];
  memcpy(arguments, invocation->arguments, (size_t)routine->count * sizeof *arguments);
  for (int i = 0; i < routine->count; i++) {
    places[i] = &pointers[i];
    switch (routine->roles[i]) {
    case CUDALUA_ROLE_BYTES: pointers[i] = arguments[i].bytes; break;
    case CUDALUA_ROLE_READ:
    case CUDALUA_ROLE_WRITE: pointers[i] = arguments[i].array.data + repeat * arguments[i].array.step; break;
    case CUDALUA_ROLE_HANDLE: pointers[i] = invocation->handle; break;
    default: places[i] = &arguments[i];
    }
  }
  union {
    ffi_sarg status;
    const char *text;
  } result = {0};
  ffi_call((ffi_cif *)&routine->interface, routine->address, &result, places);
  if (routine->result == CUDALUA_RESULT_TEXT && invocation->text) *invocation->text = result.text;
  return routine->result == CUDALUA_RESULT_STATUS ? (int)result.status : 0;
}

static bool run(const void *arguments, void *stream, cudalua_error *error) {
  const cudalua_invocation *invocation = arguments;
  const cudalua_conventions *library = &invocation->routine->library;
  int status = invocation->handle ? library->set_stream(invocation->handle, stream) : 0;
  for (int64_t repeat = 0; status == 0 && repeat < invocation->repeats; repeat++) status = invoke(invocation, repeat);
  return cudalua_check_status(library, status, error);
}

cudalua_call cudalua_invocation_call(const cudalua_invocation *invocation) {
  return (cudalua_call){invocation->routine->name, run, {invocation, sizeof *invocation}};
}
