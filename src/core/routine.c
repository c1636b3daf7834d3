/* Calls the routines of outside libraries. */
#include "core/routine.h"

#include <string.h>

static ffi_type *parameter_type(cudalua_role role) {
  switch (role) {
  case CUDALUA_ROLE_INT:
  case CUDALUA_ROLE_INT_PLAN: return &ffi_type_sint;
  case CUDALUA_ROLE_INT64: return &ffi_type_sint64;
  case CUDALUA_ROLE_SIZE: return &ffi_type_uint64;
  case CUDALUA_ROLE_FLOAT: return &ffi_type_float;
  case CUDALUA_ROLE_DOUBLE: return &ffi_type_double;
  case CUDALUA_ROLE_LETTER: return &ffi_type_schar;
  default: return &ffi_type_pointer;
  }
}

bool cudalua_routine_prepare(cudalua_routine *routine, cudalua_error *error) {
  static ffi_type *const results[] = {[CUDALUA_RESULT_VOID] = &ffi_type_void,
                                      [CUDALUA_RESULT_STATUS] = &ffi_type_sint,
                                      [CUDALUA_RESULT_TEXT] = &ffi_type_pointer,
                                      [CUDALUA_RESULT_POINTER] = &ffi_type_pointer};
  unsigned passed = 0;
  for (int i = 0; i < routine->count; i++) {
    cudalua_role role = routine->roles[i];
    if (role < CUDALUA_ROLE_REACHED) routine->types[passed++] = parameter_type(role);
    if (role == CUDALUA_ROLE_UPDATE || role == CUDALUA_ROLE_REACHED) routine->overwrites_input = true;
  }
  return ffi_prep_cif(&routine->interface, FFI_DEFAULT_ABI, passed, results[routine->result], routine->types) ==
             FFI_OK ||
         cudalua_fail(error, "libffi cannot call %s", routine->name);
}

static void keep_outcome(const cudalua_invocation *invocation, const cudalua_argument *arguments, const void *result) {
  cudalua_outcome *outcome = invocation->outcome;
  outcome->result = result;
  outcome->count = 0;
  for (int i = 0; i < invocation->routine->count; i++)
    if (invocation->outs >> i & 1) outcome->outs[outcome->count++] = arguments[i];
}

/* Makes one of the repeats, and returns its status. */
static int invoke(const cudalua_invocation *invocation, int64_t repeat) {
  const cudalua_routine *routine = invocation->routine;
  /* cuBLAS reads complex values with aligned vector loads. */
  _Alignas(CUDALUA_LARGEST_SCALAR) cudalua_argument arguments[CUDALUA_MOST_PARAMETERS];
  void *pointers[CUDALUA_MOST_PARAMETERS], *places[CUDALUA_MOST_PARAMETERS];
  memcpy(arguments, invocation->arguments, (size_t)routine->count * sizeof *arguments);
  for (int i = 0; i < routine->count; i++) {
    cudalua_role role = routine->roles[i];
    places[i] = &pointers[i];
    if (role == CUDALUA_ROLE_BYTES || role == CUDALUA_ROLE_INT_AT || (invocation->outs >> i & 1))
      pointers[i] = &arguments[i];
    else if (role >= CUDALUA_ROLE_READ) pointers[i] = arguments[i].array.data + repeat * arguments[i].array.step;
    else if (role == CUDALUA_ROLE_HANDLE) pointers[i] = invocation->handle;
    else places[i] = &arguments[i];
  }
  union {
    ffi_sarg status;
    const void *pointer;
  } result = {0};
  ffi_call((ffi_cif *)&routine->interface, routine->address, &result, places);
  if (invocation->outcome) keep_outcome(invocation, arguments, result.pointer);
  return routine->result == CUDALUA_RESULT_STATUS ? (int)result.status : 0;
}

/* Gives the handle its stream; or else the plan, which comes first, its stream and its workspace. */
static int set_up(const cudalua_invocation *invocation, void *stream) {
  const cudalua_routine *routine = invocation->routine;
  const cudalua_conventions *library = &routine->library;
  int last = routine->count - 1;
  if (invocation->handle) return library->set_stream(invocation->handle, stream);
  if (last < 0 || routine->roles[last] != CUDALUA_ROLE_PLAN_WORK) return 0;
  int plan = invocation->arguments[0].integer, status = library->set_plan_stream(plan, stream);
  void *work = invocation->arguments[last].array.data;
  return status == 0 && work ? library->set_plan_work(plan, work) : status;
}

static bool run(const void *arguments, void *stream, cudalua_error *error) {
  const cudalua_invocation *invocation = arguments;
  int status = set_up(invocation, stream);
  for (int64_t repeat = 0; status == 0 && repeat < invocation->repeats; repeat++) status = invoke(invocation, repeat);
  return cudalua_check_status(&invocation->routine->library, status, error);
}

cudalua_call cudalua_invocation_call(const cudalua_invocation *invocation) {
  return (cudalua_call){invocation->routine->name, run, {invocation, sizeof *invocation}, false};
}
