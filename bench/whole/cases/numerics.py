"""CuPy's forms of numerics.lua."""

import known

CASES = {
    "fft of 2^24": known.transform("fft", "complex64", is_flat=True),
    "fft of 4096 x 4096, complex128": known.transform("fft2", "complex128"),
    "ifft of 3000 x 5000": known.transform("ifft2", "complex64"),
    "rfft of each column": known.transform("rfft", "float32", axis=0),
    "rfft and irfft of 4096 x 4096": known.round_trip(),
    "fft of 64 x 64": known.transform("fft2", "complex64"),
    "solve, 4096": known.solve(),
    "solve, 50000 of 8": known.solve(),
    "eigh, 2048": known.eigh(),
    "eigh, 5000 of 16": known.eigh(),
    "svd, 1024": known.svd(),
    "svd, 5000 of 16": known.svd(),
    "cholesky, 4096": known.cholesky(),
    "lstsq, 100000 x 32": known.lstsq(),
    "norm of each row": known.row_norms(),
}
