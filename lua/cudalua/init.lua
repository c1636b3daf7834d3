--- The public table. Each module behind it is loaded at the first call of one of its functions.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local public_names = require "cudalua.base.public_names"

---@param target table
---@param module string
---@param names string the functions' names, with spaces between them
local function export(target, module, names)
  for name in string.gmatch(names, "%S+") do
    target[name] = core.export("cudalua." .. module, name)
  end
end

--- Makes a table print as its name, and lets the compiler and help recognise what is in it.
---@param name string
---@param members table<string, any>
---@return table<string, any>
local function namespace(name, members)
  for key, value in pairs(members) do
    if type(value) == "function" then public_names.of[value] = name .. "." .. key end
  end
  public_names.namespaces[name] = members
  return setmetatable(
    members,
    { __tostring = function() return name == "cuda" and "cudalua " .. core.version or name end }
  )
end

-- The only Lua that the C core calls of its own accord, beside what it is handed with an object.
local callbacks = core.callbacks
callbacks.default_device = core.export("cudalua.runtime.devices", "default")
callbacks.refuse_launch_key = core.export("cudalua.kernels.kernel", "refuse_launch_key")
callbacks.get_element = core.export("cudalua.arrays.element", "get")
callbacks.set_element = core.export("cudalua.arrays.element", "set")
callbacks.get_selection = core.export("cudalua.ops.indexing", "get")
callbacks.set_selection = core.export("cudalua.ops.indexing", "set")
callbacks.store_machine = core.export("cudalua.engines.formulas", "store_machine")
callbacks.new_struct = core.export("cudalua.arrays.struct_value", "new")

--- What nearly every program goes on to need, and costs nothing while it waits for the driver.
function callbacks.while_driver_starts()
  require "cudalua.kernels.jit"
  core.toolchain "cuda"
end

---@type table<string, any>
local cuda = { version = core.version, null = core.null, complex = core.complex, clock = core.clock, warpsize = 32 }
for _, facts in ipairs(core.dtypes) do
  cuda[facts.dtype.name] = facts.dtype
end

export(cuda, "runtime.devices", "devices device use is_available synchronize")
export(cuda, "runtime.doctor", "doctor")
export(cuda, "runtime.streams", "stream current_stream graph benchmark")
export(cuda, "tools.help.init", "help")
export(cuda, "tools.plot", "plot")
export(cuda, "tools.profile", "profile")
export(cuda, "base.structs", "struct pointer")
export(cuda, "base.patterns", "bitcast")
export(cuda, "kernels.foreign", "declare_device")
export(cuda, "arrays.create", "to_device empty zeros ones full empty_like zeros_like range linspace from_bytes")
export(cuda, "arrays.create", "pinned")
export(cuda, "arrays.create", "eye ones_like full_like meshgrid")
export(cuda, "ops.arrange", "concatenate stack")
export(cuda, "io.files", "load")
export(cuda, "io.npz", "save")
export(cuda, "kernels.cuda_c", "kernel module")
export(cuda, "arrays.texture", "texture")
cuda.opaque = core.opaque
export(cuda, "kernels.jit", "jit")
export(cuda, "kernels.compile", "compile")
export(cuda, "ops.operators", "where")
export(cuda, "ops.vectorize", "vectorize")
export(cuda, "ops.loops", "guvectorize parallel_for")
export(cuda, "ops.reducer", "reduce")
export(cuda, "ops.counts", "bincount histogram")
export(cuda, "ops.differences", "allclose")
export(cuda, "ops.search", "searchsorted")
export(cuda, "ops.products", "matmul dot")

local IN_KERNELS = [[grid gridsize shared_array local_array dynamic_shared_array syncthreads syncthreads_count
  syncthreads_and syncthreads_or syncwarp syncgrid threadfence threadfence_block threadfence_system shfl_sync
  shfl_up_sync shfl_down_sync shfl_xor_sync ballot_sync all_sync any_sync match_any_sync match_all_sync activemask
  warp_reduce block_reduce block_scan nanosleep]]
for name in string.gmatch(IN_KERNELS, "%S+") do
  cuda[name] = public_names.intrinsic("cuda." .. name)
