--- What to do about the compile errors that pasted code meets: a name whose header is missing, and host code.

local advice = {}

local TAKE_OUT_HOST_CODE = "leave the host code out: make arrays in Lua, and launch with kernel[{grid, block}](...)"

--- How NVRTC, g++ and clang++ say that a name is unknown.
local UNKNOWN_NAME = {
  'identifier "([%w_]+)" is undefined',
  'namespace "std" has no member "([%w_]+)"',
  "'([%w_]+)' was not declared",
  "'([%w_]+)' has not been declared",
  "'([%w_]+)' does not name a type",
  "'([%w_]+)' in namespace '[%w_]+' does not name",
  "'([%w_]+)' is not a member of",
  "unknown type name '([%w_]+)'",
  "undeclared identifier '([%w_]+)'",
  "named '([%w_]+)' in namespace",
}

--- Each header, and patterns for the names that it declares.
local DECLARED = {
  { "stdlib.h", "uint ushort ulong" },
  { "stdint.h", "u?int%d+_t u?intptr_t U?INT%d+_M[AI][XN] SIZE_MAX" },
  { "math.h", "M_PI M_PI_[24] M_[12]_PI M_E M_LN%d+ M_LOG%d+E M_SQRT[12_]+ M_2_SQRTPI INFINITY NAN HUGE_VALF?" },
  { "float.h", "FLT_M[AI][XN] DBL_M[AI][XN] FLT_EPSILON DBL_EPSILON" },
  { "limits.h", "U?INT_M[AI][XN] U?L?LONG_M[AI][XN] CHAR_BIT" },
  { "limits", "numeric_limits" },
  { "type_traits", "is_same is_same_v enable_if enable_if_t conditional conditional_t" },
  { "cuda_fp16.h", "_?_?half2? __half2float __float2half" },
  { "cuda_bf16.h", "_?_?nv_bfloat162? __bfloat162float __float2bfloat16" },
  { "cooperative_groups.h", "cooperative_groups" },
}

--- What the CPU device lacks, and patterns for its names.
local GPU_ONLY = {
  { "textures and surfaces", "cudaTextureObject_t cudaSurfaceObject_t CUtexObject tex%dD%w* texCubemap%w* surf%dD%w+" },
  { "clusters", "this_cluster cluster_group" },
}

--- Patterns for names that only host code uses.
local HOST_NAMES = "cuda%u%w+ cudaError_t cudaStream_t cudaEvent_t cublas[%w_]+ cufft%u%w+ checkCudaErrors "
  .. "FILE stderr stdout fprintf fopen exit s?rand calloc atoi cout cerr endl chrono"

--- Patterns for headers that only serve host code.
local HOST_HEADERS = "[a-z]*stream iomanip string vector map set unordered_%l+ list deque queue stack memory random "
  .. "chrono thread mutex stdexcept exception filesystem numeric iterator functional unistd%.h fcntl%.h "
  .. "stdarg%.h omp%.h mpi%.h windows%.h sys/.* cublas.* cudnn.* cufft%.h cusparse.* cusolver.* "
  .. "curand%.h nccl%.h nvrtc%.h pthread%.h E?GL/.* "
  .. "cuda_gl_interop%.h helper_cuda%.h helper_functions%.h thrust/%l+_vector%.h"

---@param name string
---@param patterns string
---@return boolean
local function is_among(name, patterns)
  for pattern in string.gmatch(patterns, "%S+") do
    if string.find(name, "^" .. pattern .. "$") then return true end
  end
  return false
end

---@param message string
---@param quoted string
---@return string?
local function unknown_name(message, quoted)
  -- The prelude declares the 16-bit floats, and leaves them incomplete.
  if string.find(message, "complete [%a ]*type") then
    local text = message .. quoted
    return string.match(text, "__half2?") or string.match(text, "__nv_bfloat162?")
  end
  -- g++ does not say that an enum's base is unknown.
  if string.find(message, "found ':' in nested-name", 1, true) then return string.match(quoted, "enum.-: *([%w_]+)") end
  for _, pattern in ipairs(UNKNOWN_NAME) do
    local name = string.match(message, pattern)
    if name then return name end
  end
end

--- A line of advice on one error, if there is any to give.
---@param found cudalua.Diagnostic
---@param quoted string the line of source
---@param kind "cuda"|"cpu"
---@return string?
function advice.on_error(found, quoted, kind)
  local message, header = found.message, string.match(found.file, "/include/([%w_]+%.h)$")
  if header and is_among(header, HOST_HEADERS) then
    return string.format("'%s' is for host code: take out the #include that brings it in", header)
  end
  local name = unknown_name(message, quoted) or ""
  for _, row in ipairs(DECLARED) do
    if is_among(name, row[2]) then return string.format("'%s' needs #include <%s>", name, row[1]) end
  end
  if string.find(message, "pointer to a complete object type", 1, true) then
    return "if it points to __half or __nv_bfloat16, those need #include <cuda_fp16.h> or <cuda_bf16.h>"
  end
  for _, row in ipairs(kind == "cpu" and GPU_ONLY or {}) do
    if is_among(name, row[2]) then return row[1] .. " need a GPU: the cpu device has none" end
  end
  local calls_runtime = string.find(quoted, "<<<.*>>>") or string.find(quoted, "cudaM[ae]%l+")
  if calls_runtime or is_among(name, HOST_NAMES) or string.find(message, "marked as a __host__ function") then
    return TAKE_OUT_HOST_CODE
  end
end

--- Rewords an error that says that a header is missing. Any other comes back as it is.
---@param message string
---@param kind "cuda"|"cpu"
---@return string
function advice.reword(message, kind)
  local name = string.match(message, "^(.*): No such file")
    or string.match(message, "^'(.*)' file not found")
    or string.match(message, 'open source file "(.-)"')
    or string.match(message, "^no include path in which to search for (.*)")
  if not name then return message end
  local missing = string.format("header '%s' was not found in the options 'headers' and 'include_dirs'", name)
  if is_among(name, HOST_HEADERS) then
    return missing .. ", and is for host code: take out this #include, and the host code that needs it"
  end
  return missing
    .. (
      kind == "cpu" and ", and the toolkit's other headers need a GPU: the cpu device has no stand-in for it"
      or ", or among the toolkit's headers"
    )
end

return advice
