/* A GPU's streams, events and graphs, as in cudalua_device_ops. */
#ifndef CUDALUA_STREAMS_H
#define CUDALUA_STREAMS_H

#include "core/device.h"

bool cudalua_gpu_stream_create(cudalua_device *device, void **stream, cudalua_error *error);
void cudalua_gpu_stream_destroy(cudalua_device *device, void *stream);
bool cudalua_gpu_stream_wait(cudalua_device *device, void *stream, int patience, bool *is_done, cudalua_error *error);
bool cudalua_gpu_stream_follow(cudalua_device *device, void *stream, void *event, cudalua_error *error);
bool cudalua_gpu_event_create(cudalua_device *device, bool is_timed, void **event, cudalua_error *error);
void cudalua_gpu_event_destroy(cudalua_device *device, void *event);
bool cudalua_gpu_event_record(cudalua_device *device, void *event, void *stream, cudalua_error *error);
bool cudalua_gpu_event_wait(cudalua_device *device, void *event, int patience, bool *is_done, cudalua_error *error);
bool cudalua_gpu_event_interval(cudalua_device *device, void *earlier, void *later, double *seconds,
                                cudalua_error *error);
bool cudalua_gpu_capture_begin(cudalua_device *device, void *stream, cudalua_error *error);
bool cudalua_gpu_capture_end(cudalua_device *device, void *stream, void **graph, cudalua_error *error);
bool cudalua_gpu_graph_launch(cudalua_device *device, void *stream, void *graph, cudalua_error *error);
void cudalua_gpu_graph_destroy(cudalua_device *device, void *graph);

#endif
