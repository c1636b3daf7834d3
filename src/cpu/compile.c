/* The system's C++ compiler as a toolchain: preprocess, rewrite, prune, compile, and read the symbols. */
#include "core/child.h"
#include "cpu/cpu.h"
#include "cpu/object.h"
#include "cpu/prune.h"
#include "cpu/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Integers wrap and memory may be reinterpreted, as CUDA programs expect. a*b+c is never fused. Every call
   leaves a relocation, for cpu/references.h. */
static const char common_flags[] = "-std=gnu++17 -O2 -w -fPIC -fwrapv -fno-strict-aliasing -ffp-contract=off "
                                   "-fno-math-errno -fsigned-char -fno-exceptions -fno-rtti -fno-threadsafe-statics "
                                   "-fno-stack-protector -fno-semantic-interposition -ffunction-sections";
/* g++'s unique symbols would tie modules together, and it is slow to inline a kernel into its loop. */
static const char gnu_flags[] = "-fno-gnu-unique --param=max-inline-insns-auto=150 -fstack-clash-protection";
/* clang++ defines its macros, such as `linux`, again for source that has been preprocessed. */
static const char clang_flags[] = "-Xclang -undef";
/* For a Lua kernel of thousands of operations. Several of -O2's passes take far longer than in proportion. */
static const char large_flag[] = "-O1";
/* For a source that includes kernels/cpu/loops.cuh. */
static const char loop_flags[] = "-ftree-vectorize -fopenmp-simd -fno-trapping-math";
static const char link_flags[] = "-shared -nostdlib -pipe -Wl,-z,defs,-Bsymbolic,--emit-relocs -lm -lc -lgcc";

typedef struct job {
  const cudalua_request *request;
  cudalua_image *image;
  cudalua_error *error;
  char compiler[PATH_MAX], path[PATH_MAX]; /* `path` is the scratch folder's */
  int folder;
} job;

/* The instructions that such loops may use here. None of them changes a result. Given -mfma, g++ 12 would fuse the
   steps of a complex product, even with -ffp-contract=off. Every CPU that has FMA has F16C. */
static const char *vector_flags(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return "-mavx2 -mf16c";
#endif
  return "";
}

static bool find_compiler(char path[PATH_MAX], cudalua_error *error) {
  const char *chosen = cudalua_setting("CUDALUA_CXX"), *name = chosen ? chosen : "c++";
  if (cudalua_program_find(name, path)) return true;
  bool has_folder = strchr(name, '/') != NULL;
  return cudalua_fail(error,
                      "the cpu device needs a C++17 compiler to run kernels, and '%s'%s was not found%s%.1000s\n"
                      "  install g++ or clang++, or set CUDALUA_CXX to one",
                      name, chosen ? " (from CUDALUA_CXX)" : "", has_folder ? "" : " in ",
                      has_folder ? "" : cudalua_program_folders());
}

static bool identify(cudalua_text *identity, cudalua_error *error) {
  char path[PATH_MAX], real[PATH_MAX];
  struct stat status = {0};
  struct utsname system = {0};
  if (!find_compiler(path, error)) return false;
  stat(path, &status);
  uname(&system);
  cudalua_text_format(identity, "%s (%s, for %s)", path, realpath(path, real) ? real : path, system.machine);
  cudalua_text_format(identity, "\n%lld %lld %s %s %s %s %s %s", (long long)status.st_size, (long long)status.st_mtime,
                      common_flags, gnu_flags, large_flag, loop_flags, vector_flags(), link_flags);
  return true;
}

static bool write_file(const job *self, const char *name, const char *data, size_t size) {
  char folder[PATH_MAX];
  for (const char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
    snprintf(folder, sizeof folder, "%.*s", (int)(slash - name), name);
    mkdirat(self->folder, folder, 0700);
  }
  return cudalua_file_replace(self->folder, name, CUDALUA_FILE_SCRATCH, &(cudalua_span){data, size}, 1) ||
         cudalua_fail(self->error, "cannot write to %s: %s", self->path, strerror(errno));
}

static bool write_text(const job *self, const char *name, cudalua_text *text) {
  bool ok = cudalua_text_check(text, self->error) && write_file(self, name, text->data, text->size);
  cudalua_text_free(text);
  return ok;
}

static bool write_sources(const job *self) {
  const cudalua_request *request = self->request;
  for (size_t i = 0; i < request->header_names.count; i++) {
    const char *text = request->header_texts.items[i];
    if (!write_file(self, request->header_names.items[i], text, strlen(text))) return false;
  }
  for (size_t i = 0; i < request->input_count; i++) {
    char name[48];
    snprintf(name, sizeof name, ".input%zu.o", i);
    if (!write_file(self, name, request->inputs[i].bytes.data, request->inputs[i].bytes.size)) return false;
  }
  cudalua_text source = {0};
  if (request->output == CUDALUA_OUTPUT_OBJECT) {
    cudalua_text_format(&source, "%s", request->source);
    return write_text(self, ".source.cc", &source);
  }
  cudalua_text_format(&source,
                      "%s\n\n#line 1 \"__nv_name_map\"\nextern \"C\" __attribute__((visibility(\"default\"))) "
                      "const cudalua_cpu_symbol cudalua_cpu_symbols[] = {\n",
                      request->source);
  for (size_t i = 0; i < request->kernels.count; i++)
    cudalua_text_format(&source, "CUDALUA_CPU_KERNEL(%s)\n", request->kernels.items[i]);
  for (size_t i = 0; i < request->variables.count; i++)
    cudalua_text_format(&source, "CUDALUA_CPU_VARIABLE(%s)\n", request->variables.items[i]);
  cudalua_text_format(&source, "{}};\n");
  return write_text(self, ".source.cc", &source);
}

