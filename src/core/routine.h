/* A routine is a function of an outside library, as lua/cudalua/libraries declares it. It is called through libffi. */
#ifndef CUDALUA_ROUTINE_H
#define CUDALUA_ROUTINE_H

#include "core/handle.h"

#include <ffi.h>

#define CUDALUA_MOST_PARAMETERS 32

/* What a parameter is. lua/cudalua/libraries/library.lua describes each. */
typedef enum cudalua_role {
  CUDALUA_ROLE_INT,
  CUDALUA_ROLE_INT64,
  CUDALUA_ROLE_SIZE,
  CUDALUA_ROLE_FLOAT,
  CUDALUA_ROLE_DOUBLE,
  CUDALUA_ROLE_LETTER,
  CUDALUA_ROLE_ADDRESS,
  CUDALUA_ROLE_NULL,
  CUDALUA_ROLE_BYTES,
  CUDALUA_ROLE_INT_AT,
  CUDALUA_ROLE_OUT,
  CUDALUA_ROLE_LIST,
  CUDALUA_ROLE_HANDLE,
  CUDALUA_ROLE_PLAN,
  CUDALUA_ROLE_INT_PLAN,
  /* From here on, each is an array. */
  CUDALUA_ROLE_READ,
  CUDALUA_ROLE_WRITE,
  CUDALUA_ROLE_UPDATE,
  CUDALUA_ROLE_WORK,
  /* These come last in a routine, which is not passed them. */
  CUDALUA_ROLE_REACHED,
  CUDALUA_ROLE_PLAN_WORK
} cudalua_role;

typedef enum cudalua_result {
  CUDALUA_RESULT_VOID,
  CUDALUA_RESULT_STATUS,
  CUDALUA_RESULT_TEXT,
  CUDALUA_RESULT_POINTER
} cudalua_result;

/* It must outlast the calls that are made of it, queued and recorded ones included. */
typedef struct cudalua_routine {
  char name[64];
  void (*address)(void);
  cudalua_conventions library;
  cudalua_result result;
  int count;
  cudalua_role roles[CUDALUA_MOST_PARAMETERS];
  bool overwrites_input; /* so a call that has failed cannot be made again */
  ffi_type *types[CUDALUA_MOST_PARAMETERS];
  ffi_cif interface;
} cudalua_routine;

/* For a routine with all but its last three fields filled in. */
bool cudalua_routine_prepare(cudalua_routine *routine, cudalua_error *error);

typedef union cudalua_argument {
  int integer;
  long long wide_integer;
  signed char letter;
  const void *pointer;
  float real;
  double wide_real;
  char bytes[CUDALUA_LARGEST_SCALAR];
  struct {
    char *data;
    int64_t step; /* the bytes that it moves on by, between repeats */
  } array;
} cudalua_argument;

/* What a call that is made at once gives back. */
typedef struct cudalua_outcome {
  const void *result; /* text or a pointer */
  int count;
  cudalua_argument outs[CUDALUA_MOST_PARAMETERS];
} cudalua_outcome;

/* A routine with its arguments. Repeats serve a stack of problems, where a routine takes only one. */
typedef struct cudalua_invocation {
  const cudalua_routine *routine;
  void *handle;
  int64_t repeats;
  uint32_t outs;            /* a bit for each parameter that is given a few bytes of host memory to write to */
  cudalua_outcome *outcome; /* null for a call that is queued */
  cudalua_argument arguments[CUDALUA_MOST_PARAMETERS];
} cudalua_invocation;

/* The call refers to the invocation. */
cudalua_call cudalua_invocation_call(const cudalua_invocation *invocation);

#endif
