--- The compiler's one entry: from a Lua function to CUDA C++. It touches no device, and runs no C++ compiler.
---
--- Each function below wraps the compiled body in another kind of C++, and gives a translation. passes.lua lists the
--- steps that they all share.

local bytecode = require "cudalua.compiler.front.bytecode"
local Captures = require "cudalua.compiler.infer.captures"

--- What to compile, and for what.
---@class cudalua.Request
---@field fn function
---@field name string for messages and profilers
---@field options cudalua.Options
---@field knowledge? cudalua.Knowledge what earlier compiles of the same code have learnt
---@field device_kind? string
---@field architecture? integer of the GPU, such as 90
---@field is_small_launch? boolean no axis of the grid has as many as 2^30 threads
---@field block_sides? integer[] no side of the launch's blocks is longer
---@field observe? fun(pass: string, blocks: cudalua.Block[]) called after each pass

--- A function as CUDA C++.
---@class cudalua.Translation
---@field source string
---@field symbol string the kernel's
---@field notes string[] see back/notes.lua
---@field labels string[] what messages call the parameters that the guard's results fill
---@field needs table<string, true> among "caller", "random" and "grid_barrier": what its launches must be given
---@field depends_on_block? boolean it suits only the request's `block_sides`
---@field heap_bytes? integer what each thread needs
---@field foreign cudalua.Declaration[] the functions from cuda.declare_device that it calls
---@field make_guard fun(upload: fun(bytes: string): cudalua.Array): function see back/guard.lua

return {
  --- By Lua function. Closures of the same code have the same prototype, and a C function has none.
  prototypes = bytecode.of,
  new_knowledge = Captures.new_knowledge,
  kernel = require "cudalua.compiler.wrappers.kernel",
  loop = require "cudalua.compiler.wrappers.loop",
  functor = require "cudalua.compiler.wrappers.functor",
  export = require "cudalua.compiler.wrappers.export",
}
