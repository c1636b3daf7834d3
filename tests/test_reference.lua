-- Every public name is in docs/reference.md, and every Lua one is in the editors' definitions.

local t, cuda = require "support", require "cudalua"
local tests = {}

local REFERENCE = t.read(t.root .. "/docs/reference.md")
local TYPES = t.shell(('for file in %s/lua/types/*; do cat "$file"; echo; done'):format(t.quote(t.root)))

-- For each class with members: what the reference calls such an object, and its class in the definitions.
local CLASSES = {
  array = { "a", "Array" },
  ["array function"] = { "f", "Vectorized" },
  complex = { "z", "Complex" },
  device = { "device", "Device" },
  dtype = { "dtype", "DType" },
  event = { "event", "Event" },
  graph = { "graph", "Graph" },
  kernel = { "kernel", "Kernel" },
  module = { "module", "Module" },
  stream = { "stream", "Stream" },
  texture = { "texture", "Texture" },
}
local IS_PRIVATE = { code = true, entry = true, plan = true }

local function set_of(text, pattern)
  local set = {}
  for name in text:gmatch(pattern) do
    set[name] = true
  end
  return set
end

-- The names that start a piece of code in the text, after the prefix, which is a pattern.
local function listed(text, prefix) return set_of(text, "`" .. (prefix or "") .. "([%w_-]+)") end

local function section(title)
  for heading, text in (REFERENCE:gsub("\n## ", "\0") .. "\0"):gmatch "%f[^\0]([^\n]*)([^\0]*)" do
    if (heading:match "^%[(.-)%]" or heading) == title then return text end
  end
  error("the reference has no section " .. title)
end

-- The fields of the classes whose names match the pattern. The module and arrays have most of theirs in topics.
local function defined(pattern)
  local bodies, topics = {}, ({ cudalua = "^cudalua%.functions%.", ["cudalua.Array"] = "^cudalua%.methods%." })[pattern]
  for name, body in TYPES:gmatch "%-%-%-@class ([%w_.]+)(.-)\n\n" do
    if name:find("^" .. pattern .. "$") or topics and name:find(topics) then bodies[#bodies + 1] = body end
  end
  return set_of(table.concat(bodies), "@field ([%w_]+)")
end

local function expect_all(names, present, place)
  assert(next(names), "no names were found to look for in " .. place)
  local missing = {}
  for name in pairs(names) do
    missing[#missing + 1] = not present[name] and name or nil
  end
  table.sort(missing)
  t.equal(missing, {}, "missing from " .. place)
end

-- The definitions must also have nothing that the library lacks.
local function expect_members(members, in_reference, class)
  expect_all(members, in_reference, "the reference, for " .. class)
  expect_all(members, defined(class), "the definition of " .. class)
  expect_all(defined(class), members, "the library's " .. class)
end

tests["the module and its namespaces are described"] = function()
  local top = listed(REFERENCE, "cuda%.")
  for _, name in ipairs { "atomic", "math", "random", "linalg", "fft" } do
    expect_members(cuda[name], listed(section("cuda." .. name)), "cudalua." .. name)
    top[name] = true
  end
  expect_members(cuda, top, "cudalua")
end

tests["cudalua.mpi is described"] = function()
  t.need_mpi()
  local names = set_of(t.run 'for name in pairs(require "cudalua.mpi") do print("name " .. name) end', "name (%S+)")
  expect_members(names, listed(section "cudalua.mpi", "mpi%."), "cudalua%.mpi")
end

tests["methods and properties are described"] = function()
  for name, class in pairs(t.private("cudalua.core").classes) do
    if next(class.methods) and not IS_PRIVATE[name] then
      local names = assert(CLASSES[name], "this test does not know the class " .. name)
      expect_members(class.methods, listed(REFERENCE, names[1] .. "[.:]"), "cudalua." .. names[2])
    end
  end
end

tests["the fields of reports are described"] = function()
  local device, timing = cuda.device(), cuda.benchmark(function() end, { runs = 1 })
  expect_members(device.attributes, listed(section "Devices"), "cudalua.DeviceAttributes")
  expect_members(device:memory(), listed(section "Devices"), "cudalua.DeviceMemory")
  expect_members(timing, listed(section "Streams, graphs and timing"), "cudalua.Timing")
  local row = cuda.profile(cuda.synchronize)[1]
  expect_members(row, listed(section "Streams, graphs and timing"), "cudalua.ProfileRow")
  local inspection = cuda.jit(function() end):inspect()
  expect_all(inspection, listed(section "Kernels"), "the reference")
  expect_all(inspection, defined "cudalua.Inspection", "the definitions")
end

tests["options are described"] = function()
  local function upvalue(fn, wanted)
    for i = 1, debug.getinfo(fn, "u").nups do
      local name, value = debug.getupvalue(fn, i)
      if name == wanted then return value end
    end
  end
  local readers_of = upvalue(t.private("cudalua.base.options").read, "readers_of")
  local readers = readers_of { upvalue(readers_of, "readers"), t.private("cudalua.kernels.kernel").LINK }
  for key in pairs(readers_of { t.private("cudalua.io.files").JPEG_OPTIONS, t.private("cudalua.io.npz").OPTIONS }) do
    readers[key] = true
  end
  local texture, structs = t.private "cudalua.arrays.texture", t.private "cudalua.base.structs"
  for key in pairs(readers_of { texture.OPTIONS, structs.OPTIONS }) do
    readers[key] = true
  end
  for key in select(2, pcall(cuda.plot, { y = { 1 } }, { unknown = 1 })):match("valid here:(.*)"):gmatch "%w+" do
    readers[key] = true
  end
  local first_column = section("Options"):gsub("\n(|[^|]*)[^\n]*", "\n%1"):match "\n|.*"
  expect_members(readers, listed(first_column), "cudalua.%a+Options")
end

tests["environment variables are described"] = function()
  local uses = t.shell(("cd %s && grep -rh setting src lua/cudalua"):format(t.quote(t.root)))
  expect_all(set_of(uses, 'setting[ (]"(CUDALUA_[%u_]+)"'), listed(section "Environment variables"), "the reference")
end

tests["the C interface is described"] = function()
  local headers = t.read(t.root .. "/src/cudalua.h") .. t.read(t.root .. "/src/cudalua_dlpack.h")
  local present, constants = listed(section "C interface"), set_of(headers, "CUDALUA_[%u%d_]+")
  constants.CUDALUA_API, constants.CUDALUA_H, constants.CUDALUA_DLPACK_H = nil, nil, nil
  expect_all(set_of(headers, "\nCUDALUA_API [^(]-([%w_]+)%("), present, "the reference")
  expect_all(set_of(headers, "\n} ([%w_]+);"), present, "the reference")
  expect_all(constants, present, "the reference")
end

tests["commands are described"] = function()
  local usage = t.read(t.root .. "/lua/cudalua/tools/command.lua"):match "USAGE = %[%[(.-)%]%]"
  local commands = set_of(usage, "cudalua ([%l-]+)")
  expect_all(commands, listed(section "Commands", "cudalua "), "the reference")
  expect_all(commands, set_of(t.read(t.root .. "/docs/cudalua.1"):gsub("\\%-", "-"), "[%l-]+"), "the manual page")
end

return tests
