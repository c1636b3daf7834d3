/* Reads preprocessed C++ a token at a time. Each mark of punctuation is a token by itself. */
#ifndef CUDALUA_TOKENS_H
#define CUDALUA_TOKENS_H

#include <stdbool.h>
#include <string.h>

typedef struct token {
  const char *start; /* white space and directives come between the last token's end and this */
  size_t length;     /* 0 at the end of the source */
} token;

static inline bool is_word_part(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
}

static inline const char *skip_quoted(const char *at) {
  char quote = *at++;
  for (; *at && *at != quote && *at != '\n'; at++)
    if (*at == '\\' && at[1]) at++;
  return *at ? at + 1 : at;
}

static inline const char *skip_raw_string(const char *quote) {
  size_t delimiter = strcspn(quote + 1, "(");
  for (const char *end = strchr(quote, ')'); end; end = strchr(end + 1, ')'))
    if (strncmp(end + 1, quote + 1, delimiter) == 0 && end[1 + delimiter] == '"') return end + delimiter + 2;
  return quote + strlen(quote);
}

static inline token next(token last) {
  const char *start = last.start + last.length;
  for (start += strspn(start, " \t\r\n\f\v"); *start == '#'; start += strspn(start, " \t\r\n\f\v"))
    start += strcspn(start, "\n");
  const char *end = start;
  bool is_number = *start >= '0' && *start <= '9';
  while (is_word_part(*end) || (is_number && *end == '\'')) end++;
  if (end > start && end[-1] == 'R' && *end == '"') end = skip_raw_string(end);
  else if (end == start && *end) end = *end == '"' || *end == '\'' ? skip_quoted(end) : end + 1;
  return (token){start, (size_t)(end - start)};
}

static inline bool is(token word, const char *text) {
  return word.length == strlen(text) && strncmp(word.start, text, word.length) == 0;
}

static inline token skip_parentheses(token open) {
  for (int depth = 0; open.length; open = next(open)) {
    depth += is(open, "(") - is(open, ")");
    if (depth == 0) break;
  }
  return open;
}

#endif
