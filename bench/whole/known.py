"""CuPy's and NumPy's forms of the cases that known.lua makes."""


def after(build, run):
    """A form that builds its arguments only the first time that it sees its inputs."""
    latest = [None, None]

    def form(xp, first, *rest):
        if latest[0] is not first:
            latest[:] = first, build(xp, first, *rest)
        return run(xp, *latest[1])

    return {"CuPy": form}


def outer(u, v):
    return u[..., :, None] * v[..., None, :]


def transform(kind, dtype, is_flat=False, **options):
    def build(xp, u, v):
        a = outer(u, v).astype(dtype)
        return (a.reshape(-1) if is_flat else a,)

    return after(build, lambda xp, a: getattr(xp.fft, kind)(a, **options).real)


def round_trip():
    return {"CuPy": lambda xp, a: xp.fft.irfft2(xp.fft.rfft2(a))}


def definite(xp, u):
    side = u.shape[-1]
    mirror = xp.eye(side, dtype=u.dtype) - 2 * outer(u, u) / (u * u).sum(-1)[..., None, None]
    return ((mirror * (xp.arange(side) / side + 1).astype(u.dtype)) @ mirror,)


def solve():
    def build(xp, u, x):
        (a,) = definite(xp, u)
        return a, a @ x[..., None]

    return after(build, lambda xp, a, b: xp.linalg.solve(a, b))


def eigh():
    return after(definite, lambda xp, a: xp.linalg.eigh(a)[0])


def svd():
    return after(definite, lambda xp, a: xp.linalg.svd(a, full_matrices=False)[1])


def cholesky():
    def build(xp, u):
        low = xp.tril(outer(u / 64, xp.ones_like(u)), -1) + xp.eye(len(u), dtype=u.dtype)
        return (low @ low.T,)

    return after(build, lambda xp, a: xp.linalg.cholesky(a))


def lstsq():
    return after(lambda xp, a, x: (a, a @ x), lambda xp, a, b: xp.linalg.lstsq(a, b, rcond=None)[0])


def row_norms():
    return {"CuPy": lambda xp, a: xp.linalg.norm(a, axis=1)}
