/* Records commands, keeps what they use alive, and replays them. */
#include "core/graph.h"

#include "core/process.h"

#include <stdlib.h>
#include <string.h>

cudalua_graph *cudalua_graph_begin(cudalua_context *context, cudalua_error *error) {
  if (!cudalua_context_check_live(context, "record another graph", error)) return NULL;
  cudalua_graph *graph = calloc(1, sizeof *graph);
  if (!graph) return (void)cudalua_fail_memory(error), NULL;
  graph->context = context;
  LIST_INSERT_HEAD(&context->graphs, graph, link);
  context->client->recordings++;
  return context->client->recording = graph;
}

bool cudalua_graph_keep_buffer(cudalua_graph *graph, cudalua_buffer *buffer, cudalua_error *error) {
  uint64_t recording = graph->context->client->recordings;
  if (buffer->recorded_in == recording) return true;
  if (!cudalua_list_add(&graph->buffers, buffer, error)) return false;
  buffer->recorded_in = recording;
  buffer->references++;
  return true;
}

bool cudalua_graph_keep_module(cudalua_graph *graph, cudalua_module *module, cudalua_error *error) {
  uint64_t recording = graph->context->client->recordings;
  if (module->recorded_in == recording) return true;
  if (!cudalua_list_add(&graph->modules, module, error)) return false;
  module->recorded_in = recording;
  module->references++;
  return true;
}

/* A launch's copy is followed by its arguments' pointers, and then by the arguments; a strided one's, by its type. */
static cudalua_command *copy_command(const cudalua_command *command) {
  bool is_launch = command->kind == CUDALUA_LAUNCH;
  cudalua_command *copy =
      malloc(sizeof *copy + (is_launch ? cudalua_launch_copy_size(&command->launch) : sizeof(cudalua_type)));
  if (!copy) return NULL;
  *copy = *command;
  if (is_launch) cudalua_launch_copy(&copy->launch, copy + 1);
  if (command->kind == CUDALUA_STRIDED)
    cudalua_strided_keep_type(&copy->strided.to, &copy->strided.from, (cudalua_type *)(copy + 1));
  return copy;
}

/* A library declines a product only when it is asked, which would be too late once the graph is complete. So it is
   asked now, in a capture that is dropped. */
static bool rehearse(cudalua_context *context, const cudalua_command *command, cudalua_error *error) {
  cudalua_device *device = context->device;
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
  if (command->kind == CUDALUA_MULTIPLY && !rehearse(graph->context, command, error)) return false;
  cudalua_command *copy = copy_command(command);
  if (!copy) return cudalua_fail_memory(error);
  if (!cudalua_list_add(&graph->commands, copy, error)) {
    free(copy);
    return false;
  }
  graph->draws += command->kind == CUDALUA_LAUNCH && command->launch.function->draws;
  return true;
}

size_t cudalua_graph_length(const cudalua_graph *graph) { return graph->commands.size / sizeof(void *); }

static bool issue_all(const cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  uint64_t key = 0;
  FOR_EACH (cudalua_command, command, graph->commands) {
    if ((*command)->kind == CUDALUA_LAUNCH && (*command)->launch.function->draws) {
      cudalua_launch_info *info = (*command)->launch.arguments[0];
      info->key = key += CUDALUA_KEY_STEP;
      info->key_base = (const unsigned long long *)graph->key_base->data;
    }
    if (!cudalua_command_issue(stream, *command, error)) return false;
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

bool cudalua_graph_end(cudalua_graph *graph, cudalua_error *error) {
  cudalua_context *context = graph->context;
  if (!context->device->ops->capture_begin || cudalua_graph_length(graph) == 0) return true;
  if (graph->draws > 0 && !graph->key_base &&
      !(graph->key_base = cudalua_buffer_allocate(context->stream, sizeof(uint64_t), error)))
    return false;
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
  if (graph->key_base) cudalua_buffer_release(graph->key_base, false);
  FOR_EACH (cudalua_command, command, graph->commands) free(*command);
  FOR_EACH (cudalua_buffer, buffer, graph->buffers) cudalua_buffer_release(*buffer, false);
  FOR_EACH (cudalua_module, module, graph->modules) cudalua_module_release(*module);
  cudalua_text_free(&graph->commands);
  cudalua_text_free(&graph->buffers);
  cudalua_text_free(&graph->modules);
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
  FOR_EACH (cudalua_buffer, buffer, graph->buffers)
    if ((*buffer)->freed && !(*buffer)->is_temporary)
      return cudalua_fail(error, "the graph cannot be launched, because one of its arrays was freed\n"
                                 "  record it again with the new array");
  return true;
}

static bool touch_all(const cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  FOR_EACH (cudalua_buffer, buffer, graph->buffers)
    if (!cudalua_touch(stream, *buffer, CUDALUA_EVERYWHERE, error)) return false;
  FOR_EACH (cudalua_module, module, graph->modules)
    if (!cudalua_module_touch(*module, stream, error)) return false;
  return true;
}

/* The draws get the keys that the same launches would get one by one. */
static bool write_keys(const cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  const uint64_t *counter = &graph->context->client->key_counter;
  cudalua_command write = {CUDALUA_WRITE, .copy = {graph->key_base->data, counter, sizeof *counter}};
  return cudalua_touch(stream, graph->key_base, CUDALUA_EVERYWHERE, error) && cudalua_submit(stream, &write, error) &&
         cudalua_touch(stream, graph->key_base, CUDALUA_EVERYWHERE, error);
}

static bool replay(const cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  if ((graph->key_base && !write_keys(graph, stream, error)) || !touch_all(graph, stream, error) ||
      !cudalua_submit(stream, &(cudalua_command){CUDALUA_REPLAY, .replay = graph->handle}, error))
    return false;
  graph->context->client->key_counter += graph->draws * CUDALUA_KEY_STEP;
  return true;
}

bool cudalua_graph_launch(cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error) {
  if (!check_arrays(graph, error)) return false;
  if (graph->handle && !graph->context->client->recording) return replay(graph, stream, error);
  if (!cudalua_stream_await_room(stream, error) || !touch_all(graph, stream, error)) return false;
  FOR_EACH (cudalua_command, command, graph->commands)
    if (!cudalua_submit_next(stream, *command, error)) return cudalua_fail_for_good(error);
  return true;
}
