/* Transfers between the GPUs of several processes, through NCCL. */
#include "cuda/nccl.h"

#include "core/library.h"
#include "core/places.h"
#include "core/process.h"
#include "cuda/nvrtc.h"
#include "cuda/visit.h"

enum { CUDALUA_NCCL_CONSTANTS(CUDALUA_DECLARE_CONSTANT) };

static struct {
  CUDALUA_NCCL_FUNCTIONS(CUDALUA_DECLARE_FUNCTION)
  const char *(*ncclGetErrorString)(int);
} nccl;
static void *communicator;
static cudalua_device *joined;

bool cudalua_gpu_identity(cudalua_device *device, unsigned char identity[16], cudalua_error *error) {
  visit at = {.gpu = (cudalua_gpu_device *)device};
  CALL(at, cuDeviceGetUuid, identity, at.gpu->handle);
  return leave(&at, "identifying the GPU", error);
}

#define SYMBOL(name, parameters) {#name, (void **)&nccl.name},
static const cudalua_symbol symbols[] = {CUDALUA_NCCL_FUNCTIONS(SYMBOL) SYMBOL(ncclGetErrorString, ){0}};
static cudalua_library library = {.symbols = symbols};

static bool load(cudalua_error *error) {
  const cudalua_nvrtc *nvrtc = cudalua_nvrtc_load(error);
  if (cudalua_library_find(&library, (const char *const[]){"libnccl.so.2", NULL}, nvrtc ? nvrtc->path : NULL))
    return true;
  cudalua_error_set(error, CUDALUA_ERROR_GENERAL, "libnccl.so.2 was not found beside NVRTC or in ");
  cudalua_places_describe(error);
  return false;
}

const char *cudalua_nccl_path(cudalua_error *error) {
  static cudalua_setup setup = CUDALUA_SETUP;
  return cudalua_set_up(&setup, load, error) ? library.path : NULL;
}

static bool check(int result, cudalua_error *error) {
  return result == 0 ||
         cudalua_fail(error,
                      "NCCL failed: %s\n  set NCCL_DEBUG=WARN to see why, or CUDALUA_TRANSPORT=mpi to do without it",
                      nccl.ncclGetErrorString(result));
}

cudalua_device *cudalua_nccl_device(void) { return joined; }

bool cudalua_nccl_make_id(cudalua_nccl_id *id, cudalua_error *error) { return check(nccl.ncclGetUniqueId(id), error); }

bool cudalua_nccl_join(cudalua_device *device, const cudalua_nccl_id *id, int size, int rank, cudalua_error *error) {
  visit at = enter(device);
  int result = at.result == CUDA_SUCCESS ? nccl.ncclCommInitRank(&communicator, size, *id, rank) : 0;
  if (!leave(&at, "joining the other GPUs", error) || !check(result, error)) return false;
  joined = device;
  return true;
}

/* As a group, so that ranks which send to one another do not wait for one another. */
static int exchange(const cudalua_nccl_call *call, void *stream) {
  int result = nccl.ncclGroupStart();
  if (result != 0) return result;
  if (call->out.size > 0)
    result = nccl.ncclSend(call->out.data, call->out.size, ncclUint8, call->to, communicator, stream);
  if (result == 0 && call->in.size > 0)
    result = nccl.ncclRecv((void *)call->in.data, call->in.size, ncclUint8, call->from, communicator, stream);
  int ended = nccl.ncclGroupEnd();
  return result != 0 ? result : ended;
}

static int reduce(const cudalua_nccl_call *call, void *stream) {
  static const int types[CUDALUA_TYPE_COUNT] = {
      [CUDALUA_ELEMENT_INT32] = ncclInt32,     [CUDALUA_ELEMENT_UINT32] = ncclUint32,
      [CUDALUA_ELEMENT_INT64] = ncclInt64,     [CUDALUA_ELEMENT_UINT64] = ncclUint64,
      [CUDALUA_ELEMENT_FLOAT32] = ncclFloat32, [CUDALUA_ELEMENT_FLOAT64] = ncclFloat64};
  static const int operations[] = {[CUDALUA_NCCL_SUM] = ncclSum,
                                   [CUDALUA_NCCL_PROD] = ncclProd,
                                   [CUDALUA_NCCL_MIN] = ncclMin,
                                   [CUDALUA_NCCL_MAX] = ncclMax};
  return nccl.ncclAllReduce(call->out.data, (void *)call->in.data, call->in.size / call->type->size,
                            types[call->type->element], operations[call->kind], communicator, stream);
}

static int dispatch(const cudalua_nccl_call *call, void *stream) {
  void *result = (void *)call->in.data;
  switch (call->kind) {
  case CUDALUA_NCCL_EXCHANGE: return exchange(call, stream);
  case CUDALUA_NCCL_BROADCAST:
    return nccl.ncclBroadcast(call->out.data, result, call->in.size, ncclUint8, call->from, communicator, stream);
  case CUDALUA_NCCL_ALLGATHER:
    return nccl.ncclAllGather(call->out.data, result, call->out.size, ncclUint8, communicator, stream);
  default: return reduce(call, stream);
  }
}

static bool run(const void *call, void *stream, cudalua_error *error) { return check(dispatch(call, stream), error); }

static const char *name_of(const cudalua_nccl_call *call) {
  switch (call->kind) {
  case CUDALUA_NCCL_EXCHANGE: return "ncclSend, ncclRecv";
  case CUDALUA_NCCL_BROADCAST: return "ncclBroadcast";
  case CUDALUA_NCCL_ALLGATHER: return "ncclAllGather";
  default: return "ncclAllReduce";
  }
}

cudalua_call cudalua_nccl_as_call(const cudalua_nccl_call *call) {
  return (cudalua_call){name_of(call), run, {call, sizeof *call}, false};
}
