/* Prepares kernels, checks launch configurations, and launches. */
#include "core/entry.h"

#include "core/graph.h"
#include "core/heaps.h"
#include "core/readers.h"
#include "core/residence.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PARAMETER_BYTES_LIMIT = 32764, STATIC_SHARED_LIMIT = 49152, COVERING_THREADS = 256, WARP = 32 };

void cudalua_entry_destroy(cudalua_entry *entry) {
  if (entry->module->context->last_entry == entry) entry->module->context->last_entry = NULL;
  free(entry->parameters);
  free(entry->slots);
  free(entry->accesses.items);
  free(entry->packed);
  cudalua_text_free(&entry->indirect);
  cudalua_text_free(&entry->notes);
  free(entry);
}

static size_t place(const cudalua_parameter *parameter, size_t *end) {
  size_t alignment = cudalua_parameter_alignment(parameter);
  size_t offset = (*end + alignment - 1) / alignment * alignment;
  *end = offset + cudalua_parameter_size(parameter);
  return offset;
}

static bool read_signature(cudalua_entry *entry, const char *signature, cudalua_error *error) {
  size_t count = cudalua_signature_codes(signature, NULL, 0);
  uint64_t *codes = calloc(count + 1, sizeof *codes);
  entry->parameters = calloc(count + 1, sizeof *entry->parameters);
  bool ok = codes && entry->parameters;
  if (ok) cudalua_signature_codes(signature, codes, count);
  for (; ok && (size_t)entry->count < count; entry->count++) {
    entry->parameters[entry->count] = cudalua_parameter_decode(codes[entry->count]);
    place(&entry->parameters[entry->count], &entry->packed_size);
    entry->takes_structs |= cudalua_parameter_may_be_struct(&entry->parameters[entry->count]);
    entry->takes_structs |= entry->parameters[entry->count].form == CUDALUA_FORM_ROWS;
  }
  free(codes);
  return ok || cudalua_fail_memory(error);
}

static bool make_slots(cudalua_entry *entry, cudalua_error *error) {
  if (entry->packed_size > PARAMETER_BYTES_LIMIT)
    return cudalua_fail(error, "the parameters of kernel '%s' take %zu bytes, and the limit is %d", entry->name,
                        entry->packed_size, PARAMETER_BYTES_LIMIT);
  entry->slots = calloc((size_t)entry->count + 1, sizeof *entry->slots);
  entry->packed = calloc(1, entry->packed_size + 1);
  if (!entry->slots || !entry->packed) return cudalua_fail_memory(error);
  size_t end = 0;
  for (int i = 0; i < entry->count; i++) entry->slots[i] = (char *)entry->packed + place(&entry->parameters[i], &end);
  entry->takes_info = entry->count > 0 && entry->parameters[0].element == CUDALUA_ELEMENT_LAUNCH &&
                      entry->parameters[0].form == CUDALUA_FORM_VALUE;
  return true;
}

static bool find_function(cudalua_entry *entry, const cudalua_name *name, cudalua_error *error) {
  cudalua_device *device = name->home->context->device;
  cudalua_lookup lookup = {name->home->loaded, name->describer->loaded, name->index, name->symbol};
  if (!device->ops->find_function(device, &lookup, &entry->function, error)) return false;
  return entry->function.shared_bytes <= STATIC_SHARED_LIMIT ||
         cudalua_fail(error,
                      "kernel '%s' uses too much shared data (%d bytes, and the limit is %d)\n"
                      "  more must be dynamic shared memory",
                      entry->name, entry->function.shared_bytes, STATIC_SHARED_LIMIT);
}

cudalua_entry *cudalua_entry_open(const cudalua_name *name, int max_threads, cudalua_error *error) {
  cudalua_entry *entry = calloc(1, sizeof *entry);
  if (!entry) return (void)cudalua_fail_memory(error), NULL;
  entry->module = name->home;
  entry->describer = name->describer;
  entry->keeps_addresses = name->home->has_variables;
  snprintf(entry->name, sizeof entry->name, "%s", name->display);
  if (!read_signature(entry, name->signature, error) || !make_slots(entry, error) ||
      !find_function(entry, name, error)) {
    cudalua_entry_destroy(entry);
    return NULL;
  }
  if (max_threads > 0 && max_threads < entry->function.max_threads) entry->function.max_threads = max_threads;
  LIST_INSERT_HEAD(&name->home->entries, entry, link);
  return entry;
}

