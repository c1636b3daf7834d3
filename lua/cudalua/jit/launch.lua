--- Compiles a Lua function as a kernel for the arguments that it is given, and launches it.

local core = require "cudalua.core"
local arrays = require "cudalua.compiler.infer.arrays"
local bytecode = require "cudalua.compiler.front.bytecode"
local check = require "cudalua.check"
local code = require "cudalua.jit.code"
local driver = require "cudalua.compiler.driver"
local Family = require "cudalua.jit.family"
local Program = require "cudalua.source.program"
local values = require "cudalua.compiler.infer.values"

local launch = {}

--- What a kernel is, apart from its function and its arguments.
---@class cudalua.Recipe
---@field name string
---@field options cudalua.Options
---@field key string as `Family.of` takes it
---@field signature? cudalua.Signature
---@field last? cudalua.Form the form that was launched last
---@field forbids_threads? string
---@field owner? function the user's, if the kernel only wraps it; the compiled forms are kept with its code
---@field adjust? fun(b: cudalua.Builder, arguments: cudalua.Value[]) changes the arguments before the call

---@param name string
---@param options cudalua.Options
---@param recipe? table its other fields
---@return cudalua.Recipe
function launch.recipe(name, options, recipe)
  recipe = recipe or {}
  recipe.name, recipe.options, recipe.key = name, options, string.format("%s\n%s", name, Family.key(options))
  return recipe
end

--- A declared float is a float32 or a float64, and no longer a Lua float.
---@param value cudalua.Value
---@param declared? cudalua.Declared
local function apply_declaration(value, declared)
  if not declared or value.kind ~= "scalar" and value.kind ~= "complex" then return end
  for _, node in ipairs(value.kind == "complex" and { value.real, value.imag } or { value }) do
    node.type = arrays.element_type(declared.dtype)
  end
end

--- Refuses a kernel that returns a value.
---@param b cudalua.Builder
---@param callee cudalua.Value
---@param results cudalua.Value[]
function launch.check_results(b, callee, results)
  for _, result in ipairs(results) do
    if result.kind ~= "nil" then
      b:point_at(callee.proto)
      b:fail(
        "a kernel cannot return a value, and this function returns %s\n  store results in an array, and launch it as "
          .. "kernel[{grid, block}](...); or apply it to arrays with cuda.vectorize",
        values.describe(result)
      )
    end
  end
end

--- Makes the compiler's job, which tests and benchmarks run too.
---@param recipe cudalua.Recipe
---@param family cudalua.Family
---@param fn function
---@param arguments any[]
---@return cudalua.Job
function launch.job(recipe, family, fn, arguments)
  local function enter(b)
    local callee, imported = driver.import(b, "function", 0, fn, recipe.name), {}
    for i = 1, callee.proto.parameters do
      local variable = callee.proto.locals[i]
      imported[i] = driver.import(b, "argument", i, arguments[i], variable and variable.name or "argument " .. i)
      apply_declaration(imported[i], recipe.signature and recipe.signature[i])
    end
    if recipe.adjust then recipe.adjust(b, imported) end
    launch.check_results(b, callee, b:call(callee, imported, recipe.name))
    return {}
  end
  return {
    title = string.format("kernel '%s'", recipe.name),
    options = recipe.options,
    knowledge = family.knowledge,
    enter = enter,
    forbids_threads = recipe.forbids_threads,
  }
end

---@param job cudalua.Job
---@param name string
---@param device cudalua.Device
---@return cudalua.Form
local function compile(job, name, device)
  local body, captures = driver.compile(job)
  local form, symbol = code.form(device, body, captures), code.symbol(name)
  local declarations, _, labels = code.parameters(body)
  table.insert(declarations, 1, "cudalua_launch_info info")
  form.source = string.format(
    '%sextern "C" __global__ void %s(%s) %s',
    code.includes(body),
    symbol,
    table.concat(declarations, ", "),
    code.block(body, job.title, code.THREAD_POSITION)
  )
  local entry, image = code.load(device, code.program(form.source, body, job.options), body, name, labels)
  form.entry, form.ptx, form.is_small = entry, image.ptx ~= "" and image.ptx or nil, job.is_small_launch
  return form
end

---@param recipe cudalua.Recipe
---@param device cudalua.Device
---@param is_small boolean
---@param fn function
---@param ... any
---@return cudalua.Form
---@return any[] guarded
function launch.form(recipe, device, is_small, fn, ...)
  local family, arguments = Family.of(recipe.owner or fn, recipe.key), table.pack(...)
  local parameters = bytecode.of[fn].parameters
  for i = arguments.n, parameters + 1, -1 do
    if arguments[i] ~= nil then
      check.fail("kernel '%s' takes %s, got %d", recipe.name, check.counted(parameters, "argument"), i)
    end
  end
  return family:fit(tostring(device) .. (is_small and "" or " large"), function()
    local job = launch.job(recipe, family, fn, arguments)
    job.device_kind, job.is_small_launch = device.kind, is_small
    job.architecture = Program.goal_for(device).architecture
    return compile(job, recipe.name, device)
  end, fn, ...)
end

--- Launches. The form that was used last is tried first, with no search.
---@param recipe cudalua.Recipe
---@param device cudalua.Device
---@param is_small boolean
---@param launcher userdata
---@param fn function
---@param ... any
function launch.run(recipe, device, is_small, launcher, fn, ...)
  local form = recipe.last
  local suits = form and form.device == device and form.is_small == is_small
  if form and suits and core.launch_if(form.entry, launcher, form.guard(fn, ...)) then return end
  local fitting, guarded = launch.form(recipe, device, is_small, fn, ...)
  recipe.last = fitting
  core.launch(fitting.entry, launcher, table.unpack(guarded, 2))
end

--- Launches at least one thread for each index of a shape of up to three axes.
---@param recipe cudalua.Recipe
---@param device cudalua.Device
---@param shape cudalua.Shape
---@param fn function
---@param ... any
function launch.cover(recipe, device, shape, fn, ...)
  local launcher, is_small = core.cover(shape)
  launch.run(recipe, device, is_small, launcher, fn, ...)
end

return launch
