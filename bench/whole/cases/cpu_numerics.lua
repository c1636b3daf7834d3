-- cuda.fft and cuda.linalg on the CPU device. NumPy's linalg always works in double precision, so these do too.

local known = require "whole.known"

return {
  {
    name = "cpu fft",
    known.transform("cpu fft of 2^20", "fft", "complex128", 1024, 1024, "flat"),
    known.transform("cpu fft of 1024 x 1024", "fft", "complex128", 1024, 1024, { 1, 2 }),
    known.transform("cpu rfft of each row", "rfft", "float32", 2000, 1000, 2),
    known.round_trip("cpu rfft and irfft of 600 x 800", "float64", { 600, 800 }),
  },
  {
    name = "cpu linalg",
    known.solve("cpu solve, 1000", "float64", 1000),
    known.solve("cpu solve, 20000 of 4", "float64", { 20000, 4 }),
    known.eigh("cpu eigh, 400", "float64", 400),
    known.svd("cpu svd, 300", "float64", 300),
    known.cholesky("cpu cholesky, 1000", "float64", 1000),
    known.lstsq("cpu lstsq, 50000 x 10", "float64", 50000, 10),
    known.row_norms("cpu norm of each row", "float64", { 2000, 2000 }),
  },
}
