// Prepares half a spectrum for cuFFT, whose real transform is undefined unless its input is that of real values.
namespace cudalua {

// The spectrum is {outer, rows, columns, length / 2 + 1, inner}, and its axes in the middle are transformed. The planes
// of the frequencies 0 and length / 2 stand for their own mirror images, so each keeps only its symmetric part. That is
// what dropping the imaginary part of the result would do.
template <class Complex>
__global__ void symmetrise(Complex *spectrum, long long outer, long long rows, long long columns, long long length,
                           long long inner) {
  const long long planes = 2 - length % 2, half = length / 2 + 1;
  long long rest = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  const long long within = rest % inner, frequency = (rest /= inner) % planes * (length / 2);
  const long long column = (rest /= planes) % columns, row = (rest /= columns) % rows, slice = rest / rows;
  const long long own = row * columns + column, mirror = (rows - row) % rows * columns + (columns - column) % columns;
  if (slice >= outer || own > mirror) return;
  Complex *plane = spectrum + (slice * rows * columns * half + frequency) * inner + within;
  Complex &a = plane[own * half * inner], &b = plane[mirror * half * inner];
  const Complex mean = {a.real / 2 + b.real / 2, own == mirror ? 0 : a.imag / 2 - b.imag / 2};
  b = {mean.real, -mean.imag};
  a = mean;
}

} // namespace cudalua
