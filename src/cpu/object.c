/* Loads a compiled module from memory, and reads its symbol table. Each load has a memfd of its own:
   one file loaded twice would share its globals, and a file on disk can be truncated under its mapping. */
#include "cpu/object.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The loader takes a path that it has seen for the library that it loaded from there. Spelling a
   counter into the path, in "./" and "/", lets each descriptor be closed and its number used again. */
static void unique_path(int descriptor, char *path, size_t size) {
  static atomic_ullong counter = 1;
  size_t used = (size_t)snprintf(path, size, "/proc/self/fd/");
  for (unsigned long long bits = counter++; bits; bits >>= 1)
    used += (size_t)snprintf(path + used, size - used, "%s", bits & 1 ? "./" : "/");
  snprintf(path + used, size - used, "%d", descriptor);
}

static bool open_library(cudalua_object *object, cudalua_error *error) {
  int descriptor = memfd_create("cudalua-module", MFD_CLOEXEC);
  bool written = descriptor >= 0 && cudalua_write_all(descriptor, object->file.data, object->file.size);
  if (written) {
    char path[192];
    unique_path(descriptor, path, sizeof path);
    object->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  }
  if (!object->library)
    cudalua_error_set(error, CUDALUA_ERROR_GENERAL, "cannot load compiled code: %s",
                      written ? dlerror() : strerror(errno));
  if (descriptor >= 0) close(descriptor);
  return object->library != NULL;
}

static bool holds(const cudalua_text *file, uint64_t offset, uint64_t size) {
  return offset <= file->size && size <= file->size - offset;
}

/* The loader has accepted the file, so its header is there. */
static bool read_symbols(cudalua_object *object) {
  const cudalua_text *file = &object->file;
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->data;
  if (!holds(file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr))) return false;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(file->data + header->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum) continue;
    const Elf64_Shdr *names = &sections[table->sh_link];
    if (!holds(file, table->sh_offset, table->sh_size) || !holds(file, names->sh_offset, names->sh_size)) return false;
    object->symbols = (const Elf64_Sym *)(file->data + table->sh_offset);
    object->symbol_count = table->sh_size / sizeof(Elf64_Sym);
    object->names = file->data + names->sh_offset;
  }
  struct link_map *map;
  if (dlinfo(object->library, RTLD_DI_LINKMAP, &map) != 0) return false;
  object->base = (char *)map->l_addr; /* NOLINT(performance-no-int-to-ptr) */
  object->requested = dlsym(object->library, "cudalua_cpu_symbols");
  return object->symbols && object->requested;
}

cudalua_object *cudalua_object_load(cudalua_span code, cudalua_error *error) {
  cudalua_object *object = calloc(1, sizeof *object);
  if (!object) return (void)cudalua_fail_memory(error), NULL;
  cudalua_text_add(&object->file, code.data, code.size);
  if (cudalua_text_check(&object->file, error) && open_library(object, error) &&
      (read_symbols(object) || cudalua_fail(error, "cannot load compiled code: it has no symbol table")))
    return object;
  cudalua_object_unload(object);
  return NULL;
}

void cudalua_object_unload(cudalua_object *object) {
  if (object->library) dlclose(object->library);
  cudalua_text_free(&object->file);
  free(object);
}

#define FOR_EACH_SYMBOL(symbol, object)                                                                                \
  for (const Elf64_Sym *(symbol) = (object)->symbols; (symbol) < (object)->symbols + (object)->symbol_count; (symbol)++)

static bool is_in_memory(const Elf64_Sym *symbol) {
  int type = ELF64_ST_TYPE(symbol->st_info);
  return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_OBJECT);
}

void *cudalua_object_find(const cudalua_object *object, const char *name) {
  FOR_EACH_SYMBOL (symbol, object)
    if (is_in_memory(symbol) && strcmp(object->names + symbol->st_name, name) == 0)
      return object->base + symbol->st_value;
  return NULL;
}

/* The linker's markers have no size, and the compiler's own aliases have a dot in their names. */
const char *cudalua_object_name(const cudalua_object *object, const void *address) {
  FOR_EACH_SYMBOL (symbol, object) {
    const char *name = object->names + symbol->st_name;
    if (is_in_memory(symbol) && object->base + symbol->st_value == address && symbol->st_size > 0 && !strchr(name, '.'))
      return name;
  }
  return NULL;
}

/* Kernels are the protected functions, apart from their lambdas and their loops, which inherit that. */
void cudalua_object_list_kernels(const cudalua_object *object, cudalua_text *list) {
  FOR_EACH_SYMBOL (symbol, object) {
    const char *name = object->names + symbol->st_name;
    bool exported = is_in_memory(symbol) && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                    ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
                    ELF64_ST_VISIBILITY(symbol->st_other) == STV_PROTECTED;
    bool inherits = strncmp(name, "_ZZ", 3) == 0 || strncmp(name, "_ZN7cudalua3cpu", 15) == 0;
    if (exported && !inherits) cudalua_text_format(list, "%s\n", name);
  }
}

/* A function's static variable is mangled as "_ZZ", the function's encoding, "E" and its own name. */
static bool is_local_to(const char *name, const char *function) {
  if (strncmp(name, "_ZZ", 3) != 0) return false;
  bool mangled = strncmp(function, "_Z", 2) == 0;
  const char *encoding = mangled ? function + 2 : function;
  name += 3 + (mangled ? 0 : strspn(name + 3, "0123456789"));
  return strncmp(name, encoding, strlen(encoding)) == 0 && name[strlen(encoding)] == 'E';
}

/* Only a reference to dynamic shared memory has an initialiser, and so a guard variable ("_ZGV"). */
static bool has_guard(const cudalua_object *object, const char *name) {
  FOR_EACH_SYMBOL (symbol, object) {
    const char *other = object->names + symbol->st_name;
    if (strncmp(other, "_ZGV", 4) == 0 && strcmp(other + 4, name + 2) == 0) return true;
  }
  return false;
}

size_t cudalua_object_shared_bytes(const cudalua_object *object, const char *kernel) {
  size_t bytes = 0;
  FOR_EACH_SYMBOL (symbol, object) {
    const char *name = object->names + symbol->st_name;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS && is_local_to(name, kernel) && !has_guard(object, name))
      bytes += symbol->st_size;
  }
  return bytes;
}
