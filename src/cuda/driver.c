/* Loads the CUDA driver, once for the process. It is never unloaded. */
#include "cuda/driver.h"

#include "core/process.h"
#include "cuda/gpu.h"

#include <dlfcn.h>

static const char library_name[] = "libcuda.so.1";
static void *library;
static cudalua_driver driver;
static cudalua_error failure;
static bool found;
static atomic_bool has_begun;

static bool open_library(void) {
  library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL);
  if (!library) return cudalua_fail_as(&failure, CUDALUA_ERROR_ABSENT, "no CUDA driver was found (%s)", dlerror());
  int (*get_version)(int *);
  Dl_info place;
  *(void **)&get_version = dlsym(library, "cuDriverGetVersion");
  driver.path = get_version && dladdr(*(void **)&get_version, &place) ? place.dli_fname : library_name;
  if (!get_version || get_version(&driver.version) != CUDA_SUCCESS)
    return cudalua_fail_as(&failure, CUDALUA_ERROR_ABSENT, "no CUDA driver was found (%s is a stub)", driver.path);
  return true;
}

static void find_once(void) { found = open_library(); }

int cudalua_driver_version(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_once);
  return found ? driver.version : 0;
}

static bool find_functions(cudalua_error *error) {
  int (*find)(const char *, void **, int, unsigned long long, int *);
  *(void **)&find = dlsym(library, "cuGetProcAddress_v2");
  if (driver.version < CUDALUA_DRIVER_API_VERSION || !find) {
    /* Driver libraries are often left installed on machines with no GPU, which must still get the CPU. */
    *(void **)&driver.cuInit = dlsym(library, "cuInit");
    if (driver.cuInit && driver.cuInit(0) == CUDA_ERROR_NO_DEVICE)
      return cudalua_fail_as(error, CUDALUA_ERROR_ABSENT, "the CUDA driver found no GPU");
    return cudalua_fail(error,
                        "the NVIDIA driver is too old: %s supports CUDA %d.%d, and cudalua needs 12.0\n"
                        "  install driver 525 or newer",
                        driver.path, driver.version / 1000, driver.version % 1000 / 10);
  }
#define ROW(name, parameters) {#name, (void **)&driver.name},
  const struct {
    const char *name;
    void **slot;
  } functions[] = {CUDALUA_DRIVER_FUNCTIONS(ROW)};
#undef ROW
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
    if (find(functions[i].name, functions[i].slot, CUDALUA_DRIVER_API_VERSION, 0, NULL) != CUDA_SUCCESS ||
        !*functions[i].slot)
      return cudalua_fail(error, "the NVIDIA driver at %s lacks %s\n  install the driver again", driver.path,
                          functions[i].name);
  return true;
}

static bool initialise(cudalua_error *error) {
  cudalua_watch_forks();
  int result = driver.cuInit(0);
  if (result == CUDA_SUCCESS) return true;
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)
    return cudalua_fail_as(error, CUDALUA_ERROR_ABSENT, "the CUDA driver found no GPU");
  cudalua_driver_fail("starting the CUDA driver", result, error);
  cudalua_error_append(error, "\n  check that nvidia-smi works; a driver that was just updated needs a reboot");
  return false;
}

bool cudalua_driver_is_asleep(void) { return !has_begun && cudalua_driver_version() > 0; }

static bool load(cudalua_error *error) {
  has_begun = true;
  if (cudalua_driver_version() == 0) return *error = failure, false;
  return find_functions(error) && initialise(error);
}

const cudalua_driver *cudalua_driver_load(cudalua_error *error) {
  static cudalua_setup setup = CUDALUA_SETUP;
  return cudalua_check_not_forked(error) && cudalua_set_up(&setup, load, error) ? &driver : NULL;
}

bool cudalua_driver_fail(const char *doing, int result, cudalua_error *error) {
  const char *name = NULL, *meaning = NULL;
  driver.cuGetErrorName(result, &name);
  driver.cuGetErrorString(result, &meaning);
  return cudalua_fail_as(error, result == CUDA_ERROR_OUT_OF_MEMORY ? CUDALUA_ERROR_MEMORY : CUDALUA_ERROR_GENERAL,
                         "%s failed: %s (%s, %d)", doing, meaning ? meaning : "no description",
                         name ? name : "unknown error", result);
}
