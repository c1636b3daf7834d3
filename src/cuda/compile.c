/* NVRTC as a toolchain. */
#include "cuda/gpu.h"
#include "cuda/headers.h"
#include "cuda/link.h"
#include "cuda/nvrtc.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct job {
  const cudalua_nvrtc *nvrtc;
  const cudalua_request *request;
  void *program;
  cudalua_output output;
  int architecture;
  cudalua_text expressions; /* each ends with a zero byte */
  cudalua_error *error;
} job;

static bool identify(cudalua_text *identity, cudalua_error *error) {
  const cudalua_nvrtc *nvrtc = cudalua_nvrtc_load(error);
  if (!nvrtc) return false;
  cudalua_text_format(identity, "%d.%d at %s, for sm_%d to sm_%d, %s%s", nvrtc->major, nvrtc->minor, nvrtc->path,
                      nvrtc->architectures[0], nvrtc->architectures[nvrtc->architecture_count - 1],
                      nvrtc->include_folder[0] ? "with toolkit headers in " : "with no toolkit headers",
                      nvrtc->include_folder);
  return true;
}

static bool check(const job *self, const char *doing, int result) {
  return result == NVRTC_SUCCESS ||
         cudalua_fail(self->error, "%s failed: %s", doing, self->nvrtc->nvrtcGetErrorString(result));
}

/* A driver rejects PTX from a newer NVRTC, so loadable code is a CUBIN unless the GPU is newer than NVRTC. */
static bool choose_target(job *self) {
  const cudalua_nvrtc *nvrtc = self->nvrtc;
  int wanted = self->request->architecture ? self->request->architecture : nvrtc->architectures[0];
  self->architecture = cudalua_nvrtc_nearest(nvrtc, wanted);
  self->output = self->request->output;
  if (self->output == CUDALUA_OUTPUT_LOADABLE)
    self->output = self->architecture == wanted ? CUDALUA_OUTPUT_CUBIN : CUDALUA_OUTPUT_PTX;
  else if (self->output == CUDALUA_OUTPUT_OBJECT) self->output = CUDALUA_OUTPUT_LTOIR;
  else if (self->architecture != wanted) self->architecture = 0;
  if (self->architecture) return true;
  cudalua_error_set(self->error, CUDALUA_ERROR_GENERAL, "NVRTC %d.%d does not support sm_%d\n  it supports",
                    nvrtc->major, nvrtc->minor, wanted);
  for (int i = 0; i < nvrtc->architecture_count; i++)
    cudalua_error_append(self->error, "%s sm_%d", i ? "," : "", nvrtc->architectures[i]);
  return false;
}

#define FOR_EACH_STRING(item, text)                                                                                    \
  for (const char *(item) = (text)->data; (item) && (item) < (text)->data + (text)->size; (item) += strlen(item) + 1)

static void name_all(cudalua_text *expressions, cudalua_strings names, const char *prefix, const char *describer) {
  for (size_t i = 0; i < names.count; i++)
    cudalua_text_format(expressions, "%s%s%c&cudalua::describe::signature<decltype(cudalua::describe::%s(%s%s))>%c",
                        prefix, names.items[i], 0, describer, prefix, names.items[i], 0);
}

static bool add_names(job *self) {
  name_all(&self->expressions, self->request->kernels, "", "parameters");
  name_all(&self->expressions, self->request->variables, "&", "contents");
  if (!cudalua_text_check(&self->expressions, self->error)) return false;
  FOR_EACH_STRING (expression, &self->expressions)
    if (!check(self, "nvrtcAddNameExpression", self->nvrtc->nvrtcAddNameExpression(self->program, expression)))
      return false;
  return true;
}

static void write_flags(const job *self, cudalua_text *flags) {
  const cudalua_nvrtc *nvrtc = self->nvrtc;
  const cudalua_request *request = self->request;
  int version = nvrtc->major * 100 + nvrtc->minor;
  cudalua_text_format(flags, "--device-as-default-execution-space%c", 0);
  if (!cudalua_nvrtc_flag(request->flags, "arch", "gpu-architecture"))
    cudalua_text_format(flags, "-arch=%s_%d%c", self->output == CUDALUA_OUTPUT_CUBIN ? "sm" : "compute",
                        self->architecture, 0);
  if (self->output == CUDALUA_OUTPUT_LTOIR) cudalua_text_format(flags, "-dlto%c", 0);
  if ((request->is_relocatable || request->input_count > 0) &&
      !cudalua_nvrtc_flag(request->flags, "rdc", "relocatable-device-code") &&
      !cudalua_nvrtc_flag(request->flags, "dc", "device-c"))
    cudalua_text_format(flags, "-rdc=true%c", 0);
  /* Otherwise NVRTC starts the driver, to consult a cache of its own. */
  if (version >= 1209) cudalua_text_format(flags, "--no-cache%c", 0);
  if (request->is_generated && version >= 1204) cudalua_text_format(flags, "-minimal%c", 0);
  for (size_t i = 0; i < request->flags.count; i++) cudalua_text_format(flags, "%s%c", request->flags.items[i], 0);
  if (request->needs_toolkit && nvrtc->include_folder[0]) cudalua_headers_include(nvrtc->include_folder, flags);
}

