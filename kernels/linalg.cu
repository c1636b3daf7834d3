// What goes around the routines of cuSOLVER and LAPACK: looking over their inputs, and reporting their failures.
#include "fault.cuh"

namespace cudalua {

// As in lua/cudalua/linalg/stacks.lua.
enum problem { SINGULAR = 1, INDEFINITE, UNCONVERGED, NOT_FINITE };
enum triangle { WHOLE, UP_TO_DIAGONAL, FROM_DIAGONAL };

inline long long linalg_thread() { return blockIdx.x * (long long)blockDim.x + threadIdx.x; }

// `name` holds the letters of the function's.
inline void report_matrix(const cudalua_launch_info &info, int what, long long name, long long matrix,
                          long long count) {
  const char *text = what == SINGULAR      ? "0the matrix for '%s' is singular"
                     : what == INDEFINITE  ? "0the matrix for '%s' is not positive definite"
                     : what == UNCONVERGED ? "0'%s' did not converge"
                                           : "0'%s' needs finite values, and was given a NaN or an infinity";
  const char *ending = count > 1 ? "\n  that is matrix %d of the %d in the stack" : "";
  record_fault(info.status, info.caller, text, ending, name, 0LL, 0LL, 0LL, matrix + 1, count);
}

// Each matrix has a code, which is 0 if its routine succeeded.
template <class Code>
__global__ void report_codes(cudalua_launch_info info, const Code *codes, long long count, int what, long long name) {
  const long long matrix = linalg_thread();
  if (matrix < count && codes[matrix] != 0) report_matrix(info, what, name, matrix, count);
}

// Clears what is outside a triangle of each matrix. With a `name`, it also makes the triangle safe for a routine that
// iterates, which might never end on a value that is not finite: that is a fault, and becomes 0. The diagonal of such a
// triangle is made real. `lanes` threads share each line, and an element has `parts` values.
template <class Real>
__global__ void screen(cudalua_launch_info info, Real *values, long long count, long long lines, long long length,
                       int parts, long long lanes, int kept, long long name) {
  const long long thread = linalg_thread(), line = thread / lanes, width = length * parts;
  if (line >= count * lines) return;
  const long long diagonal = line % lines * parts;
  const long long first = kept == FROM_DIAGONAL ? diagonal : 0, end = kept == UP_TO_DIAGONAL ? diagonal + parts : width;
  const long long imaginary = name && kept != WHOLE && parts == 2 ? diagonal + 1 : -1;
  Real *row = values + line * width;
  bool is_finite = true;
  for (long long at = thread % lanes; at < width; at += lanes) {
    if (at < first || at >= end || at == imaginary) row[at] = 0;
    else if (name && !isfinite(row[at])) row[at] = 0, is_finite = false;
  }
  if (!is_finite) report_matrix(info, NOT_FINITE, name, line / lines, count);
}

// A batched routine takes its matrices as a list of addresses.
template <class T>
__global__ void list_addresses(cudalua_launch_info, long long *list, const T *first, long long step, long long count) {
  const long long matrix = linalg_thread();
  if (matrix < count) list[matrix] = (long long)(first + matrix * step);
}

} // namespace cudalua
