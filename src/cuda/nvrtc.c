/* Loads NVRTC, once for the process. */
#include "cuda/nvrtc.h"

#include "core/file.h"
#include "core/process.h"
#include "cuda/gpu.h"
#include "cuda/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static cudalua_nvrtc loaded;
static bool ready, has_declined;

static bool find_functions(void *library, cudalua_nvrtc *nvrtc) {
#define ROW(name, parameters) {#name, (void **)&nvrtc->name},
  const struct {
    const char *name;
    void **slot;
  } functions[] = {CUDALUA_NVRTC_FUNCTIONS(ROW) ROW(nvrtcGetErrorString, )};
#undef ROW
  for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
    if (!(*functions[i].slot = dlsym(library, functions[i].name))) return false;
  return true;
}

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

/* Beside the library's folder in a toolkit, and one level further up in Debian's layout. */
static void find_headers(cudalua_nvrtc *nvrtc) {
  static const char *const places[] = {"../include", "../../include"};
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    char *folder = nvrtc->include_folder, probe[PATH_MAX + 16];
    int length = snprintf(folder, PATH_MAX, "%.*s/%s", folder_length(nvrtc->path), nvrtc->path, places[i]);
    snprintf(probe, sizeof probe, "%s/cuda_fp16.h", folder);
    if (length < PATH_MAX && access(probe, R_OK) == 0) return;
  }
  nvrtc->include_folder[0] = '\0';
}

/* Keeps any usable NVRTC, but lets the search go on for one whose code the driver can run. */
static bool judge(void *library, const char *path) {
  cudalua_nvrtc found = {0};
  if (!find_functions(library, &found) || found.nvrtcVersion(&found.major, &found.minor) != NVRTC_SUCCESS ||
      found.major < 12 || !read_architectures(&found)) {
    has_declined = true;
    return false;
  }
  int driver_major = cudalua_driver_version() / 1000;
  bool suits = driver_major == 0 || found.major <= driver_major;
  snprintf(found.path, sizeof found.path, "%s", path);
  if (suits || !ready) loaded = found;
  ready = true;
  return suits;
}

static void load_chosen(const char *file, cudalua_error *error) {
  dlerror();
  cudalua_library_offer(file, judge);
  const char *reason = ready ? NULL : dlerror();
  if (!ready)
    cudalua_error_set(error, CUDALUA_ERROR_GENERAL,
                      "CUDALUA_NVRTC is %s, which is not NVRTC 12 or newer (%s)\n"
                      "  set it to the path of libnvrtc.so.12 or libnvrtc.so.13, or unset it",
                      file, reason ? reason : "it is older, or failed to say what it supports");
}

static void load_any(cudalua_error *error) {
  cudalua_text searched = {0};
  cudalua_library_search("nvrtc", (const int[]){13, 12, 0}, judge, &searched);
  if (!ready)
    cudalua_error_set(error, CUDALUA_ERROR_GENERAL,
                      "NVRTC was not found: looked for libnvrtc.so.13 and libnvrtc.so.12 in %s%s\n"
                      "  install the CUDA toolkit or NVIDIA's NVRTC package, or set CUDALUA_NVRTC to the library",
                      cudalua_text_string(&searched),
                      has_declined ? "; a file of that name failed to say what it supports" : "");
  cudalua_text_free(&searched);
}

static bool load(cudalua_error *error) {
  const char *chosen = cudalua_setting("CUDALUA_NVRTC");
  if (chosen) load_chosen(chosen, error);
  else load_any(error);
  if (!ready) return false;
  load_builtins(&loaded);
  find_headers(&loaded);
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
