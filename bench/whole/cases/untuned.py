"""The peers' forms of untuned.lua."""

import functools

CLASSES, DRIFT, VOLATILITY, SOFTENING = 21, 0.0002, 0.0126, 0.01
LUMA = (0.299, 0.587, 0.114)
SOBEL = ((((-1, 0, 1), (-2, 0, 2), (-1, 0, 1)),), (((-1, -2, -1), (0, 0, 0), (1, 2, 1)),))


@functools.cache
def constant(xp, values, device):
    return xp.tensor(values, dtype=xp.float32, device=device)


def halves(x):
    half = x.shape[1] // 2
    return x[:, :half], x[:, half:]


def swiglu(xp, x):
    gate, up = halves(x)
    return gate / (1 + xp.exp(-gate)) * up


def swiglu_by_silu(xp, x):
    gate, up = halves(x)
    return xp.nn.functional.silu(gate) * up


def adam(xp, w, g, m, v):
    m *= 0.9
    m += 0.1 * g
    v *= 0.999
    v += 0.001 * g * g
    w -= 0.01 * m / (xp.sqrt(v) + 1e-8)
    return w


def adam_by_methods(xp, w, g, m, v):
    m.lerp_(g, 0.1)
    v.mul_(0.999).addcmul_(g, g, value=0.001)
    return w.addcdiv_(m, v.sqrt().add_(1e-8), value=-0.01)


def log_sum_exp(xp, a):
    most = xp.amax(a, 1)
    return most + xp.log(xp.exp(a - most[:, None]).sum(1))


def luma(rgb):
    return LUMA[0] * rgb[..., 0] + LUMA[1] * rgb[..., 1] + LUMA[2] * rgb[..., 2]


def sobel(xp, a):
    across, down = a[:, 2:] - a[:, :-2], a[2:] - a[:-2]
    return xp.hypot(across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:])


def sobel_by_convolution(xp, a):
    # TensorFloat-32 is the default for convolutions, and has too few digits.
    with xp.backends.cudnn.flags(enabled=True, allow_tf32=False):
        across, down = xp.nn.functional.conv2d(a[None], constant(xp, SOBEL, a.device))
    return xp.hypot(across, down)


