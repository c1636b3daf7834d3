"""NumPy's forms of cpu_statistics.lua, which are those of statistics.py."""

import importlib

CASES = {"cpu " + name: forms for name, forms in importlib.import_module("cases.statistics").CASES.items()}