static bool can_hold_address(const cudalua_parameter *parameter) {
  enum cudalua_element element = parameter->element;
  return parameter->form != CUDALUA_FORM_VALUE && !parameter->is_const &&
         (element == CUDALUA_ELEMENT_INT64 || element == CUDALUA_ELEMENT_UINT64 || element == CUDALUA_ELEMENT_VOID);
}

void cudalua_entry_make_foreign(cudalua_entry *entry) {
  entry->is_foreign = true;
  for (int i = 0; i < entry->count; i++) entry->keeps_addresses |= can_hold_address(&entry->parameters[i]);
}

static int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0); }

/* Doubles the block's sides in turn. x leads up to a warp, since neighbours in x touch neighbouring
   memory; before that, a side grows if the grid would be too long without it. */
static void choose_block(const int64_t threads[3], int64_t budget, const cudalua_limits *limits, int64_t block[3]) {
  block[0] = block[1] = block[2] = 1;
  const int64_t goals[][3] = {{divide_up(threads[0], limits->max_grid[0]), divide_up(threads[1], limits->max_grid[1]),
                               divide_up(threads[2], limits->max_grid[2])},
                              {threads[0] < WARP ? threads[0] : WARP, threads[1], threads[2]},
                              {threads[0], 1, 1}};
  for (int round = 0; round < 3; round++) {
    int64_t room = round == 0 || budget < COVERING_THREADS ? budget : COVERING_THREADS;
    for (int axis = 0; axis < 3; axis++)
      while (block[axis] < goals[round][axis] && 2 * block[axis] <= limits->max_block[axis] &&
             2 * block[0] * block[1] * block[2] <= room)
        block[axis] *= 2;
  }
}

static bool check_sides(const char *what, const int64_t sides[3], const int limits[3], unsigned result[3],
                        cudalua_error *error) {
  for (int axis = 0; axis < 3; axis++) {
    if (sides[axis] > limits[axis])
      return cudalua_fail(error, "the %s's %c extent is %" PRId64 ", and the limit is %d", what, "xyz"[axis],
                          sides[axis], limits[axis]);
    result[axis] = (unsigned)sides[axis];
  }
  return true;
}

static bool find_geometry(const cudalua_entry *entry, const cudalua_configuration *configuration,
                          cudalua_geometry *geometry, cudalua_error *error) {
  const cudalua_limits *limits = &entry->module->context->device->limits;
  const cudalua_function *function = &entry->function;
  cudalua_configuration chosen = *configuration;
  if (chosen.covers) {
    choose_block(chosen.grid, function->max_threads, limits, chosen.block);
    for (int axis = 0; axis < 3; axis++) {
      int64_t unit = function->cluster[axis] ? function->cluster[axis] : 1;
      chosen.grid[axis] = divide_up(chosen.grid[axis], chosen.block[axis] * unit);
      if (chosen.grid[axis] <= limits->max_grid[axis]) chosen.grid[axis] *= unit;
    }
  }
  if (!check_sides("block", chosen.block, limits->max_block, geometry->block, error) ||
      !check_sides("grid", chosen.grid, limits->max_grid, geometry->grid, error))
    return false;
  int64_t threads = chosen.block[0] * chosen.block[1] * chosen.block[2];
  if (threads > function->max_threads)
    return cudalua_fail(error, "a block of %" PRId64 " threads is too large for kernel '%s': the limit is %d%s",
                        threads, entry->name, function->max_threads,
                        function->max_threads < limits->max_threads_per_block
                            ? "\n  that limit comes from its max_threads, or from the registers that it uses"
                            : "");
  if (chosen.shared_bytes > limits->max_shared_bytes - function->shared_bytes)
    return cudalua_fail(error,
                        "kernel '%s' asks for %" PRId64 " dynamic and %d static bytes of shared memory, "
                        "and the limit is %d",
                        entry->name, chosen.shared_bytes, function->shared_bytes, limits->max_shared_bytes);
  geometry->shared_bytes = (unsigned)chosen.shared_bytes;
  return true;
}