def max_pool(xp, a):
    images, channels, height, width = a.shape
    return xp.amax(a.reshape(images, channels, height // 2, 2, width // 2, 2), (3, 5))


def max_pool_by_slices(xp, a):
    rows = xp.maximum(a[:, :, ::2], a[:, :, 1::2])
    return xp.maximum(rows[..., ::2], rows[..., 1::2])


def heat(xp, u, new):
    centre = u[1:-1, 1:-1, 1:-1]
    around = u[:-2, 1:-1, 1:-1] + u[2:, 1:-1, 1:-1] + u[1:-1, :-2, 1:-1] + u[1:-1, 2:, 1:-1]
    around = around + u[1:-1, 1:-1, :-2] + u[1:-1, 1:-1, 2:]
    return xp.add(centre, 0.1 * (around - 6 * centre), out=new[1:-1, 1:-1, 1:-1])


def gravity(xp, p, mass):
    towards = p - p[:, None]
    pull = mass * ((towards * towards).sum(2) + SOFTENING) ** -1.5
    return (towards * pull[..., None]).sum(1)


def life(c):
    count = c[:-2, :-2] + c[:-2, 1:-1] + c[:-2, 2:] + c[1:-1, :-2] + c[1:-1, 2:] + c[2:, :-2] + c[2:, 1:-1] + c[2:, 2:]
    return (count == 3) | (count == 2) & (c[1:-1, 1:-1] == 1)


def covariance(xp, x):
    centred = x - x.mean(0)
    return centred.T @ centred / (len(x) - 1)


def confusion(xp, truth, guess):
    return xp.bincount((truth * CLASSES + guess).ravel(), minlength=CLASSES**2).reshape(CLASSES, CLASSES)


def confusion_by_histc(xp, truth, guess):
    pairs = xp.add(guess, truth, alpha=CLASSES)
    return xp.histc(pairs if pairs.is_cuda else pairs.float(), CLASSES**2, 0, CLASSES**2).reshape(CLASSES, CLASSES)


def crossings(stereo):
    is_negative = stereo[:, 0] < 0
    return is_negative[1:] != is_negative[:-1]


CASES = {
    # NumPy and CuPy have no bfloat16 of their own.
    "RMS norm, bfloat16": {"PyTorch": lambda xp, x, gain: xp.nn.functional.rms_norm(x, gain.shape, gain, 1e-6)},
    "SwiGLU of two halves, float16": {"CuPy": swiglu, "PyTorch": swiglu_by_silu},
    "Adam step": {"CuPy": adam, "PyTorch": adam_by_methods},
    "log-sum-exp of rows of 50,257": {"all": log_sum_exp, "PyTorch logsumexp": lambda xp, a: a.logsumexp(1)},
    "mean of each channel": {
        "all": lambda xp, a: a.mean((0, 2, 3)),
        "CuPy in two steps": lambda xp, a: a.mean((2, 3)).mean(0),
    },
    "small dense layer": {
        "all": lambda xp, x, w, bias: xp.tanh(x @ w + bias),
        "PyTorch addmm": lambda xp, x, w, bias: xp.addmm(bias, x, w).tanh_(),
    },
    "RGB to gray, uint8": {
        "PyTorch": lambda xp, a: luma(a).byte(),
        "PyTorch product": lambda xp, a: (a.float() @ constant(xp, LUMA, a.device)).byte(),
        "CuPy": lambda xp, a: luma(a.astype(xp.float32)).astype(xp.uint8),
    },
    "mirror an image, uint8": {"PyTorch": lambda xp, a: a.flip(1), "CuPy": lambda xp, a: a[:, ::-1].copy()},
    "Sobel edges": {"all": sobel, "PyTorch conv2d": sobel_by_convolution},
    "2 x 2 max pooling, float16": {
        "all": max_pool_by_slices,
        "CuPy amax": max_pool,
        "PyTorch max_pool2d": lambda xp, a: xp.nn.functional.max_pool2d(a, 2),
    },
    "heat step in 3-D, float64": heat,
    "gravity of 1,500 bodies, float64": gravity,
    "Life on 500 x 700, uint8": {
        "PyTorch": lambda xp, cells: life(cells).byte(),
        "CuPy": lambda xp, cells: life(cells).astype(xp.uint8),
    },
    "price paths, float64": lambda xp, shocks: 100 * xp.exp((DRIFT + VOLATILITY * shocks).cumsum(0)),
    "small portfolio variance, float64": lambda xp, w, c: (w @ (c @ w)).item(),
    "covariance of 37 columns, float64": {
        "all": covariance,
        "PyTorch cov": lambda xp, x: xp.cov(x.T),
        "CuPy cov": lambda xp, x: xp.cov(x, rowvar=False),
    },
    "median of columns of 101": {
        "PyTorch": lambda xp, a: a.median(0)[0],
        "PyTorch sort": lambda xp, a: a.sort(0)[0][len(a) // 2],
        "CuPy": lambda xp, a: xp.median(a, 0),
        "CuPy sort": lambda xp, a: xp.sort(a, 0)[len(a) // 2],
    },
    "confusion matrix, int64": {"all": confusion, "PyTorch histc": confusion_by_histc},
    "filtered spectra in dB, complex64": lambda xp, spectra, response: 20 * xp.log10(xp.abs(spectra * response)),
    "zero crossings of a channel, int16": {
        "all": lambda xp, stereo: crossings(stereo).sum().item(),
        "PyTorch count_nonzero": lambda xp, stereo: xp.count_nonzero(crossings(stereo)).item(),
        "CuPy count_nonzero": lambda xp, stereo: int(xp.count_nonzero(crossings(stereo))),
    },
}
