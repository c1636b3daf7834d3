"""NumPy's forms of cpu_shapes.lua, which are CuPy's of shapes.lua."""

from cases import shapes

CASES = {"cpu " + name: forms for name, forms in shapes.CASES.items()}
