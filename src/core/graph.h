/* Graphs. Work is recorded as commands, with the device untouched, so that allocating, compiling and freeing go on
   as usual meanwhile. A device that has graphs of its own is given the commands once, when the recording ends. */
#ifndef CUDALUA_GRAPH_H
#define CUDALUA_GRAPH_H

#include "core/command.h"
#include "core/module.h"

/* A command with its own copy of all that it points to, apart from buffers and modules. */
typedef struct cudalua_recorded {
  STAILQ_ENTRY(cudalua_recorded) link;
  cudalua_command command;
} cudalua_recorded;

typedef struct cudalua_graph {
  LIST_ENTRY(cudalua_graph) link;
  cudalua_context *context;
  STAILQ_HEAD(, cudalua_recorded) commands;
  size_t length;
  cudalua_accesses accesses; /* one for each buffer and module that its commands use, with a reference to it */
  uint64_t draws;            /* how many of its launches need a key */
  cudalua_buffer *key_base;  /* as in cudalua_launch_info; it is among the accesses */
  cudalua_buffer *heaps;     /* the latest that a launch took its heaps from, which the next may use too; likewise */
  void *handle;              /* the device's own graph, or null */
} cudalua_graph;

/* All the client's work is recorded until its `recording` is cleared. */
cudalua_graph *cudalua_graph_begin(cudalua_context *context, cudalua_error *error);
bool cudalua_graph_end(cudalua_graph *graph, cudalua_error *error);
/* Also ends its recording. */
void cudalua_graph_destroy(cudalua_graph *graph);
/* For a context that is closing. */
void cudalua_graphs_destroy(cudalua_context *context);

/* For a graph that is being recorded. */
bool cudalua_graph_add(cudalua_graph *graph, const cudalua_context *context, const cudalua_command *command,
                       cudalua_error *error);

bool cudalua_graph_launch(cudalua_graph *graph, cudalua_stream *stream, cudalua_error *error);

#endif
