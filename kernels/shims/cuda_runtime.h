// Stands in for <cuda_runtime.h> and its kin, which under nvcc bring these along.
#include "shims/limits.h"
#include "shims/math.h"
#include "shims/stddef.h"