static bool fetch(const job *self, int (*get_size)(void *, size_t *), int (*get)(void *, char *), bool is_text,
                  cudalua_text *part) {
  size_t size;
  if (!check(self, "reading NVRTC's output", get_size(self->program, &size))) return false;
  char *room = cudalua_text_extend(part, size);
  if (!room) return cudalua_fail_memory(self->error);
  if (size > 0 && !check(self, "reading NVRTC's output", get(self->program, room))) return false;
  if (is_text) part->size = strlen(part->data);
  return true;
}

/* Older NVRTCs change the locale, of the process and of the thread, and leave it so. */
static int compile_program(const job *self, const cudalua_text *flags) {
  char of_process[256];
  snprintf(of_process, sizeof of_process, "%s", setlocale(LC_NUMERIC, NULL));
  locale_t of_thread = uselocale(NULL);
  int result = self->nvrtc->nvrtcCompileProgram(self->program, (int)(flags->size / sizeof(char *)),
                                                (const char *const *)flags->data);
  if (strcmp(of_process, setlocale(LC_NUMERIC, NULL)) != 0) setlocale(LC_NUMERIC, of_process);
  uselocale(of_thread);
  return result;
}

static bool run(const job *self, cudalua_image *image) {
  const cudalua_nvrtc *nvrtc = self->nvrtc;
  cudalua_text flags = {0}, list = {0};
  write_flags(self, &flags);
  FOR_EACH_STRING (flag, &flags) cudalua_text_add(&list, &flag, sizeof flag);
  bool ok = cudalua_text_check(&flags, self->error) && cudalua_text_check(&list, self->error);
  int result = ok ? compile_program(self, &list) : NVRTC_SUCCESS;
  cudalua_text_free(&flags);
  cudalua_text_free(&list);
  cudalua_text *log = &image->parts[CUDALUA_PART_LOG];
  if (!ok || !fetch(self, nvrtc->nvrtcGetProgramLogSize, nvrtc->nvrtcGetProgramLog, true, log)) return false;
  if (result == NVRTC_ERROR_COMPILATION || result == NVRTC_ERROR_INVALID_OPTION)
    return cudalua_fail_as(self->error, CUDALUA_ERROR_REJECTED, "NVRTC rejected the source");
  if (check(self, "nvrtcCompileProgram", result)) return true;
  cudalua_error_append(self->error, "\n  %s", cudalua_text_string(log));
  return false;
}

static bool read_names(const job *self, cudalua_text *names) {
  FOR_EACH_STRING (expression, &self->expressions) {
    const char *symbol;
    if (!check(self, "nvrtcGetLoweredName", self->nvrtc->nvrtcGetLoweredName(self->program, expression, &symbol)))
      return false;
    cudalua_text_format(names, "%s\n", symbol);
  }
  return true;
}

static const char *skip_word(const char *line, const char *word) {
  return strncmp(line, word, strlen(word)) == 0 ? line + strlen(word) : line;
}

static bool starts_with(const char *text, const char *word) { return skip_word(text, word) != text; }

/* The outermost scope in a mangled name, or "" if it has none. A name with internal linkage has a made-up one first. */
static const char *scope_of(const char *name) {
  if (!starts_with(name, "_ZN")) return "";
  char *scope;
  size_t length = strtoul(name + strlen("_ZN"), &scope, 10);
  if (starts_with(scope, "_INTERNAL_") && strnlen(scope, length) == length) strtoul(scope + length, &scope, 10);
  return scope;
}

/* The compiler's own tables and strings have names that start with '$' or with two underscores, or lie in such a scope.
   Older NVRTCs also keep the constants of nv::target. None of them is written, and nor are cudalua's. */
static bool declares_variable(const char *line) {
  if (!starts_with(line, ".global ") && !starts_with(line, ".const ")) return false;
  const char *name = line + strcspn(line, "[=;\n");
  while (name[-1] == ' ') name--;
  while (name > line && name[-1] != ' ') name--;
  const char *scope = scope_of(name);
  return !memmem(name, strcspn(name, "\n"), "2nv6target", strlen("2nv6target")) && name[0] != '$' &&
         !starts_with(name, "__") && !starts_with(scope, "__nv_") && !starts_with(scope, "cudalua");
}