static void add_words(cudalua_text *command, const char *words) {
  for (size_t length; (length = strcspn(words, " ")) > 0; words += length + (words[length] == ' '))
    cudalua_text_format(command, "%.*s%c", (int)length, words, 0);
}

static bool run(const job *self, const char *input, const char *output, const char *flags, const char *last_flags,
                cudalua_text *result) {
  cudalua_text command = {0};
  cudalua_text_format(&command, "%s%c", self->compiler, 0);
  add_words(&command, common_flags);
  add_words(&command, flags);
  cudalua_text_format(&command, "-I%s%c", self->path, 0);
  for (size_t i = 0; i < self->request->flags.count; i++)
    cudalua_text_format(&command, "%s%c", self->request->flags.items[i], 0);
  cudalua_text_format(&command, "%s/%s%c-o%c%s/%s%c", self->path, input, 0, 0, self->path, output, 0);
  for (size_t i = 0; last_flags == link_flags && i < self->request->input_count; i++)
    cudalua_text_format(&command, "%s/.input%zu.o%c", self->path, i, 0);
  add_words(&command, last_flags);
  /* Include paths would bring in headers that the cache does not know of. */
  static const char *const dropped[] = {"CPATH=", "CPLUS_INCLUDE_PATH=", NULL};
  cudalua_child child = {.title = "the C++ compiler",
                         .words = &command,
                         .dropped = dropped,
                         .output = &self->image->parts[CUDALUA_PART_LOG]};
  bool ok = cudalua_child_run(&child, self->error);
  cudalua_text_free(&command);
  return ok && (cudalua_file_read(self->folder, output, result) ||
                cudalua_fail_as(self->error, CUDALUA_ERROR_REJECTED, "%s wrote no output", self->compiler));
}

static bool translate(const job *self) {
  cudalua_text preprocessed = {0}, rewritten = {0};
  bool ok = run(self, ".source.cc", ".preprocessed.ii", "-E -nostdinc", "", &preprocessed);
  const char *text = cudalua_text_string(&preprocessed);
  bool is_clang = strstr(text, "cudalua_compiler_is_clang") != NULL;
  bool is_large = strstr(text, "cudalua_kernel_is_large") != NULL;
  bool has_loops = strstr(text, "cudalua_kernel_has_loops") != NULL;
  const char *dialect = is_clang ? clang_flags : gnu_flags;
  char flags[256];
  if (is_large || !has_loops) snprintf(flags, sizeof flags, "%s %s", dialect, is_large ? large_flag : "");
  else snprintf(flags, sizeof flags, "%s %s %s", dialect, loop_flags, vector_flags());
  if (ok && cudalua_rewrite(text, &rewritten)) cudalua_text_add(&self->image->parts[CUDALUA_PART_GLOBALS], "1", 1);
  cudalua_text_free(&preprocessed);
  /* A user's source keeps it all, so that the compiler can suggest the name that was meant. */
  if (ok && self->request->is_generated) cudalua_prune(&rewritten);
  return ok && write_text(self, ".rewritten.ii", &rewritten) &&
         run(self, ".rewritten.ii", ".module.so", flags,
             self->request->output == CUDALUA_OUTPUT_OBJECT ? "-c" : link_flags,
             &self->image->parts[CUDALUA_PART_CODE]);
}

static bool read_names(const job *self) {
  cudalua_text *parts = self->image->parts;
  cudalua_span code = {parts[CUDALUA_PART_CODE].data, parts[CUDALUA_PART_CODE].size};
  cudalua_object *object = cudalua_object_load(code, self->error);
  if (!object) return false;
  for (const cudalua_cpu_symbol *symbol = object->requested; symbol->address; symbol++) {
    const char *name = cudalua_object_name(object, symbol->address);
    const char *signature = cudalua_object_name(object, symbol->signature);
    cudalua_text_format(&parts[CUDALUA_PART_NAMES], "%s\n%s\n", name ? name : "?", signature ? signature : "?");
  }
  cudalua_object_list_kernels(object, &parts[CUDALUA_PART_ENTRIES]);
  cudalua_object_unload(object);
  return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status, (void)kind, (void)walk;
  remove(path);
  return 0;
}

static bool compile(const cudalua_request *request, cudalua_image *image, cudalua_error *error) {
  job self = {.request = request, .image = image, .error = error};
  if (!find_compiler(self.compiler, error)) return false;
  const char *scratch = cudalua_setting("TMPDIR") ? cudalua_setting("TMPDIR") : "/tmp";
  snprintf(self.path, sizeof self.path, "%s%s/cudalua-XXXXXX", scratch[0] == '/' ? "" : "./", scratch);
  if (!mkdtemp(self.path))
    return cudalua_fail(error,
                        "cannot make a scratch folder in %s: %s\n  set TMPDIR to a folder that can be written to",
                        scratch, strerror(errno));
  self.folder = open(self.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  bool ok = write_sources(&self) && translate(&self) && (request->output == CUDALUA_OUTPUT_OBJECT || read_names(&self));
  if (self.folder >= 0) close(self.folder);
  nftw(self.path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  return ok;
}

const cudalua_toolchain cudalua_cxx_toolchain = {identify, compile};
