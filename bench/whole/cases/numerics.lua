-- cuda.fft and cuda.linalg on a GPU. Their peer is CuPy, which calls the same libraries.

local known = require "whole.known"

return {
  {
    name = "fft",
    known.transform("fft of 2^24", "fft", "complex64", 4096, 4096, "flat"),
    known.transform("fft of 4096 x 4096, complex128", "fft", "complex128", 4096, 4096, { 1, 2 }),
    known.transform("ifft of 3000 x 5000", "ifft", "complex64", 3000, 5000, { 1, 2 }),
    known.transform("rfft of each column", "rfft", "float32", 4096, 8192, 1),
    known.round_trip("rfft and irfft of 4096 x 4096", "float32", { 4096, 4096 }),
    known.transform("fft of 64 x 64", "fft", "complex64", 64, 64, { 1, 2 }),
  },
  {
    name = "linalg",
    known.solve("solve, 4096", "float64", 4096),
    known.solve("solve, 50000 of 8", "float32", { 50000, 8 }),
    known.eigh("eigh, 2048", "float64", 2048),
    known.eigh("eigh, 5000 of 16", "float32", { 5000, 16 }),
    known.svd("svd, 1024", "float64", 1024),
    known.svd("svd, 5000 of 16", "float32", { 5000, 16 }),
    known.cholesky("cholesky, 4096", "float64", 4096),
    known.lstsq("lstsq, 100000 x 32", "float64", 100000, 32),
    known.row_norms("norm of each row", "float32", { 8192, 4096 }),
  },
}
