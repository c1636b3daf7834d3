// For the CPU device's own algorithms. Each block is one thread, which loops over its share of the work. A source that
// includes this is vectorised, with the widest instructions that the machine has; see src/cpu/compile.c.
#pragma once

typedef void cudalua_kernel_has_loops;
