/* The CPU device's events. */
#ifndef CUDALUA_CPU_EVENT_H
#define CUDALUA_CPU_EVENT_H

#include "core/device.h"

/* As in cudalua_device_ops. */
bool cudalua_cpu_event_create(cudalua_device *device, bool is_timed, void **event, cudalua_error *error);
void cudalua_cpu_event_destroy(cudalua_device *device, void *event);
bool cudalua_cpu_event_record(cudalua_device *device, void *event, void *stream, cudalua_error *error);
bool cudalua_cpu_event_wait(cudalua_device *device, void *event, int patience, bool *is_done, cudalua_error *error);
bool cudalua_cpu_event_interval(cudalua_device *device, void *earlier, void *later, double *seconds,
                                cudalua_error *error);
bool cudalua_cpu_stream_follow(cudalua_device *device, void *stream, void *event, cudalua_error *error);

#endif
