/* A small kernel uses a few of the headers' hundreds of functions, and parsing the rest is a fifth of its compile.

   The source is cut into the declarations of its namespaces. A template, an inline function, a struct or a C prototype
   makes no code by itself, and so is needed only if a needed declaration has its name as a token. Every other kind is
   needed, and so is anything whose name is in doubt, such as an operator. A mistake here can only fail the compile:
   overloads and specialisations share a name, and so stay or go together. */
#include "cpu/prune.h"

#include "cpu/tokens.h"

#include <stdlib.h>

typedef struct declaration {
  token first, last, name; /* the name is empty if it is always needed */
  bool is_needed;
} declaration;

typedef struct declarations {
  declaration *items; /* sorted by name */
  size_t count;
  size_t *unread, unread_count; /* those that are needed, and whose tokens have yet to be looked at */
} declarations;

static const token none = {"", 0};

static bool is_one_of(token word, const char *marks) { return word.length == 1 && strchr(marks, *word.start); }

/* The last token of the declaration that starts here. A namespace's head and its closing brace each count as one. */
static token find_end(token word) {
  bool is_namespace = is(word, "namespace");
  for (int depth = 0; word.length; word = next(word)) {
    if (is_namespace && is(word, "{")) break;
    depth += is_one_of(word, "({") - is_one_of(word, ")}");
    if (depth < 0 || (depth == 0 && is(word, ";"))) break;
    if (depth == 0 && is(word, "}") && !is_one_of(next(word), ";,{")) break;
  }
  return word;
}

/* From a `<` to its `>`. */
static token skip_angles(token word, token last) {
  for (int depth = 0; word.start < last.start; word = next(word)) {
    if (is(word, "(")) word = skip_parentheses(word);
    depth += is(word, "<") - is(word, ">");
    if (depth == 0) break;
  }
  return word;
}

static bool has_parentheses(token word) {
  return is(word, "__attribute__") || is(word, "alignas") || is(word, "decltype");
}

static bool has_token(token word, token last, const char *text) {
  for (; word.start < last.start; word = next(word))
    if (is(word, text)) return true;
  return false;
}

static token struct_name(token word) {
  while (has_parentheses(word)) word = next(skip_parentheses(next(word)));
  return is_word_part(*word.start) ? word : none;
}

/* The name of a declaration that makes no code by itself; otherwise, empty. */
static token optional_name(token word, token last) {
  bool is_template = is(word, "template") && is(next(word), "<"), is_inline = false;
  bool is_prototype = is(word, "extern") && is(next(word), "\"C\"") && is(last, ";");
  if (is_template) word = next(skip_angles(next(word), last));
  if (is(word, "struct")) return is(last, ";") ? struct_name(next(word)) : none;
  if (!is_template && has_token(word, last, "used")) return none;
  for (token name = none; word.start < last.start; name = word, word = next(word)) {
    if (is(word, "operator") || is_one_of(word, "={")) break;
    is_inline = is_inline || is(word, "inline") || is(word, "constexpr");
    if (is(word, "<")) word = skip_angles(word, last);
    else if (has_parentheses(word)) word = skip_parentheses(next(word));
    else if (is(word, "(")) {
      bool is_alone = !is(next(skip_parentheses(word)), ",");
      bool is_optional = is_template || (is_prototype && is_alone) || (is_inline && is(last, "}"));
      return is_optional && name.length && is_word_part(*name.start) ? name : none;
    }
  }
  return none;
}

static int compare_names(token a, token b) {
  if (a.length != b.length) return a.length < b.length ? -1 : 1;
  return memcmp(a.start, b.start, a.length);
}

static int compare_declarations(const void *a, const void *b) {
  return compare_names(((const declaration *)a)->name, ((const declaration *)b)->name);
}

static void need(declarations *all, token name) {
  const declaration *found =
      bsearch(&(declaration){.name = name}, all->items, all->count, sizeof *found, compare_declarations);
  if (!found || found->is_needed) return;
  size_t at = (size_t)(found - all->items);
  while (at > 0 && compare_names(all->items[at - 1].name, name) == 0) at--;
  for (; at < all->count && compare_names(all->items[at].name, name) == 0; at++) {
    all->items[at].is_needed = true;
    all->unread[all->unread_count++] = at;
  }
}

static void find_needed(declarations *all) {
  qsort(all->items, all->count, sizeof *all->items, compare_declarations);
  need(all, none);
  while (all->unread_count > 0) {
    const declaration *item = &all->items[all->unread[--all->unread_count]];
    for (token word = item->first; word.length && word.start <= item->last.start; word = next(word))
      if (is_word_part(*word.start)) need(all, word);
  }
}

/* Leaves the newlines and the line markers, but not the pragmas, which belong to the statements. */
static void blank(char *at, const char *end) {
  for (; at < end; at++) {
    if (at[0] == '\n' && at[1] == '#' && at[2] == ' ') at += strcspn(at + 1, "\n");
    else if (at[0] != '\n') *at = ' ';
  }
}

void cudalua_prune(cudalua_text *source) {
  cudalua_text list = {0};
  for (token first = next((token){cudalua_text_string(source), 0}); first.length;) {
    token last = find_end(first);
    cudalua_text_add(&list, &(declaration){first, last, optional_name(first, last), false}, sizeof(declaration));
    first = next(last);
  }
  declarations all = {(declaration *)list.data, list.failed ? 0 : list.size / sizeof(declaration), NULL, 0};
  all.unread = all.count > 0 ? malloc(all.count * sizeof *all.unread) : NULL;
  if (all.unread) find_needed(&all);
  for (size_t i = 0; all.unread && i < all.count; i++) {
    const declaration *item = &all.items[i];
    if (!item->is_needed)
      blank(source->data + (item->first.start - source->data), item->last.start + item->last.length);
  }
  free(all.unread);
  cudalua_text_free(&list);
}
