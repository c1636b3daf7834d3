/* Rewrites the CUDA keywords that no macro can stand in for, in preprocessed C++:

     __shared__ T s[8];          static thread_local T s[8];
     extern __shared__ T s[];    static thread_local T (&s)[] = the worker's dynamic shared memory;
     __device__ T v;             __attribute__((used)) T v;   (on a function, the keyword just goes)
     static __global__ void k(); a protected symbol, which is how kernels are told from others
     asm("ptx");                 an error that names the cause */
#include "cpu/rewrite.h"

#include "cpu/tokens.h"

typedef struct rewriter {
  const char *copied; /* the source up to here has been dealt with */
  cudalua_text *result;
  bool has_variables;
} rewriter;

static bool is_memory_space(token word) {
  return is(word, "__device__") || is(word, "__constant__") || is(word, "__managed__");
}

static bool is_storage(token word) {
  return is(word, "extern") || is(word, "static") || is(word, "__shared__") || is(word, "__global__") ||
         is_memory_space(word);
}

static void replace(rewriter *self, token word, const char *text) {
  cudalua_text_add(self->result, self->copied, (size_t)(word.start - self->copied));
  cudalua_text_add(self->result, text, strlen(text));
  self->copied = word.start + word.length;
}

typedef struct declaration {
  bool is_shared, is_kernel, is_extern, is_variable;
} declaration;

/* Reads from a storage keyword to the end of the declared name. */
static declaration classify(token word) {
  declaration found = {0};
  bool has_name = false;
  for (; word.length && !strchr("(;=[{", *word.start) && !is(word, "operator"); word = next(word)) {
    found.is_shared |= is(word, "__shared__");
    found.is_kernel |= is(word, "__global__");
    found.is_extern |= is(word, "extern");
    has_name |= !is_storage(word);
    if (is(word, "__attribute__") || is(word, "alignas") || is(word, "decltype")) word = skip_parentheses(next(word));
  }
  found.is_variable = has_name && word.length == 1 && !is(word, "(");
  return found;
}

/* Erases the storage keywords. The new ones follow any alignas, which may not come after them. */
static token rewrite_storage(rewriter *self, token word) {
  for (; is_storage(word) || is(word, "alignas"); word = next(word)) {
    if (is_storage(word)) replace(self, word, "");
    else word = skip_parentheses(next(word));
  }
  replace(self, (token){word.start, 0}, "static thread_local ");
  return word;
}

/* An extern variable with a size is static, as NVRTC has it. */
static token rewrite_shared(rewriter *self, token word, bool is_extern) {
  token name = {0};
  for (word = rewrite_storage(self, word); word.length; word = next(word)) {
    if (is_storage(word)) replace(self, word, "");
    else if (is_extern && is(next(word), "[") && is(next(next(word)), "]")) {
      name = word;
      replace(self, name, "");
      cudalua_text_format(self->result, "(&%.*s)", (int)name.length, name.start);
    } else if (name.length && (is(word, ";") || is(word, ","))) {
      replace(self, word, "");
      cudalua_text_format(self->result, " = reinterpret_cast<decltype(%.*s)>(::cudalua::cpu::dynamic_shared())%c",
                          (int)name.length, name.start, *word.start);
      name.length = 0;
    }
    if (is(word, ";")) break;
  }
  return word;
}

/* An empty statement is only a barrier to the compiler, and means the same here. */
static void refuse_assembly(rewriter *self, token word) {
  token text = word;
  while (text.length && !is(text, "(")) text = next(text);
  if (!is(next(text), "\"\""))
    replace(self, word, "static_assert(false, \"inline PTX needs a GPU: the cpu device cannot run it\"); asm");
}

bool cudalua_rewrite(const char *source, cudalua_text *result) {
  rewriter self = {source, result, false};
  token word = next((token){source, 0});
  for (bool follows_global = false; word.length; word = next(word)) {
    follows_global = is(word, "__global__") || (follows_global && !strchr(";{", *word.start));
    if (is(word, "asm") || is(word, "__asm__") || is(word, "__asm")) refuse_assembly(&self, word);
    if (!is_storage(word)) continue;
    declaration found = classify(word);
    if (found.is_shared) word = rewrite_shared(&self, word, found.is_extern);
    else if (is(word, "__global__")) replace(&self, word, "__attribute__((used, visibility(\"protected\")))");
    else if ((found.is_kernel || follows_global) && is(word, "static")) replace(&self, word, "");
    else if (is_memory_space(word)) {
      replace(&self, word, found.is_variable ? "__attribute__((used))" : "");
      self.has_variables |= found.is_variable;
    }
  }
  replace(&self, word, "");
  return self.has_variables;
}
