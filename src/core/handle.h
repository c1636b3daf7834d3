/* The handles and statuses of outside libraries. A context has at most one handle for each library. */
#ifndef CUDALUA_HANDLE_H
#define CUDALUA_HANDLE_H

#include "core/context.h"

/* What the routines of one library share. Each function is null if the library has no such thing. */
typedef struct cudalua_conventions {
  char name[32];
  int (*create)(void **handle);
  int (*set_stream)(void *handle, void *stream);
  int (*set_plan_stream)(int plan, void *stream), (*set_plan_work)(int plan, void *work);
  const char *(*status_name)(int), *(*status_text)(int);
  const char *statuses; /* in place of those two: each name, after a line break, its number and a space */
  uint64_t refusals;    /* a bit for each status that means "not on this device" or "not for these arguments" */
} cudalua_conventions;

/* 0 is success, and a refusal is an error of the kind DECLINED. */
bool cudalua_check_status(const cudalua_conventions *library, int status, cudalua_error *error);

/* It lasts as long as the context, and so outlasts the context's graphs. */
bool cudalua_handle_get(cudalua_context *context, const cudalua_conventions *library, void **value,
                        cudalua_error *error);
/* For a context that is closing. */
void cudalua_handles_release(cudalua_context *context);

#endif
