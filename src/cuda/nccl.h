/* NCCL, which is loaded when it is first wanted. The process has one communicator, which it never destroys: that
   would wait for the other ranks, even after this one has failed. */
#ifndef CUDALUA_NCCL_H
#define CUDALUA_NCCL_H

#include "core/device.h"
#include "cuda/api.h"

/* What tells a GPU from every other, whatever its ordinal in each process. */
bool cudalua_gpu_identity(cudalua_device *device, unsigned char identity[16], cudalua_error *error);

/* The device that the communicator is on, or null if there is none yet. */
cudalua_device *cudalua_nccl_device(void);
/* Where NCCL is; null if there is none. Nothing below may be called until this has found it. */
const char *cudalua_nccl_path(cudalua_error *error);
/* One rank makes the id, and all then join with it. */
bool cudalua_nccl_make_id(cudalua_nccl_id *id, cudalua_error *error);
bool cudalua_nccl_join(cudalua_device *device, const cudalua_nccl_id *id, int size, int rank, cudalua_error *error);

typedef struct cudalua_nccl_call {
  enum {
    CUDALUA_NCCL_EXCHANGE,
    CUDALUA_NCCL_BROADCAST,
    CUDALUA_NCCL_ALLGATHER,
    CUDALUA_NCCL_SUM,
    CUDALUA_NCCL_PROD,
    CUDALUA_NCCL_MIN,
    CUDALUA_NCCL_MAX
  } kind;
  cudalua_span out, in;     /* what is sent, and where the result goes */
  int to, from;             /* for an exchange, or -1; `from` is also a broadcast's root */
  const cudalua_type *type; /* for a reduction: a real dtype of 4 or 8 bytes */
} cudalua_nccl_call;

/* The result refers to `call`. */
cudalua_call cudalua_nccl_as_call(const cudalua_nccl_call *call);

#endif
