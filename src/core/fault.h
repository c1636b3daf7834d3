/* Turns a kernel's fault record into a message. */
#ifndef CUDALUA_FAULT_H
#define CUDALUA_FAULT_H

#include "abi.h"
#include "core/error.h"

void cudalua_fault_describe(const cudalua_fault *fault, cudalua_error *error);

#endif
