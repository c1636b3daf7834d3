/* Makes and keeps the handles of outside libraries, and words their failures. */
#include "core/handle.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct cudalua_handle {
  LIST_ENTRY(cudalua_handle) link;
  const cudalua_device *device;
  int (*create)(void **); /* which tells its library */
  void *value;
} cudalua_handle;

/* Destroying a handle waits for the whole GPU, which ruins any capture on another thread. So a handle that one Lua
   state has finished with is kept for the next. */
static struct cudalua_handles spares;
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;

static void append_status(const cudalua_conventions *library, int status, cudalua_error *error) {
  char start[16];
  int length = snprintf(start, sizeof start, "\n%d ", status);
  const char *line = strstr(library->statuses, start);
  if (library->status_name)
    cudalua_error_append(error, "%s (%s)", library->status_text(status), library->status_name(status));
  else if (line)
    cudalua_error_append(error, "status %d (%.*s)", status, (int)strcspn(line + length, "\n"), line + length);
  else cudalua_error_append(error, "status %d", status);
}

/* NVIDIA's libraries load their kernels as they need them, and report a lack of memory for that under several
   statuses. So any failure but a refusal is worth another try. */
bool cudalua_check_status(const cudalua_conventions *library, int status, cudalua_error *error) {
  if (status == 0) return true;
  bool is_refusal = status > 0 && status < 64 && (library->refusals >> status & 1);
  cudalua_error_set(error, is_refusal ? CUDALUA_ERROR_DECLINED : CUDALUA_ERROR_MEMORY, "%s failed: ", library->name);
  append_status(library, status, error);
  return false;
}

static cudalua_handle *find(const struct cudalua_handles *list, const cudalua_device *device,
                            const cudalua_conventions *library) {
  cudalua_handle *handle;
  LIST_FOREACH (handle, list, link)
    if (handle->device == device && handle->create == library->create) break;
  return handle;
}

static cudalua_handle *take_spare(const cudalua_device *device, const cudalua_conventions *library) {
  pthread_mutex_lock(&spares_lock);
  cudalua_handle *handle = find(&spares, device, library);
  if (handle) LIST_REMOVE(handle, link);
  pthread_mutex_unlock(&spares_lock);
  return handle;
}

typedef struct creation {
  const cudalua_conventions *library;
  void **value;
} creation;

static bool run_creation(const void *arguments, void *stream, cudalua_error *error) {
  (void)stream;
  const creation *wanted = arguments;
  return cudalua_check_status(wanted->library, wanted->library->create(wanted->value), error);
}

static cudalua_handle *create(cudalua_device *device, const cudalua_conventions *library, cudalua_error *error) {
  cudalua_handle *handle = malloc(sizeof *handle);
  if (!handle) return (void)cudalua_fail_memory(error), NULL;
  *handle = (cudalua_handle){.device = device, .create = library->create};
  creation wanted = {library, &handle->value};
  if (device->ops->call_now(device, &(cudalua_call){library->name, run_creation, {&wanted, sizeof wanted}, false},
                            error))
    return handle;
  free(handle);
  return NULL;
}

bool cudalua_handle_get(cudalua_context *context, const cudalua_conventions *library, void **value,
                        cudalua_error *error) {
  cudalua_handle *handle = find(&context->handles, context->device, library);
  if (!handle) {
    handle = take_spare(context->device, library);
    if (!handle) handle = create(context->device, library, error);
    if (!handle) return false;
    LIST_INSERT_HEAD(&context->handles, handle, link);
  }
  *value = handle->value;
  return true;
}

void cudalua_handles_release(cudalua_context *context) {
  pthread_mutex_lock(&spares_lock);
  for (cudalua_handle *handle = LIST_FIRST(&context->handles), *next; handle; handle = next) {
    next = LIST_NEXT(handle, link);
    LIST_INSERT_HEAD(&spares, handle, link);
  }
  pthread_mutex_unlock(&spares_lock);
  LIST_INIT(&context->handles);
}
