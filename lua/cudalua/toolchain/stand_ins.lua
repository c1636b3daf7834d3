--- Which file of kernels/ stands in for which header.

local stand_ins = {}

--- Maps each header's name to the file of kernels/ that stands in for it.
---@param folder string
---@param files table<string, string>
---@return table<string, string>
local function by_name(folder, files)
  local paths = {}
  for file, names in pairs(files) do
    for name in string.gmatch(names, "%S+") do
      paths[name] = folder .. file
    end
  end
  return paths
end

--- The usual pasted includes. In angle brackets, they are not looked for on disk.
stand_ins.SHIMS = by_name("shims/", {
  ["stdint.h"] = "stdint.h cstdint inttypes.h cinttypes",
  ["limits.h"] = "limits.h climits",
  ["float.h"] = "float.h cfloat",
  ["math.h"] = "math.h cmath",
  ["stddef.h"] = "stddef.h cstddef stdio.h cstdio stdlib.h cstdlib string.h cstring assert.h cassert stdbool.h time.h",
  ["cuda_runtime.h"] = "cuda_runtime.h cuda_runtime_api.h cuda.h device_launch_parameters.h device_functions.h "
    .. "device_atomic_functions.h vector_types.h vector_functions.h math_functions.h",
})

--- Further headers, for a source that brings none of its own.
stand_ins.STANDARD = by_name("shims/", {
  ["type_traits.h"] = "type_traits",
  ["numeric_limits.h"] = "limits",
  ["utility.h"] = "utility algorithm",
  ["stddef.h"] = "memory.h malloc.h",
  ["cuda_runtime.h"] = "cuda_profiler_api.h",
})

--- What the CPU device has in place of the toolkit's headers.
stand_ins.TOOLKIT = by_name("cpu/toolkit/", {
  ["cuda_fp16.h"] = "cuda_fp16.h",
  ["cuda_bf16.h"] = "cuda_bf16.h",
  ["cuComplex.h"] = "cuComplex.h",
  ["mma.h"] = "mma.h",
  ["cuda_std.h"] = "cuda/std/type_traits cuda/std/limits cuda/std/utility cuda/std/cstdint cuda/std/cmath",
  ["math_constants.h"] = "math_constants.h",
  ["cooperative_groups.h"] = "cooperative_groups.h",
  ["collectives.h"] = "cooperative_groups/reduce.h cooperative_groups/scan.h cooperative_groups/memcpy_async.h",
})

--- Patterns that match every name in kernels/cpu/rare_intrinsics.cuh. A false match only costs time.
local RARE_INTRINSICS = "__v%l+[24] __dp4a __%w+_r[duz] __u?r?hadd llm[ai][xn] __funnelshift_[lr]c "
  .. "__ld[lc][uv] __stw[bt]"

---@param text string
---@return boolean
function stand_ins.names_rare_intrinsic(text)
  for pattern in string.gmatch(RARE_INTRINSICS, "%S+") do
    if string.find(text, pattern) then return true end
  end
  return false
end

return stand_ins
