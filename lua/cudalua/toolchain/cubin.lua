--- Reads what a launch must know from a CUBIN, which is an ELF file. The driver is not told its length, so everything
--- that its tables point to is first checked to lie inside it.

local HEADER_BYTES, SECTION_BYTES, SEGMENT_BYTES = 64, 64, 56
local CUDA_MACHINE = 190
--- Memory that takes no room in the file: ELF's own kind, and NVIDIA's for global, local and shared memory.
local IS_EMPTY = { [8] = true, [0x70000007] = true, [0x70000009] = true, [0x7000000a] = true, [0x70000015] = true }
local SYMBOL_TABLE, SYMBOL_BYTES, KERNEL_BIT = 2, 24, 0x10
--- A function's section .nv.info.SYMBOL is a list of attributes. One of this format has a length, and that many bytes.
local SIZED = 4
local PARAMETER, LARGE_PARAMETER, GROUP_INSTRUCTIONS = 0x17, 0x45, 0x28

local cubin = {}

---@param bytes string
---@param offset integer
---@param size integer
---@return string?
local function part(bytes, offset, size)
  local fits = offset >= 0 and size >= 0 and size <= #bytes - offset
  return fits and string.sub(bytes, offset + 1, offset + size) or nil
end

---@param strings string
---@param offset integer
---@return string
local function name_at(strings, offset) return string.match(strings, "^[^\0]*", offset + 1) or "" end

---@class cudalua.Section
---@field name string
---@field kind integer
---@field link integer
---@field bytes string

--- From 0, as ELF counts them.
---@param bytes string
---@return table<integer, cudalua.Section>?
local function read_sections(bytes)
  if #bytes < HEADER_BYTES or string.unpack("<I2", bytes, 19) ~= CUDA_MACHINE then return nil end
  local segments_at, sections_at, _, _, _, segments, _, count, names = string.unpack("<i8i8I4I2I2I2I2I2I2", bytes, 33)
  local headers, sections = part(bytes, sections_at, count * SECTION_BYTES), {}
  if not (headers and part(bytes, segments_at, segments * SEGMENT_BYTES) and names < count) then return nil end
  for i = 0, count - 1 do
    local name_offset, kind, _, _, offset, size, link = string.unpack("<I4I4i8i8i8i8I4", headers, i * SECTION_BYTES + 1)
    local contents = IS_EMPTY[kind] and "" or part(bytes, offset, size)
    if not contents then return nil end
    sections[i] = { name_offset = name_offset, kind = kind, link = link, bytes = contents }
  end
  for _, section in pairs(sections) do
    section.name = name_at(sections[names].bytes, section.name_offset)
  end
  return sections
end

--- Nothing marks a grid barrier, but it is one of the instructions on groups of threads, which are listed.
---@param info string
---@return cudalua.CompiledKernel
local function read_attributes(info)
  local kernel, at = {}, 1
  while at + 3 <= #info do
    local format, attribute, length = string.unpack("<BBI2", info, at)
    if (attribute == PARAMETER or attribute == LARGE_PARAMETER) and at + 15 <= #info then
      local position, _, word = string.unpack("<I2I2I4", info, at + 8)
      kernel[position + 1] = { size = attribute == PARAMETER and word >> 18 or word & 0xffff }
    end
    kernel.may_sync_grid = kernel.may_sync_grid or attribute == GROUP_INSTRUCTIONS
    at = at + 4 + (format == SIZED and length or 0)
  end
  return kernel
end

--- Nil if it is damaged, or is another kind of ELF file.
---@param bytes string
---@return cudalua.CompiledContents?
function cubin.read(bytes)
  local sections, named, kernels = read_sections(bytes), {}, {}
  if not sections then return nil end
  for _, section in pairs(sections) do
    named[section.name] = section
  end
  local symbols = named[".symtab"]
  if not (symbols and symbols.kind == SYMBOL_TABLE and sections[symbols.link]) then return nil end
  local any_callee_may_sync = false
  for at = 1, #symbols.bytes - SYMBOL_BYTES + 1, SYMBOL_BYTES do
    local name_offset, _, flags = string.unpack("<I4BB", symbols.bytes, at)
    local name = name_at(sections[symbols.link].bytes, name_offset)
    local info = named[".nv.info." .. name]
    if info and flags & KERNEL_BIT ~= 0 then
      kernels[name] = read_attributes(info.bytes)
    elseif info and read_attributes(info.bytes).may_sync_grid then
      any_callee_may_sync = true
    end
  end
  for _, kernel in pairs(kernels) do
    kernel.may_sync_grid = kernel.may_sync_grid or any_callee_may_sync
  end
  local variables = named[".nv.global"] or named[".nv.global.init"] or named[".nv.constant3"]
  return { kernels = kernels, has_variables = variables ~= nil }
end

return cubin
