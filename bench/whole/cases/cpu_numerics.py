"""NumPy's forms of cpu_numerics.lua."""

import known

CASES = {
    "cpu fft of 2^20": known.transform("fft", "complex128", is_flat=True),
    "cpu fft of 1024 x 1024": known.transform("fft2", "complex128"),
    "cpu rfft of each row": known.transform("rfft", "float32"),
    "cpu rfft and irfft of 600 x 800": known.round_trip(),
    "cpu solve, 1000": known.solve(),
    "cpu solve, 20000 of 4": known.solve(),
    "cpu eigh, 400": known.eigh(),
    "cpu svd, 300": known.svd(),
    "cpu cholesky, 1000": known.cholesky(),
    "cpu lstsq, 50000 x 10": known.lstsq(),
    "cpu norm of each row": known.row_norms(),
}
