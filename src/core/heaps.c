/* A slot holds the heaps of one block. There are no more slots than blocks can run at once, nor than fit a small share
   of the device. If that is fewer than the launch has blocks, a lock for each slot follows them. */
#include "core/heaps.h"

#include "core/command.h"
#include "core/graph.h"

enum { WARP = 32, MOST_RESIDENT_WARPS = 64, MOST_RESIDENT_BLOCKS = 32, SHARE = 16 };

bool cudalua_heaps_request(cudalua_entry *entry, size_t bytes, cudalua_error *error) {
  cudalua_device *device = entry->module->context->device;
  size_t available, total;
  if (device->is_host) return true;
  if (!device->ops->memory(device, &available, &total, error)) return false;
  entry->heap_bytes = bytes;
  entry->heap_budget = total / SHARE;
  return true;
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* A graph keeps all the memory that it has recorded, and its launches run in turn, so they share. */
static cudalua_buffer *take(cudalua_stream *stream, size_t bytes, cudalua_error *error) {
  const cudalua_graph *graph = stream->context->client->recording;
  cudalua_buffer *shared = graph && graph->context == stream->context ? graph->heaps : NULL;
  if (!shared || shared->storage->capacity < bytes) return cudalua_buffer_allocate(stream, bytes, error);
  shared->references++;
  return shared;
}

static bool clear_locks(cudalua_buffer *buffer, unsigned *locks, size_t count, cudalua_stream *stream,
                        cudalua_error *error) {
  cudalua_command command = {CUDALUA_FILL, .fill = {locks, "", sizeof *locks, count}};
  command.accesses = CUDALUA_ACCESSES(cudalua_whole_access(buffer, true));
  return cudalua_submit(stream, &command, error);
}

cudalua_buffer *cudalua_heaps_provide(const cudalua_entry *entry, cudalua_stream *stream,
                                      const cudalua_geometry *geometry, cudalua_launch_info *info,
                                      cudalua_error *error) {
  size_t blocks = (size_t)geometry->grid[0] * geometry->grid[1] * geometry->grid[2];
  size_t warps = ((size_t)geometry->block[0] * geometry->block[1] * geometry->block[2] + WARP - 1) / WARP;
  size_t slot_bytes = warps * WARP * entry->heap_bytes;
  size_t resident = least(MOST_RESIDENT_WARPS / warps, MOST_RESIDENT_BLOCKS) *
                    (size_t)stream->context->device->limits.multiprocessors;
  /* Blocks that wait for one another cannot take turns. */
  size_t fewest = geometry->is_cooperative ? least(blocks, resident) : 1;
  size_t slots = least(least(blocks, resident), entry->heap_budget / slot_bytes);
  if (slots < fewest) slots = fewest;
  cudalua_buffer *buffer;
  while (!(buffer = take(stream, slots * (slot_bytes + sizeof(unsigned)), error))) {
    if (slots / 2 < fewest) {
      cudalua_error_append(error, "\n  for the heaps of kernel '%s': use smaller blocks, or a smaller option 'heap'",
                           entry->name);
      return NULL;
    }
    slots /= 2;
  }
  char *data = buffer->storage->data;
  info->heaps = (long long *)data;
  info->heap_slots = (unsigned)slots;
  info->heap_locks = slots < blocks ? (unsigned *)(data + slots * slot_bytes) : NULL;
  if (!info->heap_locks || clear_locks(buffer, info->heap_locks, slots, stream, error)) return buffer;
  cudalua_buffer_release(buffer, false);
  return NULL;
}
