/* Loads a compiled module from memory, and reads its symbol table. */
#ifndef CUDALUA_OBJECT_H
#define CUDALUA_OBJECT_H

#include "core/file.h"
#include "cpu/runtime.h"

#include <elf.h>

typedef struct cudalua_object {
  void *library;
  char *base;
  const cudalua_cpu_symbol *requested;
  cudalua_text file;
  const Elf64_Sym *symbols;
  size_t symbol_count;
  const char *names;
} cudalua_object;

cudalua_object *cudalua_object_load(cudalua_span code, cudalua_error *error);
void cudalua_object_unload(cudalua_object *object);

/* These see static symbols too, and return null if there is none. */
void *cudalua_object_find(const cudalua_object *object, const char *name);
const char *cudalua_object_name(const cudalua_object *object, const void *address);

/* Adds a line with each kernel's symbol. */
void cudalua_object_list_kernels(const cudalua_object *object, cudalua_text *list);
/* The size of the __shared__ variables that a kernel itself declares. */
size_t cudalua_object_shared_bytes(const cudalua_object *object, const char *kernel);

#endif
