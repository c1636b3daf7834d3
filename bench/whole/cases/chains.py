"""The peers' forms of chains.lua."""

import functools
import math

RATE, VOLATILITY = 0.02, 0.3


def call_price(xp, erf, spot, strike, years):
    def normal(x):
        return 0.5 * (1 + erf(x * 0.5**0.5))

    spread = VOLATILITY * xp.sqrt(years)
    d1 = (xp.log(spot / strike) + (RATE + VOLATILITY**2 / 2) * years) / spread
    return spot * normal(d1) - strike * xp.exp(-RATE * years) * normal(d1 - spread)


@functools.cache
def find_erf(xp):
    if xp.__name__ == "numpy":
        return xp.vectorize(math.erf)
    from cupyx.scipy.special import erf

    return erf


def jacobi(xp, u, new):
    new[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
    return new[1:-1, 1:-1]


def softmax(xp, a):
    powers = xp.exp(a - xp.amax(a, 1)[:, None])
    return powers / powers.sum(1)[:, None]


def normalise(xp, a):
    centred = a - a.mean(1)[:, None]
    return centred / xp.sqrt((centred * centred).mean(1)[:, None] + 1e-5)


def log_sum_exp(xp, a):
    greatest = xp.amax(a, 1)
    return xp.log(xp.exp(a - greatest[:, None]).sum(1)) + greatest


def distances(xp, p, q):
    difference = p[:, None, :] - q
    return xp.sqrt((difference * difference).sum(2))


def add_in_place(xp, a, b):
    a += b
    return a


def advance(xp, u, v):
    u += 0.01 * v
    return u


SOFTMAX = {"all": softmax, "PyTorch softmax": lambda xp, a: a.softmax(1)}

CASES = {
    "a*b + c*d": lambda xp, a, b, c, d: a * b + c * d,
    "Black-Scholes": {
        "PyTorch": lambda xp, spot, strike, years: call_price(xp, xp.erf, spot, strike, years),
        "CuPy": lambda xp, spot, strike, years: call_price(xp, find_erf(xp), spot, strike, years),
    },
    "Jacobi step": jacobi,
    "row softmax": SOFTMAX,
    "row normalising": {
        "all": normalise,
        "PyTorch layer_norm": lambda xp, a: xp.nn.functional.layer_norm(a, a.shape[1:]),
    },
    "pairwise distances": {"all": distances, "PyTorch cdist": lambda xp, p, q: xp.cdist(p, q)},
    "softmax, rows of 10": SOFTMAX,
    "softmax, rows of 1,001": SOFTMAX,
    "softmax, rows of 30,000": SOFTMAX,
    "softmax, float64": SOFTMAX,
    "log-sum-exp": {"all": log_sum_exp, "PyTorch logsumexp": lambda xp, a: a.logsumexp(1)},
    "a:assign(a + b)": add_in_place,
    "u:assign(u + dt * v), float64": {"all": advance, "PyTorch add_": lambda xp, u, v: u.add_(v, alpha=0.01)},
    "small a + b": lambda xp, a, b: a + b,
    "small a * 2": lambda xp, a: a * 2,
    "small exp(a)": lambda xp, a: xp.exp(a),
    "small a + row": lambda xp, a, row: a + row,
    "small a*b + c*d": lambda xp, a, b, c, d: a * b + c * d,
    "small softmax": SOFTMAX,
    "small sum, read back": lambda xp, a: a.sum().item(),
}
