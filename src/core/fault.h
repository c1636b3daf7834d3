/* Turns a kernel's fault record into a message. */
#ifndef CUDALUA_FAULT_H
#define CUDALUA_FAULT_H

#include "abi.h"
#include "core/text.h"

/* A built-in kernel has no line of the user's in it, so each launch carries a number for the line that called it.
   This gives the number of such a place, and adds it to `places` if it is new. 0 if there is no room. */
unsigned cudalua_place_number(cudalua_text *places, const char *place);

void cudalua_fault_describe(const cudalua_fault *fault, const cudalua_text *places, cudalua_error *error);

#endif
