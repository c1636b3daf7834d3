/* A command is one piece of work for a device. All work is submitted here, to be queued or recorded. */
#ifndef CUDALUA_COMMAND_H
#define CUDALUA_COMMAND_H

#include "core/access.h"

typedef struct cudalua_command {
  enum {
    CUDALUA_LAUNCH,
    CUDALUA_COPY,
    CUDALUA_WRITE,
    CUDALUA_FILL,
    CUDALUA_STRIDED,
    CUDALUA_TEXTURE,
    CUDALUA_REPLAY,
    CUDALUA_CALL
  } kind;
  cudalua_accesses accesses; /* all the memory and code that it uses */
  union {
    cudalua_launch launch;
    struct {
      void *to;
      const void *from;
      size_t bytes;
    } copy; /* also for a write, which is never recorded, and for filling the texture that `to` is */
    struct {
      void *to;
      char pattern[4];
      size_t size, count;
    } fill;
    struct {
      cudalua_strided to, from; /* with no base, `from` is the value */
      char value[CUDALUA_LARGEST_SCALAR];
    } strided;
    void *replay; /* the device's own graph */
    cudalua_call call;
  };
} cudalua_command;

/* Orders the command after the work that its accesses conflict with, and queues it; or else records it. */
bool cudalua_submit(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error);
/* For a command that belongs with the one before it, and so neither waits for room nor looks for readers. */
bool cudalua_submit_next(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error);
/* Hands a command to the device as it is. */
bool cudalua_command_issue(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error);

#endif
