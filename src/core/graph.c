/* Records commands, keeps what they use alive, and replays them. */
#include "core/graph.h"

#include "core/process.h"
#include "core/profile.h"
#include "core/readers.h"

#include <stdlib.h>
#include <string.h>

cudalua_graph *cudalua_graph_begin(cudalua_context *context, cudalua_error *error) {
  if (!cudalua_context_check_live(context, "record another graph", error)) return NULL;
  cudalua_graph *graph = calloc(1, sizeof *graph);
  if (!graph) return (void)cudalua_fail_memory(error), NULL;
  graph->context = context;
  STAILQ_INIT(&graph->commands);
  LIST_INSERT_HEAD(&context->graphs, graph, link);
  context->client->recordings++;
  return context->client->recording = graph;
}

static bool keep_buffer(cudalua_graph *graph, cudalua_buffer *buffer, bool writes, cudalua_error *error) {
  uint64_t recording = graph->context->client->recordings;
  if (buffer->recorded_in != recording) {
    if (!cudalua_accesses_add(&graph->accesses, cudalua_whole_access(buffer, false), error)) return false;
    buffer->recorded_in = recording;
    buffer->recorded_as = graph->accesses.count - 1;
    buffer->references++;
  }
  graph->accesses.items[buffer->recorded_as].writes |= writes;
  return true;
}

static bool keep_module(cudalua_graph *graph, cudalua_module *module, cudalua_error *error) {
  uint64_t recording = graph->context->client->recordings;
  if (module->recorded_in == recording) return true;
  if (!cudalua_accesses_add(&graph->accesses, (cudalua_access){.module = module}, error)) return false;
  module->recorded_in = recording;
  module->references++;
  return true;
}

static bool keep_all(cudalua_graph *graph, const cudalua_accesses *accesses, cudalua_error *error) {
  for (size_t i = 0; i < accesses->count; i++) {
    const cudalua_access *access = &accesses->items[i];
    if (access->buffer && !keep_buffer(graph, access->buffer, access->writes, error)) return false;
    if (access->module && !keep_module(graph, access->module, error)) return false;
  }
  return true;
}

/* One allocation holds the record, then the accesses, and then the command's arguments or a strided copy's type. */
static cudalua_recorded *copy_command(const cudalua_command *command) {
  size_t count = command->accesses.count;
  size_t rest = command->kind == CUDALUA_LAUNCH ? cudalua_launch_copy_size(&command->launch) : sizeof(cudalua_type);
  if (command->kind == CUDALUA_CALL) rest = command->call.arguments.size;
  cudalua_recorded *recorded = malloc(sizeof *recorded + count * sizeof(cudalua_access) + rest);
  if (!recorded) return NULL;
  cudalua_access *accesses = (cudalua_access *)(recorded + 1);
  for (size_t i = 0; i < count; i++) accesses[i] = command->accesses.items[i];
  cudalua_command *copy = &recorded->command;
  *copy = *command;
  copy->accesses = (cudalua_accesses){accesses, count, 0};
  if (command->kind == CUDALUA_LAUNCH) cudalua_launch_copy(&copy->launch, accesses + count);
  if (command->kind == CUDALUA_CALL) cudalua_call_copy(&copy->call, accesses + count);
  if (command->kind == CUDALUA_STRIDED)
    cudalua_strided_keep_type(&copy->strided.to, &copy->strided.from, (cudalua_type *)(accesses + count));
  return recorded;
}

/* A library declines a call only when it is asked, which would be too late once the graph is complete. So it is
   asked now, in a capture that is dropped. */
static bool rehearse(cudalua_context *context, const cudalua_command *command, cudalua_error *error) {
  cudalua_device *device = context->device;
  if (!device->ops->capture_begin) return true;
  cudalua_stream *stream = cudalua_stream_open(context, error);
  if (!stream) return false;
  cudalua_error ignored;
  bool ok = device->ops->capture_begin(device, stream->handle, error);
  if (ok) {
    ok = cudalua_command_issue(stream, command, error);
    ok = device->ops->capture_end(device, stream->handle, NULL, ok ? error : &ignored) && ok;
  }
  cudalua_stream_release(stream);
  return ok;
}

bool cudalua_graph_add(cudalua_graph *graph, const cudalua_context *context, const cudalua_command *command,
                       cudalua_error *error) {
  if (context != graph->context)
    return cudalua_fail(error, "cuda.graph is recording for %s, and this work is for %s\n  do it outside the graph",
                        graph->context->device->label, context->device->label);
  if (command->kind == CUDALUA_CALL && !rehearse(graph->context, command, error)) return false;
  if (!keep_all(graph, &command->accesses, error)) return false;
  cudalua_recorded *recorded = copy_command(command);
  if (!recorded) return cudalua_fail_memory(error);
  STAILQ_INSERT_TAIL(&graph->commands, recorded, link);
  graph->length++;
  graph->draws += command->kind == CUDALUA_LAUNCH && command->launch.function->draws;
  return true;
}

