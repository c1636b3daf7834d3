/* A GPU's operations on textures. */
#include "cuda/textures.h"

#include "cuda/visit.h"

#include <string.h>

static int format_of(const cudalua_type *type) {
  switch (type->element) {
  case CUDALUA_ELEMENT_INT8: return CU_AD_FORMAT_SIGNED_INT8;
  case CUDALUA_ELEMENT_INT16: return CU_AD_FORMAT_SIGNED_INT16;
  case CUDALUA_ELEMENT_INT32: return CU_AD_FORMAT_SIGNED_INT32;
  case CUDALUA_ELEMENT_UINT8: return CU_AD_FORMAT_UNSIGNED_INT8;
  case CUDALUA_ELEMENT_UINT16: return CU_AD_FORMAT_UNSIGNED_INT16;
  case CUDALUA_ELEMENT_UINT32: return CU_AD_FORMAT_UNSIGNED_INT32;
  case CUDALUA_ELEMENT_FLOAT16: return CU_AD_FORMAT_HALF;
  default: return CU_AD_FORMAT_FLOAT;
  }
}

static void make_handle(visit *at, const cudalua_texture *texture, const cudalua_cu_resource *resource,
                        struct cudalua_texture_copy *copy) {
  static const int modes[] = {[CUDALUA_CLAMP] = CU_TR_ADDRESS_MODE_CLAMP,
                              [CUDALUA_WRAP] = CU_TR_ADDRESS_MODE_WRAP,
                              [CUDALUA_MIRROR] = CU_TR_ADDRESS_MODE_MIRROR,
                              [CUDALUA_BORDER] = CU_TR_ADDRESS_MODE_BORDER};
  int mode = modes[texture->addressing];
  cudalua_cu_sampling sampling = {.addressMode = {mode, mode, mode},
                                  .filterMode =
                                      texture->is_filtered ? CU_TR_FILTER_MODE_LINEAR : CU_TR_FILTER_MODE_POINT};
  if (texture->type->kind != CUDALUA_KIND_FLOAT && !texture->is_scaled) sampling.flags |= CU_TRSF_READ_AS_INTEGER;
  if (texture->is_normalized) sampling.flags |= CU_TRSF_NORMALIZED_COORDINATES;
  unsigned long long handle = 0;
  if (CALL(*at, cuTexObjectCreate, &handle, resource, &sampling, NULL) == CUDA_SUCCESS) copy->handle = handle;
}

static void make_sampled(visit *at, cudalua_texture *texture) {
  cudalua_cu_array shape = {.Width = texture->sides[0],
                            .Height = texture->rank > 1 ? texture->sides[1] : 0,
                            .Depth = texture->rank > 2 ? texture->sides[2] : 0,
                            .Format = format_of(texture->type),
                            .NumChannels = (unsigned)texture->channels};
  cudalua_cu_resource resource;
  memset(&resource, 0, sizeof resource);
  resource.resType = CU_RESOURCE_TYPE_ARRAY;
  if (CALL(*at, cuArray3DCreate, &resource.res.array.hArray, &shape) != CUDA_SUCCESS) return;
  texture->sampled.memory = resource.res.array.hArray;
  make_handle(at, texture, &resource, &texture->sampled);
}

static void make_fetched(visit *at, cudalua_texture *texture) {
  cudalua_cu_resource resource;
  memset(&resource, 0, sizeof resource);
  resource.resType = CU_RESOURCE_TYPE_LINEAR;
  resource.res.linear.format = format_of(texture->type);
  resource.res.linear.numChannels = (unsigned)texture->channels;
  resource.res.linear.sizeInBytes = cudalua_texture_bytes(texture);
  if (CALL(*at, cuMemAlloc, &resource.res.linear.devPtr, resource.res.linear.sizeInBytes) != CUDA_SUCCESS) return;
  texture->fetched.memory = resource.res.linear.devPtr;
  make_handle(at, texture, &resource, &texture->fetched);
}

static size_t read_limit(visit *at, int attribute) {
  int limit = 0;
  CALL(*at, cuDeviceGetAttribute, &limit, attribute, at->gpu->handle);
  return (size_t)limit;
}

bool cudalua_gpu_texture_create(cudalua_device *device, cudalua_texture *texture, cudalua_error *error) {
  static const int limits[3][3] = {
      {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH},
      {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT},
      {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
       CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH}};
  bool is_plain =
      texture->rank == 1 && !texture->is_filtered && !texture->is_normalized && texture->addressing == CUDALUA_CLAMP;
  visit at = enter(device);
  int axis = 0;
  size_t limit = 0;
  while (axis < texture->rank && texture->sides[axis] <= (limit = read_limit(&at, limits[texture->rank - 1][axis])))
    axis++;
  if (axis == texture->rank) make_sampled(&at, texture);
  if (is_plain && texture->sides[0] <= (limit = read_limit(&at, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH)))
    make_fetched(&at, texture);
  if (!leave(&at, "making a texture", error)) return false;
  return texture->sampled.memory || texture->fetched.memory ||
         cudalua_fail(error, "the texture's %c extent is %zu, and the limit on %s is %zu", "xyz"[axis],
                      texture -> sides[axis], device -> label, limit);
}

void cudalua_gpu_texture_destroy(cudalua_device *device, cudalua_texture *texture) {
  visit at = enter(device);
  if (texture->sampled.handle) UNDO(at, cuTexObjectDestroy, texture->sampled.handle);
  if (texture->fetched.handle) UNDO(at, cuTexObjectDestroy, texture->fetched.handle);
  if (texture->sampled.memory) UNDO(at, cuArrayDestroy, texture->sampled.memory);
  if (texture->fetched.memory) UNDO(at, cuMemFree, texture->fetched.memory);
  leave(&at, NULL, NULL);
}

bool cudalua_gpu_texture_fill(cudalua_device *device, void *stream, const cudalua_texture *texture, const void *from,
                              cudalua_error *error) {
  size_t row = texture->sides[0] * (size_t)texture->channels * texture->type->size;
  cudalua_cu_copy copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .srcDevice = from,
                          .srcPitch = row,
                          .srcHeight = texture->sides[1],
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = texture->sampled.memory,
                          .WidthInBytes = row,
                          .Height = texture->sides[1],
                          .Depth = texture->sides[2]};
  visit at = enter(device);
  if (texture->sampled.memory) CALL(at, cuMemcpy3DAsync, &copy, stream);
  if (texture->fetched.memory) CALL(at, cuMemcpyAsync, texture->fetched.memory, from, row, stream);
  return leave(&at, "filling a texture", error);
}
