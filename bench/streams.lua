-- A pinned copy beside a kernel, and a graph of small kernels beside launching them.

local cuda, measure = require "cudalua", require "measure"
