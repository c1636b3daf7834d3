/* A routine is a function of an outside library, as lua/cudalua/libraries declares it. It is called through libffi. */
#ifndef CUDALUA_ROUTINE_H
#define CUDALUA_ROUTINE_H

#include "core/handle.h"

#include <ffi.h>

#define CUDALUA_MOST_PARAMETERS 32

/* What a parameter is. */
typedef enum cudalua_role {
  CUDALUA_ROLE_INT,
  CUDALUA_ROLE_INT64,
  CUDALUA_ROLE_FLOAT,
  CUDALUA_ROLE_DOUBLE,
  CUDALUA_ROLE_BYTES, /* the address of a small value in host memory, which the call keeps a copy of */
  CUDALUA_ROLE_READ,  /* the address of an array's first element */
  CUDALUA_ROLE_WRITE,
  CUDALUA_ROLE_HANDLE
} cudalua_role;

typedef enum cudalua_result { CUDALUA_RESULT_VOID, CUDALUA_RESULT_STATUS, CUDALUA_RESULT_TEXT } cudalua_result;

/* It must outlast the calls that are made of it, queued and recorded ones included. */
typedef struct cudalua_routine {
  char name[64];
  void (*address)(void);
  cudalua_conventions library;
  cudalua_result result;
  int count;
  cudalua_role roles[CUDALUA_MOST_PARAMETERS];
  ffi_type *types[CUDALUA_MOST_PARAMETERS];
  ffi_cif interface;
} cudalua_routine;

/* For a routine with all but its last two fields filled in. */
bool cudalua_routine_prepare(cudalua_routine *routine, cudalua_error *error);

typedef union cudalua_argument {
  int integer;
  long long wide_integer;
  float real;
  double wide_real;
  char bytes[CUDALUA_LARGEST_SCALAR];
  struct {
    char *data;
    int64_t step; /* the bytes that it moves on by, between repeats */
  } array;
} cudalua_argument;

/* A routine with its arguments. Repeats serve a stack of problems, where a routine takes only one. */
typedef struct cudalua_invocation {
  const cudalua_routine *routine;
  void *handle;
  int64_t repeats;
  const char **text; /* where that kind of result goes; only for a call that is made at once */
  cudalua_argument arguments[CUDALUA_MOST_PARAMETERS];
} cudalua_invocation;

/* The call refers to the invocation. */
cudalua_call cudalua_invocation_call(const cudalua_invocation *invocation);

#endif
