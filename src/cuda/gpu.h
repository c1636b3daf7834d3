/* The GPUs, and NVRTC as a toolchain. */
#ifndef CUDALUA_GPU_H
#define CUDALUA_GPU_H

#include "core/device.h"

extern const cudalua_toolchain cudalua_nvrtc_toolchain;

/* How many GPUs there are. 0, with the reason, if there are none or the driver is unusable. */
int cudalua_gpu_count(cudalua_error *error);
/* Is there a driver that has yet to be started, which takes a good part of a second? */
bool cudalua_driver_is_asleep(void);
cudalua_device *cudalua_gpu(int ordinal);
/* Is any GPU older than an architecture? This starts the driver. */
bool cudalua_has_gpu_before(int architecture);
/* Is there an NVRTC whose code this GPU and its driver can run? Creates no context. */
bool cudalua_gpu_check(const cudalua_device *device, cudalua_error *error);
/* The newest CUDA that the installed driver supports (13000 for 13.0), or 0. This wakes no GPU. */
int cudalua_driver_version(void);
/* The driver's version and place, for people. */
bool cudalua_driver_report(cudalua_text *report, cudalua_error *error);

#endif