static void read_declarations(cudalua_image *image) {
  for (const char *line = cudalua_text_string(&image->parts[CUDALUA_PART_PTX]); (line = strstr(line, "\n."));) {
    line = skip_word(skip_word(line + 1, ".visible "), ".weak ");
    const char *entry = skip_word(line, ".entry ");
    if (entry != line)
      cudalua_text_format(&image->parts[CUDALUA_PART_ENTRIES], "%.*s\n", (int)strcspn(entry, "( \n"), entry);
    else if (declares_variable(line)) cudalua_text_add(&image->parts[CUDALUA_PART_GLOBALS], "1", 1);
  }
}

static bool read_code(const job *self, cudalua_image *image) {
  const cudalua_nvrtc *nvrtc = self->nvrtc;
  cudalua_text *code = &image->parts[CUDALUA_PART_CODE], *ptx = &image->parts[CUDALUA_PART_PTX];
  if (self->output == CUDALUA_OUTPUT_LTOIR)
    return fetch(self, nvrtc->nvrtcGetLTOIRSize, nvrtc->nvrtcGetLTOIR, false, code);
  if (!fetch(self, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, true, ptx)) return false;
  read_declarations(image);
  if (self->output == CUDALUA_OUTPUT_CUBIN && !fetch(self, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, false, code))
    return false;
  /* There is no CUBIN when a flag has asked for a virtual architecture. */
  if (code->size == 0) cudalua_text_add(code, ptx->data, ptx->size);
  return true;
}

static bool translate(job self, cudalua_image *image) {
  const cudalua_request *request = self.request;
  if (!check(&self, "nvrtcCreateProgram",
             self.nvrtc->nvrtcCreateProgram(&self.program, request->source, "kernel.cu",
                                            (int)request->header_names.count, request->header_texts.items,
                                            request->header_names.items)))
    return false;
  bool ok = add_names(&self) && run(&self, image) && read_names(&self, &image->parts[CUDALUA_PART_NAMES]) &&
            read_code(&self, image);
  self.nvrtc->nvrtcDestroyProgram(&self.program);
  cudalua_text_free(&self.expressions);
  return ok;
}

/* Machine code runs only on its own generation of GPUs. For a later one, the link must yield PTX, which only LTO can.
 */
static bool check_linkable(const job *self, bool gives_ptx) {
  const cudalua_request *request = self->request;
  if (request->architecture / 10 <= self->architecture / 10) return true;
  bool is_portable = gives_ptx;
  for (size_t i = 0; i < request->input_count; i++) is_portable &= strcmp(request->inputs[i].kind, "ltoir") == 0;
  return is_portable ||
         cudalua_fail(self->error,
                      "cannot link compiled code for sm_%d: that GPU is newer than NVRTC %d.%d, which ends at sm_%d\n"
                      "  install a newer NVRTC and nvJitLink, or link only source and LTO-IR",
                      request->architecture, self->nvrtc->major, self->nvrtc->minor, self->architecture);
}

/* The source is compiled to PTX, which lists its kernels, and if calls can be inlined across the link, to LTO-IR too.
 */
static bool translate_and_link(job self, cudalua_image *image) {
  bool optimises = cudalua_link_has_ltoir(self.request), gives_ptx = optimises && self.output == CUDALUA_OUTPUT_PTX;
  if (!check_linkable(&self, gives_ptx)) return false;
  cudalua_image ltoir = {0};
  self.output = CUDALUA_OUTPUT_PTX;
  bool ok = translate(self, image);
  self.output = CUDALUA_OUTPUT_LTOIR;
  ok = ok && (!optimises || translate(self, &ltoir));
  const cudalua_text *own = optimises ? &ltoir.parts[CUDALUA_PART_CODE] : &image->parts[CUDALUA_PART_PTX];
  ok = ok && cudalua_text_check(own, self.error) &&
       cudalua_link(self.request, (cudalua_input){optimises ? "ltoir" : "ptx", {own->data, own->size}},
                    self.architecture, gives_ptx, image, self.error);
  cudalua_image_free(&ltoir);
  return ok;
}

static bool compile(const cudalua_request *request, cudalua_image *image, cudalua_error *error) {
  job self = {.nvrtc = cudalua_nvrtc_load(error), .request = request, .error = error};
  if (!self.nvrtc || !choose_target(&self)) return false;
  return request->input_count > 0 ? translate_and_link(self, image) : translate(self, image);
}

const cudalua_toolchain cudalua_nvrtc_toolchain = {identify, compile};
