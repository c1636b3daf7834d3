--- A Lua function as CUDA C++ that stands alone, for `cuda.compile`. Its parameters are those of its
--- signature, and then what it captures. It has no fault record, so a fault prints its text and traps.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local bytecode = require "cudalua.compiler.front.bytecode"
local check = require "cudalua.check"
local code = require "cudalua.jit.code"
local driver = require "cudalua.compiler.driver"
local dtypes = require "cudalua.dtypes"
local launch = require "cudalua.jit.launch"
local signature = require "cudalua.jit.signature"
local values = require "cudalua.compiler.infer.values"

local export = {}

---@param declared cudalua.Signature
---@param fn function
---@param name string
---@return fun(b: cudalua.Builder): cudalua.Node[], string[]?
local function entrance(declared, fn, name)
  return function(b)
    local callee, arguments = driver.import(b, "function", 0, fn, name), {}
    for i, parameter in ipairs(declared) do
      local traits = { dtype = parameter.dtype, ndim = parameter.ndim, is_small = false, has_unit_stride = false }
      if dtypes.facts[parameter.dtype].fields and parameter.ndim == 0 then
        check.fail("code for other programs takes %s in arrays only, as in %s[:]", parameter.dtype, parameter.dtype)
      end
      arguments[i] = parameter.ndim > 0 and driver.input_array(b, traits, "a" .. i)
        or driver.input(b, parameter.dtype, "a" .. i)
    end
    local results = b:call(callee, arguments, name)
    if not declared.result then
      launch.check_results(b, callee, results)
      return {}
    end
    b:point_at(callee.proto)
    local first, imag = arrays.storable(b, declared.result, results[1] or values.NIL, nil, "the result")
    return { first, imag }, imag and { "result.real", "result.imag" } or { "result" }
  end
end

---@param fn function
---@param options cudalua.Options
---@param architecture? integer
---@return string source
---@return boolean is_kernel
---@return cudalua.Body
function export.source(fn, options, architecture)
  if not options.signature then
    check.fail "compiling a Lua function needs the option 'signature', such as \"void(float32[:], int64)\""
  end
  local declared = signature.parse(options.signature, bytecode.of[fn] --[[@as cudalua.Prototype]])
  local name = options.name or core.name_of(fn) or "anonymous"
  local title = string.format("%s '%s'", declared.result and "function" or "kernel", name)
  local body = driver.compile {
    title = title,
    options = options,
    architecture = architecture,
    knowledge = driver.new_knowledge(),
    enter = entrance(declared, fn, name),
  }
  if body.needs.grid_barrier then check.fail "cuda.syncgrid works only in a kernel that cudalua launches" end
  local declarations, names = {}, {}
  for i, parameter in ipairs(declared) do
    local facts = dtypes.facts[parameter.dtype]
    names[i] = "a" .. i
    declarations[i] = string.format(
      "%s a%d",
      parameter.ndim > 0 and string.format("cudalua::array<%s, %d>", facts.c_element, parameter.ndim) or facts.c_name,
      i
    )
  end
  local captured, captured_names = code.parameters(body)
  table.move(captured, 1, #captured, #declarations + 1, declarations)
  table.move(captured_names, 1, #captured, #names + 1, names)
  if body.needs.random then
    declarations[#declarations + 1], names[#names + 1] = "unsigned long long key", "key"
  end
  local result, list = declared.result and dtypes.facts[declared.result].c_name, table.concat(declarations, ", ")
  local arguments = string.format("cudalua::foreign_launch(%s)", body.needs.random and "key" or "0")
  for _, word in ipairs { result and "result" or false, table.unpack(names) } do
    arguments = arguments .. (word and ", " .. word or "")
  end
  local symbol = options.name and string.match(options.name, "^[A-Za-z_][A-Za-z0-9_]*$") or code.symbol(name)
  return string.format(
    "#define CUDALUA_FOREIGN\n%sstatic __forceinline__ void lua_body(cudalua_launch_info info%s%s) %s",
    code.includes(body),
    result and string.format(", %s &result", result) or "",
    list ~= "" and ", " .. list or "",
    code.block(body, title, code.THREAD_POSITION)
  ) .. (result and string.format(
    'extern "C" __device__ %s %s(%s) {\n  %s result;\n  lua_body(%s);\n  return result;\n}\n',
    result,
    symbol,
    list,
    result,
    arguments
  ) or string.format('extern "C" __global__ void %s(%s) { lua_body(%s); }\n', symbol, list, arguments)),
    not result,
    body
end

return export
