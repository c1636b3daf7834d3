/* Loads NVRTC, once for the process. */
#include "cuda/nvrtc.h"

#include "core/file.h"
#include "core/library.h"
#include "core/places.h"
#include "core/process.h"
#include "cuda/gpu.h"
#include "cuda/headers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* The file that is being judged, and the best so far. */
static cudalua_nvrtc candidate, loaded;
static bool ready, has_declined;

static bool suits(void);

#define SYMBOL(name, parameters) {#name, (void **)&candidate.name},
static const cudalua_symbol symbols[] = {CUDALUA_NVRTC_FUNCTIONS(SYMBOL) SYMBOL(nvrtcGetErrorString, ){0}};
static cudalua_library library = {.symbols = symbols, .suits = suits};

static bool read_architectures(cudalua_nvrtc *nvrtc) {
  int *count = &nvrtc->architecture_count;
  return nvrtc->nvrtcGetNumSupportedArchs(count) == NVRTC_SUCCESS && *count > 0 &&
         (size_t)*count <= sizeof nvrtc->architectures / sizeof *nvrtc->architectures &&
         nvrtc->nvrtcGetSupportedArchs(nvrtc->architectures) == NVRTC_SUCCESS;
}

static int folder_length(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash - path) : 0;
}

/* NVRTC asks the loader for its builtins by name, and may have no run path to find them by. */
static void load_builtins(const cudalua_nvrtc *nvrtc) {
  char file[PATH_MAX + 64];
  snprintf(file, sizeof file, "%.*s/libnvrtc-builtins.so.%d.%d", folder_length(nvrtc->path), nvrtc->path, nvrtc->major,
           nvrtc->minor);
  dlopen(file, RTLD_LAZY | RTLD_LOCAL);
}

/* Keeps any usable NVRTC, but lets the search go on for one whose code the driver can run. */
static bool suits(void) {
  if (candidate.nvrtcVersion(&candidate.major, &candidate.minor) != NVRTC_SUCCESS || candidate.major < 12 ||
      !read_architectures(&candidate)) {
    has_declined = true;
    return false;
  }
  int driver_major = cudalua_driver_version() / 1000;
  bool runs = driver_major == 0 || candidate.major <= driver_major;
  snprintf(candidate.path, sizeof candidate.path, "%s", library.path);
  if (runs || !ready) loaded = candidate;
  ready = true;
  return runs;
}

static void load_chosen(const char *file, cudalua_error *error) {
  dlerror();
  cudalua_library_open(&library, file);
  const char *reason = ready ? NULL : dlerror();
  if (!ready)
    cudalua_error_set(error, CUDALUA_ERROR_GENERAL,
                      "CUDALUA_NVRTC is %s, which is not NVRTC 12 or newer (%s)\n"
                      "  set it to the path of libnvrtc.so.12 or libnvrtc.so.13, or unset it",
                      file, reason ? reason : "it is older, or failed to say what it supports");
}

/* Asking about the GPUs starts the driver, so that is done only where there is an NVRTC 12 to change to. */
static void serve_old_gpus(void) {
  static cudalua_nvrtc newer;
  if (loaded.major == 12 || cudalua_driver_version() == 0) return;
  newer = loaded;
  if (cudalua_library_find(&library, (const char *const[]){"libnvrtc.so.12", NULL}, newer.path) &&
      !cudalua_has_gpu_before(newer.architectures[0]))
    loaded = newer;
}

static void load_any(cudalua_error *error) {
  if (cudalua_library_find(&library, (const char *const[]){"libnvrtc.so.13", "libnvrtc.so.12", NULL}, NULL))
    serve_old_gpus();
  if (ready) return;
  cudalua_error_set(error, CUDALUA_ERROR_GENERAL,
                    "NVRTC was not found: looked for libnvrtc.so.13 and libnvrtc.so.12 in ");
  cudalua_places_describe(error);
  cudalua_error_append(error,
                       "%s\n  install the CUDA toolkit or NVIDIA's NVRTC package, or set CUDALUA_NVRTC to the library",
                       has_declined ? "; a file of that name failed to say what it supports" : "");
}

static bool load(cudalua_error *error) {
  const char *chosen = cudalua_setting("CUDALUA_NVRTC");
  if (chosen) load_chosen(chosen, error);
  else load_any(error);
  if (!ready) return false;
  load_builtins(&loaded);
  cudalua_headers_find(loaded.path, loaded.major, loaded.include_folder);
  return true;
}

const cudalua_nvrtc *cudalua_nvrtc_load(cudalua_error *error) {
  static cudalua_setup setup = CUDALUA_SETUP;
  return cudalua_set_up(&setup, load, error) ? &loaded : NULL;
}

int cudalua_nvrtc_nearest(const cudalua_nvrtc *nvrtc, int architecture) {
  int nearest = 0;
  for (int i = 0; i < nvrtc->architecture_count; i++)
    if (nvrtc->architectures[i] <= architecture) nearest = nvrtc->architectures[i];
  return nearest;
}

static bool spells(const char *flag, size_t length, const char *name) {
  return length == strlen(name) && strncmp(flag, name, length) == 0;
}

const char *cudalua_nvrtc_flag(cudalua_strings flags, const char *short_name, const char *long_name) {
  const char *value = NULL;
  for (size_t i = 0; i < flags.count; i++) {
    const char *flag = flags.items[i] + strspn(flags.items[i], "-");
    size_t length = strcspn(flag, "=");
    if (spells(flag, length, short_name) || spells(flag, length, long_name))
      value = flag + length + (flag[length] == '=');
  }
  return value;
}
