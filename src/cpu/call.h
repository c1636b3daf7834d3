/* The CPU device's calls into outside libraries. */
#ifndef CUDALUA_CPU_CALL_H
#define CUDALUA_CPU_CALL_H

#include "core/device.h"

bool cudalua_cpu_queue_call(cudalua_device *device, void *stream, const cudalua_call *call, cudalua_error *error);
bool cudalua_cpu_call_now(cudalua_device *device, const cudalua_call *call, cudalua_error *error);

#endif