static bool issue_all(const cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  uint64_t key = 0;
  const cudalua_recorded *recorded;
  STAILQ_FOREACH(recorded, &graph->commands, link) {
    const cudalua_command *command = &recorded->command;
    if (command->kind == CUDALUA_LAUNCH && command->launch.function->draws) {
      cudalua_launch_info *info = command->launch.arguments[0];
      info->key = key += CUDALUA_KEY_STEP;
      info->key_base = (const unsigned long long *)graph->key_base->storage->data;
    }
    if (!cudalua_command_issue(stream, command, error)) return false;
  }
  return true;
}

/* A capture that has failed must still be ended. */
static bool capture(cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  cudalua_device *device = graph->context->device;
  cudalua_error ignored;
  if (!device->ops->capture_begin(device, stream->handle, error)) return false;
  bool ok = issue_all(graph, stream, error);
  return device->ops->capture_end(device, stream->handle, ok ? &graph->handle : NULL, ok ? error : &ignored) && ok;
}

static bool add_key_base(cudalua_graph *graph, cudalua_error *error) {
  cudalua_buffer *buffer = cudalua_buffer_allocate(graph->context->stream, sizeof(uint64_t), error);
  if (!buffer) return false;
  if (cudalua_accesses_add(&graph->accesses, cudalua_whole_access(buffer, false), error)) graph->key_base = buffer;
  else cudalua_buffer_release(buffer, false);
  return graph->key_base != NULL;
}

bool cudalua_graph_end(cudalua_graph *graph, cudalua_error *error) {
  cudalua_context *context = graph->context;
  if (!context->device->ops->capture_begin || graph->length == 0) return true;
  if (graph->draws > 0 && !graph->key_base && !add_key_base(graph, error)) return false;
  cudalua_stream *stream = cudalua_stream_open(context, error);
  if (!stream) return false;
  bool ok = capture(graph, stream, error);
  cudalua_stream_release(stream);
  return cudalua_context_explain(context, ok, error);
}

void cudalua_graph_destroy(cudalua_graph *graph) {
  if (cudalua_forked) return;
  cudalua_context *context = graph->context;
  if (context->client->recording == graph) context->client->recording = NULL;
  if (graph->handle) context->device->ops->graph_destroy(context->device, graph->handle);
  for (cudalua_recorded *recorded = STAILQ_FIRST(&graph->commands), *next; recorded; recorded = next) {
    next = STAILQ_NEXT(recorded, link);
    free(recorded);
  }
  for (size_t i = 0; i < graph->accesses.count; i++) {
    const cudalua_access *access = &graph->accesses.items[i];
    if (access->buffer) cudalua_buffer_release(access->buffer, false);
    else cudalua_module_release(access->module);
  }
  free(graph->accesses.items);
  LIST_REMOVE(graph, link);
  free(graph);
}

void cudalua_graphs_destroy(cudalua_context *context) {
  for (cudalua_graph *graph = LIST_FIRST(&context->graphs), *next; graph; graph = next) {
    next = LIST_NEXT(graph, link);
    cudalua_graph_destroy(graph);
  }
}

static bool check_arrays(const cudalua_graph *graph, cudalua_error *error) {
  for (size_t i = 0; i < graph->accesses.count; i++) {
    const cudalua_buffer *buffer = graph->accesses.items[i].buffer;
    if (buffer && !cudalua_buffer_can_replay(buffer))
      return cudalua_fail(error, "the graph cannot be launched, because one of its arrays was freed\n"
                                 "  record it again with the new array");
  }
  return true;
}

/* The draws get the keys that the same launches would get one by one. */
static bool write_keys(const cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  const uint64_t *counter = &graph->context->client->key_counter;
  cudalua_command write = {CUDALUA_WRITE, CUDALUA_ACCESSES(cudalua_whole_access(graph->key_base, true)),
                           .copy = {graph->key_base->storage->data, counter, sizeof *counter}};
  return cudalua_submit(stream, &write, error);
}

static bool replay(const cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  cudalua_command command = {CUDALUA_REPLAY, graph->accesses, .replay = graph->handle};
  if ((graph->key_base && !write_keys(graph, stream, error)) || !cudalua_submit(stream, &command, error)) return false;
  graph->context->client->key_counter += graph->draws * CUDALUA_KEY_STEP;
  return true;
}

static bool submit_all(const cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  const cudalua_recorded *recorded;
  STAILQ_FOREACH(recorded, &graph->commands, link)
  if (!cudalua_submit_next(stream, &recorded->command, error)) return cudalua_fail_for_good(error);
  return true;
}

bool cudalua_graph_launch(cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  bool is_recording = graph->context->client->recording != NULL;
  if (!check_arrays(graph, error)) return false;
  if (!cudalua_readers_allow(&graph->accesses, graph->context->client->recording, error)) return false;
  if (graph->handle && !is_recording) return replay(graph, stream, error);
  /* Any wait comes before the first command, since the launch could not be begun again after it. */
  if (!cudalua_stream_await_room(stream, error)) return false;
  if (!is_recording && !cudalua_accesses_order(&graph->accesses, stream, error)) return false;
  if (is_recording || graph->length == 0 || !graph->context->client->profile) return submit_all(graph, stream, error);
  if (!cudalua_profile_begin(stream, "graph", "graph", NULL, error)) return false;
  bool ok = submit_all(graph, stream, error);
  cudalua_profile_end(stream, ok);
  return ok;
}
