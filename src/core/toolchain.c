/* Compiles through the cache. */
#include "core/toolchain.h"

#include "core/cache.h"
#include "core/process.h"

#include <stdint.h>
#include <string.h>

/* Each field carries its length, so that no two lists of fields give the same bytes. */
static void add_field(cudalua_text *text, const void *bytes, uint64_t size) {
  cudalua_text_add(text, &size, sizeof size);
  cudalua_text_add(text, bytes, size);
}

static void add_strings(cudalua_text *text, cudalua_strings strings) {
  add_field(text, &strings.count, sizeof strings.count);
  for (size_t i = 0; i < strings.count; i++) add_field(text, strings.items[i], strlen(strings.items[i]));
}

static void add_request(cudalua_text *key, const cudalua_request *request) {
  cudalua_text_format(key, "\ncudalua %s %d %d %d %d\n", PACKAGE_VERSION, request->architecture, (int)request->output,
                      request->needs_toolkit, request->is_relocatable);
  add_field(key, request->source, strlen(request->source));
  add_strings(key, request->header_names);
  add_strings(key, request->header_texts);
  add_strings(key, request->flags);
  add_strings(key, request->kernels);
  add_strings(key, request->variables);
  for (const cudalua_input *input = request->inputs; input < request->inputs + request->input_count; input++) {
    add_field(key, input->kind, strlen(input->kind));
    add_field(key, input->bytes.data, input->bytes.size);
  }
}

static bool unpack_image(const cudalua_text *packed, cudalua_image *image) {
  size_t at = 0;
  for (int part = 0; part < CUDALUA_PART_COUNT; part++) {
    uint64_t size;
    if (packed->size - at < sizeof size) return false;
    memcpy(&size, packed->data + at, sizeof size);
    at += sizeof size;
    if (packed->size - at < size) return false;
    cudalua_text_add(&image->parts[part], packed->data + at, size);
    if (image->parts[part].failed) return false;
    at += size;
  }
  return true;
}

static bool fetch(const cudalua_text *key, cudalua_image *image) {
  cudalua_text packed = {0};
  bool found = cudalua_cache_get(key, &packed) && unpack_image(&packed, image);
  cudalua_text_free(&packed);
  if (!found) cudalua_image_free(image);
  return found;
}

static void keep(const cudalua_text *key, const cudalua_image *image) {
  cudalua_text packed = {0};
  for (int part = 0; part < CUDALUA_PART_COUNT; part++)
    add_field(&packed, image->parts[part].data, image->parts[part].size);
  if (!packed.failed) cudalua_cache_put(key, &packed);
  cudalua_text_free(&packed);
}

bool cudalua_build(const cudalua_toolchain *toolchain, const cudalua_request *request, cudalua_image *image,
                   bool *was_cached, cudalua_error *error) {
  cudalua_text key = {0};
  bool ok = cudalua_check_not_forked(error) && toolchain->identify(&key, error);
  add_request(&key, request);
  ok = ok && cudalua_text_check(&key, error);
  *was_cached = ok && !request->uncached && fetch(&key, image);
  if (ok && !*was_cached) {
    ok = toolchain->compile(request, image, error);
    for (int part = 0; ok && part < CUDALUA_PART_COUNT; part++) ok = cudalua_text_check(&image->parts[part], error);
    if (ok && !request->uncached) keep(&key, image);
  }
  cudalua_text_free(&key);
  return ok;
}

void cudalua_image_free(cudalua_image *image) {
  for (int part = 0; part < CUDALUA_PART_COUNT; part++) cudalua_text_free(&image->parts[part]);
}
