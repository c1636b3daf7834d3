/* The CPU device, and the system's C++ compiler as its toolchain. */
#ifndef CUDALUA_CPU_H
#define CUDALUA_CPU_H

#include "core/device.h"

extern const cudalua_toolchain cudalua_cxx_toolchain;

cudalua_device *cudalua_cpu(void);

#endif
