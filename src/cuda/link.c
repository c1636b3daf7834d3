/* Links a GPU's code with nvJitLink. */
#include "cuda/link.h"

#include "core/library.h"
#include "core/places.h"
#include "core/process.h"
#include "cuda/nvrtc.h"

#include <stdio.h>
#include <string.h>

enum { CUDALUA_LINKER_CONSTANTS(CUDALUA_DECLARE_CONSTANT) };

static struct { CUDALUA_LINKER_FUNCTIONS(CUDALUA_DECLARE_FUNCTION) } linker;
static cudalua_library library;

/* It cannot read the LTO-IR of a newer NVRTC, so the one that came with NVRTC is tried first. Every release of a
   major version has the names of its first. */
static bool load(cudalua_error *error) {
#define SYMBOL(name, parameters) {#name, (void **)&linker.name},
  static const cudalua_symbol symbols[] = {CUDALUA_LINKER_FUNCTIONS(SYMBOL){0}};
  static char suffix[32];
  const cudalua_nvrtc *nvrtc = cudalua_nvrtc_load(error);
  if (!nvrtc) return false;
  char file[32];
  snprintf(file, sizeof file, "libnvJitLink.so.%d", nvrtc->major);
  snprintf(suffix, sizeof suffix, "_%d_0", nvrtc->major);
  library = (cudalua_library){.symbols = symbols, .prefix = "__", .suffix = suffix};
  if (cudalua_library_find(&library, (const char *const[]){file, NULL}, nvrtc->path)) return true;
  cudalua_error_set(error, CUDALUA_ERROR_GENERAL, "linking for a GPU needs %s, which was not found beside NVRTC or in ",
                    file);
  cudalua_places_describe(error);
  cudalua_error_append(error, "\n  install the CUDA toolkit or NVIDIA's nvJitLink package");
  return false;
}

const char *cudalua_linker_path(cudalua_error *error) {
  static cudalua_setup setup = CUDALUA_SETUP;
  return cudalua_set_up(&setup, load, error) ? library.path : NULL;
}

bool cudalua_link_has_ltoir(const cudalua_request *request) {
  for (size_t i = 0; i < request->input_count; i++)
    if (strcmp(request->inputs[i].kind, "ltoir") == 0) return true;
  return false;
}

static int add(void *handle, cudalua_input input) {
  static const char *const kinds[] = {
      [NVJITLINK_INPUT_CUBIN] = "cubin",   [NVJITLINK_INPUT_PTX] = "ptx",       [NVJITLINK_INPUT_LTOIR] = "ltoir",
      [NVJITLINK_INPUT_FATBIN] = "fatbin", [NVJITLINK_INPUT_OBJECT] = "object", [NVJITLINK_INPUT_LIBRARY] = "library"};
  int kind = NVJITLINK_INPUT_CUBIN;
  while (kind < NVJITLINK_INPUT_LIBRARY && strcmp(kinds[kind], input.kind) != 0) kind++;
  return linker.nvJitLinkAddData(handle, kind, input.bytes.data, input.bytes.size + (kind == NVJITLINK_INPUT_PTX),
                                 input.kind);
}

/* LTO generates the code, so it must be told of the options that NVRTC would have applied to that. */
static int create(void **handle, const cudalua_request *request, int architecture, bool optimises, bool gives_ptx) {
  static const char *const names[][2] = {{"fmad", "fma"},
                                         {"ftz", "ftz"},
                                         {"prec-div", "prec-div"},
                                         {"prec-sqrt", "prec-sqrt"},
                                         {"maxrregcount", "maxrregcount"}};
  enum { NAMES = sizeof names / sizeof *names };
  char target[32], texts[NAMES][48];
  const char *options[NAMES + 4] = {target}, *value = cudalua_nvrtc_flag(request->flags, "arch", "gpu-architecture");
  unsigned count = 1;
  if (value && strchr(value, '_')) snprintf(target, sizeof target, "-arch=sm%s", strchr(value, '_'));
  else snprintf(target, sizeof target, "-arch=sm_%d", architecture);
  for (int i = 0; i < NAMES; i++) {
    if (!(value = cudalua_nvrtc_flag(request->flags, names[i][0], names[i][0]))) continue;
    value = strcmp(value, "true") == 0 ? "1" : strcmp(value, "false") == 0 ? "0" : value;
    snprintf(texts[i], sizeof texts[i], "-%s=%s", names[i][1], value);
    options[count++] = texts[i];
  }
  if (optimises) options[count++] = "-lto";
  if (gives_ptx) options[count++] = "-ptx";
  if (cudalua_nvrtc_flag(request->flags, "lineinfo", "generate-line-info")) options[count++] = "-lineinfo";
  return linker.nvJitLinkCreate(handle, count, options);
}

static int fetch(void *handle, int (*get_size)(void *, size_t *), int (*get)(void *, char *), bool is_text,
                 cudalua_text *part) {
  size_t size = 0;
  int result = get_size(handle, &size);
  char *room = result == 0 && size > 0 ? cudalua_text_extend(part, size) : NULL;
  if (room) result = get(handle, memset(room, 0, size));
  if (room && is_text) part->size = strlen(part->data);
  return result;
}

static int get_cubin(void *handle, char *to) { return linker.nvJitLinkGetLinkedCubin(handle, to); }

static bool log_mentions(void *handle, const char *word) {
  cudalua_text log = {0};
  fetch(handle, linker.nvJitLinkGetErrorLogSize, linker.nvJitLinkGetErrorLog, true, &log);
  bool found = strstr(cudalua_text_string(&log), word);
  cudalua_text_free(&log);
  return found;
}

static int complete(void *handle, const cudalua_request *request, cudalua_input own) {
  int result = add(handle, own);
  for (size_t i = 0; result == 0 && i < request->input_count; i++) result = add(handle, request->inputs[i]);
  return result == 0 ? linker.nvJitLinkComplete(handle) : result;
}

bool cudalua_link(const cudalua_request *request, cudalua_input own, int architecture, bool gives_ptx,
                  cudalua_image *image, cudalua_error *error) {
  if (!cudalua_linker_path(error)) return false;
  void *handle = NULL;
  cudalua_text linked = {0};
  bool optimises = cudalua_link_has_ltoir(request);
  int result = create(&handle, request, architecture, optimises, gives_ptx);
  if (result == 0) result = complete(handle, request, own);
  /* An object, a library or a fatbin may turn out to hold only LTO-IR. */
  if (result != 0 && handle && !optimises && log_mentions(handle, "LTO")) {
    linker.nvJitLinkDestroy(&handle);
    handle = NULL;
    if ((result = create(&handle, request, architecture, true, gives_ptx)) == 0)
      result = complete(handle, request, own);
  }
  if (result == 0)
    result = gives_ptx ? fetch(handle, linker.nvJitLinkGetLinkedPtxSize, linker.nvJitLinkGetLinkedPtx, true, &linked)
                       : fetch(handle, linker.nvJitLinkGetLinkedCubinSize, get_cubin, false, &linked);
  if (handle && result != 0)
    fetch(handle, linker.nvJitLinkGetErrorLogSize, linker.nvJitLinkGetErrorLog, true, &image->parts[CUDALUA_PART_LOG]);
  if (handle) linker.nvJitLinkDestroy(&handle);
  cudalua_text_free(&image->parts[CUDALUA_PART_CODE]);
  image->parts[CUDALUA_PART_CODE] = linked;
  return result == 0 || cudalua_fail_as(error, CUDALUA_ERROR_REJECTED, "nvJitLink failed with status %d", result);
}
