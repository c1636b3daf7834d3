/* Loaded code, which is unloaded only when nothing refers to it and no work needs it. */
#ifndef CUDALUA_MODULE_H
#define CUDALUA_MODULE_H

#include "core/view.h"

typedef struct cudalua_module {
  LIST_ENTRY(cudalua_module) link;
  cudalua_context *context;
  void *loaded;
  int references;
  bool has_variables;
  uint64_t recorded_in; /* as for a buffer */
  cudalua_usage usage;  /* of its variables */
  LIST_HEAD(, cudalua_entry) entries;
} cudalua_module;

/* Returns a module with one reference. */
cudalua_module *cudalua_module_load(cudalua_context *context, cudalua_span code, bool has_variables,
                                    cudalua_error *error);
void cudalua_module_release(cudalua_module *module);

/* A kernel or a variable, as a compile reported it. */
typedef struct cudalua_name {
  cudalua_module *home, *describer; /* as in cudalua_lookup */
  int index;
  const char *symbol, *signature;
  const char *display; /* for messages */
} cudalua_name;

/* Fills in a view of the variable, whose buffer keeps the module loaded. The view may have a type already: a
   struct, which the caller has verified, or else a dtype that the variable must have. */
bool cudalua_module_variable(const cudalua_name *name, cudalua_view *view, cudalua_error *error);

/* Unloads the released modules of a context that is idle. */
void cudalua_modules_sweep(cudalua_context *context);
/* For a context that is closing, with no work pending. */
void cudalua_modules_destroy(cudalua_context *context);

#endif
