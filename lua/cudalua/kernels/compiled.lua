--- PTX or a CUBIN, loaded on one GPU. It has the methods of a loaded module. Its types come from a signature, which is
--- checked against all that the code says of them: how many parameters there are, and their sizes.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local codes = require "cudalua.toolchain.codes"
local cubin = require "cudalua.toolchain.cubin"
local dtypes = require "cudalua.base.dtypes"
local ptx = require "cudalua.toolchain.ptx"
local scan = require "cudalua.toolchain.scan"
local signature = require "cudalua.kernels.signature"
local texture_reads = require "cudalua.toolchain.texture_reads"

local POINTER_BYTES = 8

---@class cudalua.CompiledKernel
---@field [integer] { size: integer, is_float?: boolean } its parameters
---@field syncs_grid? boolean
---@field may_sync_grid? boolean

---@class cudalua.CompiledContents
---@field kernels table<string, cudalua.CompiledKernel> by their symbols
---@field has_variables boolean

---@class cudalua.CompiledModule
---@field code cudalua.Link
---@field options cudalua.Options
---@field device cudalua.Device
---@field kernels table<string, cudalua.CompiledKernel>
---@field home cudalua.Handle
local Compiled = {}
Compiled.__index = Compiled

---@param code cudalua.Link
---@param options cudalua.Options
---@param device cudalua.Device
---@return cudalua.CompiledModule
function Compiled.open(code, options, device)
  if device.kind == "cpu" then
    check.fail("%s needs a GPU: the cpu device cannot run it\n  give its CUDA C instead", string.upper(code.kind))
  end
  local contents = (code.kind == "ptx" and ptx or cubin).read(code.bytes)
  if not contents then
    local title = code.path and "'" .. code.path .. "'" or "the cubin"
    check.fail("cannot load %s: it is cut short, or not a GPU's code", title)
  end
  ---@cast contents cudalua.CompiledContents
  local self = { code = code, options = options, device = device, kernels = contents.kernels }
  self.home = core.load(device, code.bytes, contents.has_variables)
  return setmetatable(self, Compiled)
end

---@return string[]
function Compiled:kernel_names()
  local names = {}
  for symbol in pairs(self.kernels) do
    names[#names + 1] = scan.demangle(symbol)
  end
  table.sort(names)
  return names
end

--- A kernel is named by its symbol, or as in C++ if no other has that name.
---@param name string
---@return string
function Compiled:symbol(name)
  if self.kernels[name] then return name end
  local matches = {}
  for _, symbol in ipairs(check.sorted_keys(self.kernels)) do
    if scan.demangle(symbol) == name then matches[#matches + 1] = symbol end
  end
  if matches[2] then
    check.fail("the code has several kernels named '%s'\n  name one of: %s", name, table.concat(matches, ", "))
  elseif not matches[1] then
    local names = self:kernel_names()
    local advice = names[1] and "\n  it has: " .. table.concat(names, ", ") or ""
    check.fail("the code has no kernel named '%s'%s%s", name, check.suggestion(name, names), advice)
  end
  return matches[1]
end

---@param name string
---@param declared cudalua.Signature
---@param found cudalua.CompiledKernel
local function check_signature(name, declared, found)
  if declared.result then check.fail("a kernel returns void, and the signature has %s", declared.result.name) end
  if #declared ~= #found then
    check.fail("kernel '%s' has %s, and the signature has %d", name, check.counted(#found, "parameter"), #declared)
  end
  for i, parameter in ipairs(declared) do
    local actual = found[i] or { size = 0 }
    local size = parameter.is_pointer and POINTER_BYTES or parameter.dtype.size
    local is_float = not parameter.is_pointer and dtypes.facts[parameter.dtype].kind == "float"
    if size ~= actual.size or actual.is_float and not is_float then
      check.fail(
        "parameter #%d of kernel '%s' is %s of %s, and the signature has %s",
        i,
        name,
        actual.is_float and "a float" or "a value",
        check.counted(actual.size, "byte"),
        parameter.text
      )
    end
  end
end

--- The parameters, as a compiler reports them; see kernels/describe.cuh.
---@param declared cudalua.Signature
---@return string
local function mangle(declared)
  local parts = {}
  for i, parameter in ipairs(declared) do
    parts[i] = string.format("Ly%dE", codes.encode(parameter.dtype, parameter.is_pointer, parameter.is_const))
  end
  return table.concat(parts)
end

--- Makes an entry's verifier; see src/bind/code.h. Any pointer in a struct may be written through.
---@param name string
---@param declared cudalua.Signature
---@return fun(position: integer, dtype: cudalua.DType): integer
local function verifier(name, declared)
  return function(position, dtype)
    local parameter = declared[position]
    if dtype == parameter.dtype then return 0 end
    return check.fail(
      "bad argument #%d to kernel '%s' (%s expected, got %s)\n  that is what its signature says",
      position,
      name,
      parameter.text,
      dtype.name
    ) --[[@as integer]]
  end
end

---@param name string
---@param text? string the signature
---@return cudalua.Entry entry
---@return { ptx: string } image
function Compiled:kernel(name, text)
  local symbol = self:symbol(name)
  if not text then check.fail 'a kernel in compiled code needs a signature, such as "void(float32*, int32)"' end
  local found, declared = self.kernels[symbol], signature.parse_foreign(text --[[@as string]])
  check_signature(name, declared, found)
  local home, most = self.home, self.options.max_threads
  local entry = core.entry(home, home, 1, symbol, mangle(declared), name, most, nil, verifier(name, declared))
  if found.syncs_grid then entry:make_cooperative() end
  if found.may_sync_grid then entry:suspect_grid_sync() end
  local code = self.code.kind == "ptx" and self.code.bytes or ""
  if string.find(code, ".1d.v", 1, true) then entry:set_line_reads(texture_reads(code, symbol)) end
  return entry, { ptx = code }
end

function Compiled.variable()
  check.fail "'global' needs a module that was made from source: compiled code does not give its variables' types"
end

function Compiled:free() self.home:free() end

return Compiled
