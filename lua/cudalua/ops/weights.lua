--- Sums weights in the bins of `bincount` and `histogram`.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local dtypes = require "cudalua.base.dtypes"

local float64, min, max = dtypes.named.float64, math.min, math.max

--- A GPU block's threads, the values that are worth one, and the most that share a multiprocessor.
local GPU_THREADS, GPU_SHARE, MOST_RESIDENT = 512, 4096, 4
--- Further copies of the sums are worth having only while the blocks still fit together.
local MOST_COPIES, COPIES_BYTES = 32, 48 << 10
--- The values that are worth a block on the CPU, the most blocks, and the sums that keep two rows off one cache line.
local CPU_SHARE, CPU_BLOCKS, CPU_PADDING = 1 << 17, 32, 16

--- Fills in the sums, for vectors that are not empty.
---@alias cudalua.Weighing fun(sums: cudalua.Array, values: cudalua.Array, weights: cudalua.Array, ...: any)

local weighing = {
  --- For each kind of device. After the arrays come a rule of kernels/bins.cuh, and its limits.
  ---@type table<string, cudalua.Weighing>
  methods = {},
}

---@param bins integer
---@param room integer in bytes
---@return integer
local function copies_for(bins, room)
  if bins > room // 8 then return 0 end
  local copies = MOST_COPIES
  while copies > 1 and 8 * bins * copies > min(COPIES_BYTES, room) do
    copies = copies // 2
  end
  return copies
end

function weighing.methods.cuda(sums, values, weights, rule, low, high)
  local device, bins = sums.device, #sums
  local attributes = device.attributes
  local room = attributes.max_shared_memory_per_block
  local copies = copies_for(bins, room)
  local bytes = 8 * bins * copies
  local resident = attributes.multiprocessor_count * min(room // max(bytes, 1), MOST_RESIDENT)
  local blocks = min((#values - 1) // max(GPU_SHARE, bins * copies) + 1, resident)
  local name = string.format("weigh_values<cudalua::%s<%%s>, %%s>", rule)
  local entry = builtin.entry("weigh.cu", name, { values.dtype, weights.dtype }, device)
  core.fill(sums)
  core.launch(entry, { blocks, GPU_THREADS, shared = bytes }, sums, bins, copies, values, weights, low, high)
end

--- The blocks do not depend on the machine, so the sums repeat exactly.
function weighing.methods.cpu(sums, values, weights, rule, low, high)
  local device, bins = sums.device, #sums
  local name, types = string.format("weigh_in_loop<cudalua::%s<%%s>, %%s>", rule), { values.dtype, weights.dtype }
  local blocks = min(#values // max(CPU_SHARE, 16 * bins), CPU_BLOCKS)
  if blocks < 2 then
    return builtin.loop("cpu/count.cu", name, types, device, 1, sums, 0, bins, values, weights, low, high)
  end
  local pitch = bins + CPU_PADDING
  local rows <close> = core.empty(device, { blocks, pitch }, float64)
  builtin.loop("cpu/count.cu", name, types, device, blocks, rows, pitch, bins, values, weights, low, high)
  builtin.loop("cpu/count.cu", "add_counts<%s>", { float64 }, device, bins // CPU_SHARE + 1, sums, bins, rows)
end

return weighing
