/* Graphs. Work is recorded as commands, with the device untouched, so that allocating, compiling and freeing go on
   as usual meanwhile. A device that has graphs of its own is given the commands once, when the recording ends. */
#ifndef CUDALUA_GRAPH_H
#define CUDALUA_GRAPH_H

#include "core/command.h"
#include "core/module.h"

typedef struct cudalua_graph {
  LIST_ENTRY(cudalua_graph) link;
  cudalua_context *context;
  cudalua_text commands, buffers, modules; /* lists of pointers, each owned or holding a reference */
  uint64_t draws;                          /* how many of its launches need a key */
  cudalua_buffer *key_base;                /* as in cudalua_launch_info */
  void *handle;                            /* the device's own graph, or null */
} cudalua_graph;

/* All the client's work is recorded until its `recording` is cleared. */
cudalua_graph *cudalua_graph_begin(cudalua_context *context, cudalua_error *error);
bool cudalua_graph_end(cudalua_graph *graph, cudalua_error *error);
/* Also ends its recording. */
void cudalua_graph_destroy(cudalua_graph *graph);
/* For a context that is closing. */
void cudalua_graphs_destroy(cudalua_context *context);

/* For a graph that is being recorded. */
bool cudalua_graph_keep_buffer(cudalua_graph *graph, cudalua_buffer *buffer, cudalua_error *error);
bool cudalua_graph_keep_module(cudalua_graph *graph, cudalua_module *module, cudalua_error *error);
bool cudalua_graph_add(cudalua_graph *graph, const cudalua_context *context, const cudalua_command *command,
                       cudalua_error *error);

size_t cudalua_graph_length(const cudalua_graph *graph);
bool cudalua_graph_launch(cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error);

#endif