const cudalua_geometry *cudalua_entry_geometry(cudalua_entry *entry, const cudalua_configuration *configuration,
                                               cudalua_error *error) {
  if (cudalua_same_configuration(configuration, &entry->checked)) return &entry->geometry;
  cudalua_geometry geometry = {0};
  if (!find_geometry(entry, configuration, &geometry, error) ||
      (cudalua_residence_matters(entry, configuration) &&
       !cudalua_residence_plan(entry, configuration, &geometry, error)))
    return NULL;
  entry->checked = *configuration;
  entry->geometry = geometry;
  return &entry->geometry;
}

bool cudalua_entry_max_blocks(cudalua_entry *entry, const cudalua_configuration *configuration, int *most,
                              cudalua_error *error) {
  cudalua_device *device = entry->module->context->device;
  cudalua_geometry geometry = {0};
  memcpy(geometry.cluster, entry->function.cluster, sizeof geometry.cluster);
  return find_geometry(entry, configuration, &geometry, error) &&
         device->ops->max_blocks(device, &entry->function, &geometry, most, error);
}

static bool submit(cudalua_entry *entry, cudalua_stream *stream, const cudalua_geometry *geometry,
                   cudalua_error *error) {
  cudalua_context *context = stream->context;
  cudalua_command command;
  command.kind = CUDALUA_LAUNCH;
  command.accesses = (cudalua_accesses){.items = entry->accesses.items, .count = entry->accesses.count};
  command.launch = (cudalua_launch){.function = &entry->function,
                                    .geometry = *geometry,
                                    .name = entry->name,
                                    .arguments = entry->slots,
                                    .argument_count = entry->count,
                                    .packed = {entry->packed, entry->packed_size},
                                    .status = context->status};
  if (!cudalua_submit(stream, &command, error)) return false;
  if (context->last_entry != entry) {
    context->last_entry = entry;
    memcpy(context->last_kernel, entry->name, sizeof entry->name);
  }
  return true;
}

/* A pointer to part of an array also reaches the rest, as one to a grid's interior reaches its edges. */
static bool reveal_arrays(const cudalua_entry *entry, cudalua_error *error) {
  for (size_t i = 0; i < entry->accesses.count; i++) {
    const cudalua_access *access = &entry->accesses.items[i];
    if (!access->buffer) continue;
    access->buffer->stays = true;
    access->buffer->is_exposed |= entry->keeps_addresses && access->writes;
    if (access->buffer->reader_count > 0 &&
        !cudalua_readers_allow(&CUDALUA_ACCESSES(cudalua_whole_access(access->buffer, access->writes)),
                               access->buffer->context->client->recording, error))
      return false;
  }
  return true;
}

bool cudalua_entry_launch(cudalua_entry *entry, cudalua_stream *stream, const cudalua_geometry *geometry,
                          cudalua_error *error) {
  cudalua_context *context = stream->context;
  if (geometry->grid[0] == 0 || geometry->grid[1] == 0 || geometry->grid[2] == 0) {
    if (entry->function.draws && !context->client->recording) context->client->key_counter += CUDALUA_KEY_STEP;
    return true;
  }
  if ((entry->is_foreign || entry->keeps_addresses) && !reveal_arrays(entry, error)) return false;
  if (!cudalua_accesses_add(&entry->accesses, (cudalua_access){.module = entry->module}, error)) return false;
  if (entry->describer != entry->module &&
      !cudalua_accesses_add(&entry->accesses, (cudalua_access){.module = entry->describer}, error))
    return false;
  if (entry->takes_info)
    *(cudalua_launch_info *)entry->packed = (cudalua_launch_info){
        .status = context->status, .shared_bytes = geometry->shared_bytes, .caller = entry->place};
  if (!entry->heap_bytes) return submit(entry, stream, geometry, error);
  cudalua_buffer *heaps = cudalua_heaps_provide(entry, stream, geometry, entry->packed, error);
  if (!heaps) return false;
  bool ok = cudalua_accesses_add(&entry->accesses, cudalua_whole_access(heaps, true), error) &&
            submit(entry, stream, geometry, error);
  if (ok && context->client->recording) context->client->recording->heaps = heaps;
  cudalua_buffer_release(heaps, false);
  return ok;
}
