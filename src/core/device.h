/* What a device implements. A device belongs to the process, and any thread may call it. */
#ifndef CUDALUA_DEVICE_H
#define CUDALUA_DEVICE_H

#include "core/file.h"
#include "core/strided.h"
#include "core/toolchain.h"

typedef struct cudalua_device cudalua_device;
struct cudalua_texture;

typedef struct cudalua_limits {
  int max_threads_per_block;
  int max_block[3], max_grid[3];
  int max_shared_bytes; /* static and dynamic together, once opted in to */
  int multiprocessors;
  bool has_clusters;
} cudalua_limits;

typedef struct cudalua_geometry {
  unsigned grid[3], block[3];
  unsigned shared_bytes;
  unsigned char cluster[3]; /* zeros for none */
  bool is_cooperative;      /* all the blocks run at once */
} cudalua_geometry;

/* A kernel in loaded code. */
typedef struct cudalua_function {
  void *handle[3]; /* the device's own */
  int max_threads;
  int registers, local_bytes; /* -1 where the device has no such thing */
  int shared_bytes;
  unsigned dynamic_shared_allowed;
  bool is_cooperative;      /* it syncs its grid */
  bool may_sync_grid;       /* its code does not say, so it is launched cooperatively wherever that fits */
  bool needs_cluster;       /* every launch has one */
  unsigned char cluster[3]; /* the one that it was compiled for, or zeros */
  bool draws;               /* it needs a key for random numbers */
  const char *notes;        /* the Lua compiler's, one to a line, or null */
} cudalua_function;

/* A name that was asked for when some code was compiled. */
typedef struct cudalua_lookup {
  void *home;      /* the code whose function or variable is wanted */
  void *describer; /* the code whose request held the name: `home`, or the same source compiled again */
  int index;       /* among that request's kernels, then its variables */
  const char *symbol;
} cudalua_lookup;

typedef struct cudalua_launch {
  cudalua_function *function;
  cudalua_geometry geometry;
  const char *name;
  void **arguments; /* each points into `packed` */
  int argument_count;
  cudalua_span packed;
  cudalua_status *status;
} cudalua_launch;

/* Points the launch at copies of its arguments, which it makes in `room`. */
size_t cudalua_launch_copy_size(const cudalua_launch *launch);
void cudalua_launch_copy(cudalua_launch *launch, void *room);

/* Work for an outside library. Its arguments are aligned as a pointer is, and may be moved. */
typedef struct cudalua_call {
  const char *name; /* for people, such as "cblas_sgemm"; it outlasts the call */
  bool (*run)(const void *arguments, void *stream, cudalua_error *);
  cudalua_span arguments;
  bool gives_back; /* it frees something, so it is worth making even if the device is failing */
} cudalua_call;

/* Points the call at a copy of its arguments, which it makes in `room`. */
void cudalua_call_copy(cudalua_call *call, void *room);

/* How long a wait may take, in milliseconds. */
enum { CUDALUA_NO_WAIT = 0, CUDALUA_FOREVER = -1 };

