/* Loaded code. */
#include "core/module.h"

#include "core/entry.h"
#include "core/process.h"

#include <stdlib.h>

/* A program that drops kernels and never waits is made to wait once this many are pending. */
enum { RETIRED_LIMIT = 64 };

cudalua_module *cudalua_module_load(cudalua_context *context, cudalua_span code, bool has_variables,
                                    cudalua_error *error) {
  cudalua_device *device = context->device;
  if (context->retired_modules >= RETIRED_LIMIT) {
    if (!cudalua_context_drain(context, error)) return NULL;
    cudalua_modules_sweep(context);
  }
  if (!cudalua_context_prepare_faults(context, error)) return NULL;
  cudalua_module *module = calloc(1, sizeof *module);
  if (!module) return (void)cudalua_fail_memory(error), NULL;
  if (!cudalua_context_explain(context, device->ops->load(device, code, &module->loaded, error), error)) {
    free(module);
    return NULL;
  }
  module->context = context;
  module->references = 1;
  module->has_variables = has_variables;
  LIST_INSERT_HEAD(&context->modules, module, link);
  context->module_count++;
  return module;
}

static void unload(cudalua_module *module) {
  cudalua_context *context = module->context;
  for (cudalua_entry *entry = LIST_FIRST(&module->entries), *next; entry; entry = next) {
    next = LIST_NEXT(entry, link);
    cudalua_entry_destroy(entry);
  }
  context->device->ops->unload(context->device, module->loaded);
  LIST_REMOVE(module, link);
  context->module_count--;
  free(module);
}

void cudalua_module_release(cudalua_module *module) {
  if (cudalua_forked || --module->references > 0) return;
  /* Unloading may wait for the whole device, which a finalizer must not do. */
  if (cudalua_context_is_idle(module->context)) unload(module);
  else module->context->retired_modules++;
}

void cudalua_modules_sweep(cudalua_context *context) {
  for (cudalua_module *module = LIST_FIRST(&context->modules), *next; module; module = next) {
    next = LIST_NEXT(module, link);
    if (module->references > 0) continue;
    context->retired_modules--;
    unload(module);
  }
}

void cudalua_modules_destroy(cudalua_context *context) {
  for (cudalua_module *module = LIST_FIRST(&context->modules), *next; module; module = next) {
    next = LIST_NEXT(module, link);
    unload(module);
  }
}

static bool describe_variable(const cudalua_name *name, cudalua_view *view, cudalua_error *error) {
  uint64_t codes[1 + CUDALUA_ABI_MAX_DIMS] = {0};
  size_t count = cudalua_signature_codes(name->signature, codes, 1 + CUDALUA_ABI_MAX_DIMS);
  cudalua_parameter element = cudalua_parameter_decode(codes[0]);
  if (view->type && view->type->kind == CUDALUA_KIND_STRUCT) element.type = view->type, element.lanes = 0;
  if (!element.type)
    return cudalua_fail(
        error,
        "global '%s' has a type that no dtype matches\n  if it is a struct, pass its dtype from cuda.struct as well",
        name->display);
  if (view->type && view->type != element.type)
    return cudalua_fail(error, "global '%s' holds %s, not %s", name->display, element.type->name, view->type->name);
  if (element.is_const)
    return cudalua_fail(error, "global '%s' is const, so its value may have been compiled in\n  remove the 'const'",
                        name->display);
  if (count - 1 + (element.lanes > 0) > CUDALUA_ABI_MAX_DIMS)
    return cudalua_fail(error, "global '%s' has more than %d axes", name->display, CUDALUA_ABI_MAX_DIMS);
  cudalua_layout *layout = &view->layout;
  for (layout->ndim = 0; (size_t)layout->ndim + 1 < count; layout->ndim++)
    layout->shape[layout->ndim] = (int64_t)codes[layout->ndim + 1];
  if (element.lanes > 0 || layout->ndim == 0) layout->shape[layout->ndim++] = element.lanes ? element.lanes : 1;
  view->type = element.type;
  return cudalua_layout_pack(layout, element.type->size);
}

static void release_lender(void *module) { cudalua_module_release(module); }

bool cudalua_module_variable(const cudalua_name *name, cudalua_view *view, cudalua_error *error) {
  cudalua_module *home = name->home;
  cudalua_device *device = home->context->device;
  cudalua_lookup lookup = {home->loaded, name->describer->loaded, name->index, name->symbol};
  void *data;
  if (!describe_variable(name, view, error) || !device->ops->find_variable(device, &lookup, &data, error)) return false;
  view->buffer = cudalua_buffer_borrow(home->context, data, release_lender, home, error);
  if (!view->buffer) return false;
  view->buffer->storage->usage = &home->usage;
  home->has_variables = true;
  home->references++;
  return true;
}