end
for name in string.gmatch("threadIdx blockIdx blockDim gridDim laneid", "%S+") do
  local text = string.format("cuda.%s (only inside a kernel)", name)
  local refuse = public_names.intrinsic("cuda." .. name)
  cuda[name] = setmetatable({}, { __index = refuse, __tostring = function() return text end })
  public_names.of[cuda[name]] = "cuda." .. name
end

local atomic, mathematics, random = {}, {}, {}
export(random, "ops.random", "seed uniform normal integers permutation")
cuda.random = namespace("cuda.random", random)
export(atomic, "ops.atomics", table.concat(require("cudalua.base.atomic_rules").names, " "))
export(mathematics, "ops.math", table.concat(check.sorted_keys(require "cudalua.base.math_rules"), " "))
cuda.atomic, cuda.math = namespace("cuda.atomic", atomic), namespace("cuda.math", mathematics)

local linalg, fft = {}, {}
export(linalg, "linalg.systems", "solve inv det slogdet")
export(linalg, "linalg.factors", "cholesky qr svd eigh")
export(linalg, "linalg.least_squares", "lstsq")
export(linalg, "linalg.norms", "norm")
export(fft, "fft.transforms", "fft ifft rfft irfft")
export(fft, "fft.frequencies", "fftfreq rfftfreq fftshift ifftshift")
cuda.linalg, cuda.fft = namespace("cuda.linalg", linalg), namespace("cuda.fft", fft)

local classes = core.classes
export(classes.array.methods, "arrays.copy", "copy astype fill assign to_table to_bytes to to_host")
export(classes.array.methods, "arrays.views", "flip squeeze unsqueeze diagonal broadcast_to reinterpret")
export(classes.array.methods, "io.files", "save")
export(classes.array.methods, "io.terminal", "show")
export(classes.array.metatable, "arrays.listing", "__tostring")
export(classes.array.methods, "ops.operators", "eq ne lt le gt ge")
export(classes.array.methods, "ops.vectorize", "map")
export(classes.array.methods, "ops.reduce", "sum prod mean min max argmin argmax any all")
export(classes.array.methods, "ops.order", "cumsum cumprod sorted argsort")
export(classes.array.methods, "ops.statistics", "var std median quantile")
export(classes.array.methods, "ops.differences", "diff")
export(classes.array.methods, "ops.ranking", "top_k unique")
export(classes.array.methods, "ops.select", "take take_along filter nonzero")
export(classes.array.methods, "ops.arrange", "roll repeated tile tril triu")
export(classes.array.methods, "ops.pad", "pad")
export(classes.array.metatable, "ops.operators", "__add __sub __mul __div __idiv __mod __pow __unm __lt __le")
export(classes.array.metatable, "ops.operators", "__band __bor __bxor __bnot __shl __shr")
export(classes["array function"].methods, "ops.vectorize", "into free")
export(classes["array function"].metatable, "ops.vectorize", "__call __close __tostring")
export(classes.array.methods, "arrays.element", "field")
export(classes.element.metatable, "arrays.element", "__index __newindex __eq __pairs __tostring")
export(classes.struct.metatable, "arrays.struct_value", "__index __newindex __eq __tostring")
export(classes.struct.metatable, "arrays.element", "__pairs")
export(classes["device function"].metatable, "kernels.foreign", "__call __tostring")
export(classes.complex.metatable, "base.complex", "__add __sub __mul __div __pow __unm __eq __tostring")
export(classes.kernel.methods, "kernels.kernel", "inspect max_blocks free")
export(classes.kernel.metatable, "kernels.kernel", "__call __close __tostring")
export(classes.module.methods, "kernels.module", "kernel global free")
export(classes.module.metatable, "kernels.module", "__close __tostring")
export(classes.texture.methods, "arrays.texture", "assign")
export(classes.texture.metatable, "arrays.texture", "__tostring")
export(core.report_metatable, "base.format", "__tostring")

-- Until a seed is set, runs differ: a new Lua state's own generator is seeded at random.
core.seed(math.random(0))

return namespace("cuda", cuda)
