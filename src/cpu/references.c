/* Each function is compiled into a section of its own, and the linker keeps the relocations, so every reference from
   one symbol to another is listed. The search starts at its goal, and marks whatever refers to something marked. */
#include "cpu/references.h"

#include <stdlib.h>

/* x86 counts a call's distance from the end of its four bytes. An address that is exact stays inside its symbol. */
#ifdef __x86_64__
enum { ADDEND_BIAS = 4 };
#else
enum { ADDEND_BIAS = 0 };
#endif

typedef struct search {
  const cudalua_object *object;
  size_t *marked; /* symbols, by their indices, in the order of finding */
  size_t count;
} search;

static bool contains(const Elf64_Sym *symbol, uint64_t address) {
  int type = ELF64_ST_TYPE(symbol->st_info);
  return (type == STT_FUNC || type == STT_OBJECT) && address - symbol->st_value < symbol->st_size;
}

static bool is_marked(const search *self, uint64_t address) {
  for (size_t i = 0; i < self->count; i++)
    if (contains(&self->object->symbols[self->marked[i]], address)) return true;
  return false;
}

static void mark(search *self, uint64_t address) {
  for (size_t i = 0; i < self->object->symbol_count; i++)
    if (contains(&self->object->symbols[i], address) && !is_marked(self, address)) self->marked[self->count++] = i;
}

static bool refers_to(const cudalua_object *object, const Elf64_Rela *relocation, const Elf64_Sym *goal) {
  if (ELF64_R_SYM(relocation->r_info) >= object->symbol_count) return false;
  const Elf64_Sym *base = &object->symbols[ELF64_R_SYM(relocation->r_info)];
  uint64_t offset = ELF64_ST_TYPE(base->st_info) == STT_SECTION ? (uint64_t)relocation->r_addend + ADDEND_BIAS : 0;
  return base->st_shndx == goal->st_shndx && contains(goal, base->st_value + offset);
}

/* The loader's own relocations are allocated, and have another table of symbols. */
static void mark_users(search *self, const Elf64_Sym *goal) {
  const cudalua_text *file = &self->object->file;
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)file->data;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(file->data + header->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
    if (table->sh_type != SHT_RELA || table->sh_flags & SHF_ALLOC || table->sh_offset + table->sh_size > file->size)
      continue;
    const Elf64_Rela *relocations = (const Elf64_Rela *)(file->data + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *relocations; i++)
      if (refers_to(self->object, &relocations[i], goal)) mark(self, relocations[i].r_offset);
  }
}

bool cudalua_object_reaches(const cudalua_object *object, const char *from, const char *to, bool *reaches) {
  const char *goal = cudalua_object_find(object, to), *start = goal ? cudalua_object_find(object, from) : NULL;
  *reaches = false;
  if (!start) return true;
  search self = {object, calloc(object->symbol_count, sizeof *self.marked), 0};
  if (!self.marked) return false;
  mark(&self, (uint64_t)(goal - object->base));
  for (size_t i = 0; i < self.count; i++) mark_users(&self, &object->symbols[self.marked[i]]);
  *reaches = is_marked(&self, (uint64_t)(start - object->base));
  free(self.marked);
  return true;
}
