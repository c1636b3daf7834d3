"""Times one peer's side of the cases. Usage: peer.py PEER DEVICE REQUESTS. peers.lua describes the exchange.

A file of cases/ has a dictionary CASES. An entry is a function of the library and the inputs, or a dictionary of such
forms. The key "all" is for every peer; any other begins with the name of its peer. NumPy takes CuPy's forms, and
torch.compile takes "all", or else "PyTorch".
"""

import importlib
import importlib.util
import json
import math
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

ROUNDS, BATCH_SECONDS, MOST_REPEATS, SLOW_SECONDS = 5, 0.005, 2000, 0.05
# A form that takes longer, to compile or to time, ends the process.
MOST_SECONDS = 180
# The status that a shell gives when Python itself is missing.
NOT_INSTALLED = 127
LIBRARIES = {"PyTorch": "torch", "torch.compile": "torch", "CuPy": "cupy", "NumPy": "numpy"}


class Peer:
    def __init__(self, name: str, device: str) -> None:
        self.name, self.device = name, device
        self.xp = importlib.import_module(LIBRARIES[name])
        self.make = importlib.import_module("inputs").make
        self.wait: Callable[[], object] = lambda: None
        if device == "cuda":
            self.wait = self.xp.cuda.Device().synchronize if name == "CuPy" else self.xp.cuda.synchronize
        self.wait()

    def forms(self, request: dict[str, Any]) -> dict[str, Any]:
        """This peer's ways to do a case, by label."""
        entry = importlib.import_module("cases." + request["file"]).CASES[request["name"]]
        forms = entry if isinstance(entry, dict) else {"all": entry}
        if self.name == "torch.compile":
            return {self.name: self.xp.compile(forms.get("all") or forms["PyTorch"], dynamic=False, fullgraph=True)}
        family = "CuPy" if self.name == "NumPy" else self.name
        return {
            self.name if key == "all" else key.replace(family, self.name): form
            for key, form in forms.items()
            if key == "all" or key.startswith(family)
        }

    def arguments(self, request: dict[str, Any]) -> list[Any]:
        return [self.xp, *(self.make(self.xp, self.device, model) for model in request["models"])]

    def median(self, form: Any, arguments: list[Any], rounds: int, repeats: int) -> float:
        """The seconds of one call, over batches that end in a wait. The first batch only warms up."""
        times = []
        for _ in range(rounds + 1):
            self.wait()
            start = time.perf_counter()
            for _ in range(repeats):
                form(*arguments)
            self.wait()
            times.append((time.perf_counter() - start) / repeats)
        return statistics.median(times[1:])

    def measure(self, form: Any, request: dict[str, Any]) -> float:
        arguments = self.arguments(request)
        once = self.median(form, arguments, 3, 1)
        repeats = min(math.ceil(BATCH_SECONDS / once), MOST_REPEATS)
        return once if once > SLOW_SECONDS else self.median(form, arguments, ROUNDS, repeats)


def sample(result: Any, count: int) -> str:
    """The shape, and the elements at the positions that verify.lua takes."""
    if isinstance(result, (int, float)):
        return f"\t0={result}"
    flat = result.reshape(-1)
    positions = [len(flat) - 1] + [k * 2654435761 % len(flat) for k in range(count - 1)]
    # Adding 0 turns a boolean into a number.
    elements = (f"{position}={flat[position].item() + 0}" for position in positions)
    return f"{tuple(result.shape)}\t{' '.join(elements)}"


def describe(problem: Exception) -> str:
    return " ".join(repr(problem).split())[:300]


def prepare(peer: Peer, requests: list[dict[str, Any]]) -> tuple[list[Any], list[str]]:
    """Runs each form once, which compiles it. Returns those that worked, with their samples, and the failures."""
    prepared, failures = [], []
    for request in requests:
        try:
            forms = peer.forms(request)
        except Exception as problem:
            forms = {}
            failures.append(f"{request['name']}\t{peer.name}\tfailure\t{describe(problem)}")
        for label, form in forms.items():
            signal.alarm(MOST_SECONDS)
            try:
                prepared.append((request, label, form, sample(form(*peer.arguments(request)), request["samples"])))
            except Exception as problem:
                failures.append(f"{request['name']}\t{label}\tfailure\t{describe(problem)}")
    return prepared, failures


def await_turn(path: str, parent: int) -> None:
    signal.alarm(0)
    print("ready", flush=True)
    while os.path.exists(path):
        if os.getppid() != parent:
            os.remove(path)
            sys.exit(1)
        time.sleep(0.05)


def main(name: str, device: str, path: str) -> None:
    parent = os.getppid()
    # A chain has a kernel or two, and a pool of compilers would still be starting while the others are timed.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    if not importlib.util.find_spec(LIBRARIES[name]):
        sys.exit(NOT_INSTALLED)
    peer = Peer(name, device)
    with open(path) as file:
        prepared, failures = prepare(peer, json.load(file))
    await_turn(path, parent)
    print(*failures, sep="\n", flush=True)
    for request, label, form, elements in prepared:
        signal.alarm(MOST_SECONDS)
        try:
            outcome = f"time\t{peer.measure(form, request)}\t{elements}"
        except Exception as problem:
            outcome = f"failure\t{describe(problem)}"
        print(f"{request['name']}\t{label}\t{outcome}", flush=True)
    # The next peer is waiting, and PyTorch takes about a second to shut down.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
