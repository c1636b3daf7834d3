/* Queues commands, or adds them to the graph that is being recorded. */
#include "core/command.h"

#include "core/graph.h"
#include "core/profile.h"
#include "core/readers.h"

#include <string.h>

bool cudalua_command_issue(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error) {
  cudalua_device *device = stream->context->device;
  const cudalua_device_ops *ops = device->ops;
  void *handle = stream->handle;
  switch (command->kind) {
  case CUDALUA_LAUNCH: return ops->launch(device, handle, &command->launch, error);
  case CUDALUA_COPY: return ops->copy(device, handle, command->copy.to, command->copy.from, command->copy.bytes, error);
  case CUDALUA_WRITE:
    return ops->write(device, handle, command->copy.to, command->copy.from, command->copy.bytes, error);
  case CUDALUA_FILL:
    return ops->fill(device, handle, command->fill.to, (cudalua_span){command->fill.pattern, command->fill.size},
                     command->fill.count, error);
  case CUDALUA_STRIDED:
    return ops->copy_strided(device, handle, &command->strided.to, &command->strided.from,
                             command->strided.from.base ? NULL : command->strided.value, error);
  case CUDALUA_TEXTURE: return ops->texture_fill(device, handle, command->copy.to, command->copy.from, error);
  case CUDALUA_CALL: return ops->call(device, handle, &command->call, error);
  default: return ops->graph_launch(device, handle, command->replay, error);
  }
}

/* Marking a stream as work moves on to another lets that one wait for this much, and not for what comes later. */
static bool switch_to(cudalua_stream *stream, cudalua_error *error) {
  cudalua_stream *last = stream->context->last_stream;
  stream->context->last_stream = stream;
  return last->is_borrowed || cudalua_stream_mark(last, error);
}

/* What must follow a command that has been issued. */
static bool follow_up(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error) {
  cudalua_context *context = stream->context;
  bool is_done;
  if (command->kind == CUDALUA_WRITE && context->device->reads_late &&
      !context->device->ops->stream_wait(context->device, stream->handle, CUDALUA_FOREVER, &is_done, error))
    return cudalua_context_explain(context, false, error);
  if (!stream->is_borrowed || cudalua_stream_mark(stream, error)) return true;
  /* Nothing could wait for this work later. */
  cudalua_error ignored;
  while (!cudalua_stream_wait_on(stream, NULL, &ignored) && ignored.kind == CUDALUA_ERROR_PAUSED) continue;
  return false;
}

bool cudalua_submit(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error) {
  cudalua_client *client = stream->context->client;
  return (LIST_EMPTY(&client->fusion.pendings) ||
          cudalua_readers_allow(&command->accesses, client->recording, error)) &&
         cudalua_stream_await_room(stream, error) && cudalua_submit_next(stream, command, error);
}

bool cudalua_submit_next(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error) {
  cudalua_context *context = stream->context;
  cudalua_client *client = context->client;
  if (client->recording) return cudalua_graph_add(client->recording, context, command, error);
  if (!cudalua_accesses_order(&command->accesses, stream, error)) return false;
  if (context->last_stream != stream && !switch_to(stream, error)) return false;
  bool draws = command->kind == CUDALUA_LAUNCH && command->launch.function->draws;
  if (draws) {
    cudalua_launch_info *info = command->launch.arguments[0];
    info->key = cudalua_mix(client->key_counter + CUDALUA_KEY_STEP);
    info->key_base = NULL;
  }
  stream->queued++;
  if (!cudalua_profile_issue(stream, command, error)) return cudalua_context_explain(context, false, error);
  if (draws) client->key_counter += CUDALUA_KEY_STEP;
  return follow_up(stream, command, error) || cudalua_fail_for_good(error);
}

/* As much as any parameter may ask for. */
enum { ARGUMENT_ALIGNMENT = 256 };

size_t cudalua_launch_copy_size(const cudalua_launch *launch) {
  return (size_t)launch->argument_count * sizeof(void *) + ARGUMENT_ALIGNMENT + launch->packed.size;
}

void cudalua_launch_copy(cudalua_launch *launch, void *room) {
  void **arguments = room;
  char *packed = (char *)(arguments + launch->argument_count);
  packed = memcpy(packed + (0 - (uintptr_t)packed) % ARGUMENT_ALIGNMENT, launch->packed.data, launch->packed.size);
  for (int i = 0; i < launch->argument_count; i++)
    arguments[i] = packed + ((const char *)launch->arguments[i] - (const char *)launch->packed.data);
  launch->arguments = arguments;
  launch->packed.data = packed;
}

void cudalua_call_copy(cudalua_call *call, void *room) {
  call->arguments.data = memcpy(room, call->arguments.data, call->arguments.size);
}