/* Work that takes a stream is only queued, and runs in the stream's order. */
typedef struct cudalua_device_ops {
  /* Says why the device is unusable, if that can be told without opening it. */
  bool (*check)(const cudalua_device *, cudalua_error *);
  /* Makes the device ready. Harmless twice. */
  bool (*open)(cudalua_device *, cudalua_error *);
  bool (*memory)(cudalua_device *, size_t *free, size_t *total, cudalua_error *);
  bool (*allocate)(cudalua_device *, size_t bytes, void **data, cudalua_error *);
  void (*release)(cudalua_device *, void *data, size_t bytes);
  /* Host memory that kernels can reach at the same address. */
  bool (*allocate_mapped)(cudalua_device *, size_t bytes, void **data, cudalua_error *);
  void (*release_mapped)(cudalua_device *, void *data, size_t bytes);
  /* Can its kernels reach this address? */
  bool (*reaches)(cudalua_device *, const void *data);

  bool (*stream_create)(cudalua_device *, void **stream, cudalua_error *);
  void (*stream_destroy)(cudalua_device *, void *stream);
  bool (*stream_wait)(cudalua_device *, void *stream, int patience, bool *is_done, cudalua_error *);
  /* Can it take more work, after a wait? Null on a device that holds its callers back by itself. */
  bool (*stream_has_room)(cudalua_device *, void *stream, int patience);
  /* Holds later work back until the event's latest recording is reached. The event is of a device with these ops. */
  bool (*stream_follow)(cudalua_device *, void *stream, void *event, cudalua_error *);

  /* An event may be recorded again on the same stream, and destroyed while work still refers to it. */
  bool (*event_create)(cudalua_device *, bool is_timed, void **event, cudalua_error *);
  void (*event_destroy)(cudalua_device *, void *event);
  bool (*event_record)(cudalua_device *, void *event, void *stream, cudalua_error *);
  bool (*event_wait)(cudalua_device *, void *event, int patience, bool *is_done, cudalua_error *);
  /* For timed events that have been reached. */
  bool (*event_interval)(cudalua_device *, void *earlier, void *later, double *seconds, cudalua_error *);

  /* Null on a device that gains nothing from graphs. Between the first two, the stream's work is only noted.
     With no `graph` to fill, it is then dropped. */
  bool (*capture_begin)(cudalua_device *, void *stream, cudalua_error *);
  bool (*capture_end)(cudalua_device *, void *stream, void **graph, cudalua_error *);
  bool (*graph_launch)(cudalua_device *, void *stream, void *graph, cudalua_error *);
  void (*graph_destroy)(cudalua_device *, void *graph);

  /* Either end may be host memory, which the caller may reuse once it has waited for the stream. */
  bool (*copy)(cudalua_device *, void *stream, void *to, const void *from, size_t bytes, cudalua_error *);
  /* From ordinary host memory, which the caller may reuse at once, unless the device `reads_late`. */
  bool (*write)(cudalua_device *, void *stream, void *to, const void *from, size_t bytes, cudalua_error *);
  /* Repeats a pattern of 1, 2 or 4 bytes. */
  bool (*fill)(cudalua_device *, void *stream, void *to, cudalua_span pattern, size_t count, cudalua_error *);
  /* Null on a device whose memory the host cannot reach. With `value`, `from` is that one element. */
  bool (*copy_strided)(cudalua_device *, void *stream, const cudalua_strided *to, const cudalua_strided *from,
                       const void *value, cudalua_error *);

  /* Null on a device with no textures. One whose creation has failed must still be destroyed. */
  bool (*texture_create)(cudalua_device *, struct cudalua_texture *, cudalua_error *);
  void (*texture_destroy)(cudalua_device *, struct cudalua_texture *);
  bool (*texture_fill)(cudalua_device *, void *stream, const struct cudalua_texture *, const void *from,
                       cudalua_error *);

  /* The code is followed by a zero byte. */
  bool (*load)(cudalua_device *, cudalua_span code, void **loaded, cudalua_error *);
  void (*unload)(cudalua_device *, void *loaded);
  bool (*find_function)(cudalua_device *, const cudalua_lookup *, cudalua_function *, cudalua_error *);
  bool (*find_variable)(cudalua_device *, const cudalua_lookup *, void **data, cudalua_error *);
  /* How many such blocks the device holds at once. The grid is not read. None, if the cluster is too large. */
  bool (*max_blocks)(cudalua_device *, cudalua_function *, const cudalua_geometry *, int *most, cudalua_error *);
  bool (*launch)(cudalua_device *, void *stream, const cudalua_launch *, cudalua_error *);

  /* A GPU runs the call at once, and the library queues work on the stream; what it cannot do is DECLINED. The CPU
     device runs it in the stream's order, which is too late to report a failure. */
  bool (*call)(cudalua_device *, void *stream, const cudalua_call *, cudalua_error *);
  /* For a call that queues nothing. It is run before this returns, with no stream. */
  bool (*call_now)(cudalua_device *, const cudalua_call *, cudalua_error *);
} cudalua_device_ops;

struct cudalua_device {
  const cudalua_device_ops *ops;
  const cudalua_toolchain *toolchain;
  const char *kind;
  char label[24]; /* "cuda:0" */
  char name[256];
  bool is_host;
  bool reads_late;  /* it reads ordinary host memory in place, so a write needs its source until it has run */
  int ordinal;      /* CUDA's; -1 for the CPU */
  int architecture; /* 90 for compute capability 9.0; 0 for the CPU */
  cudalua_limits limits;
};

#endif
