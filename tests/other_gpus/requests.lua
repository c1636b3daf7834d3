-- Keeps the programs that a test file compiles for the CPU, each as a file with what a GPU would ask of NVRTC.

local t = require "support"
local core, Program = t.private "cudalua.core", t.private "cudalua.toolchain.program"
local requests = {}

local compiled, try_build = {}, Program.try_build

local function record(program, goal, kernels, variables, image)
  -- The CPU's own loops matter to NVRTC only if there is a translated function in them.
  local is_loop = program.source:find '#include "cpu/' and not program.source:find "struct function"
  local is_cpu_only = t.is_cpu_only or is_loop
  if goal.kind == "cpu" and not image.failure and not program.is_open and not is_cpu_only then
    compiled[#compiled + 1] = { program = program, kernels = kernels, variables = variables }
  end
  return image
end

function requests.start_recording()
  -- Named like the library's own chunks, so that errors do not take it for the user's code.
  Program.try_build = load(
    [[
    local record, try_build = ...
    return function(a, b, c, d) return record(a, b, c, d, try_build(a, b, c, d)) end]],
    "=[cudalua]/spy"
  )(record, try_build)
end

-- A GPU would have the same functions in one of its own engines.
local function for_gpu(program)
  local source, count = program.source:gsub('#include "cpu/(%a+%.cuh)"', '#include "%1"')
  if count == 0 or not program.is_generated then return program end
  source = source:gsub("walk<%d+,", "walk<2,"):gsub("map_loops%b<>", "map_runs<int, 1>")
  local twin = Program.generated(source:gsub("::loop_(%a+)%(", "::reduce_%1<int, 1, 1>("), program.options)
  twin.declarations = program.declarations
  return twin
end

-- The program's own request is caught on its way to NVRTC. What it links with is compiled, to be part of the request.
local function request_for(entry)
  local build, caught = core.build, nil
  function core.build(kind, request)
    if request.kernels ~= entry.kernels then return build(kind, request) end
    caught = request
  end
  local goal = { kind = "cuda", architecture = 80, output = "ptx" }
  try_build(for_gpu(entry.program), goal, entry.kernels, entry.variables)
  core.build = build
  return assert(caught, "nothing was asked of NVRTC")
end

local function serialize(value)
  if type(value) ~= "table" then return ("%q"):format(value) end
  local fields = {}
  for key, item in pairs(value) do
    fields[#fields + 1] = ("[%q] = %s"):format(key, serialize(item))
  end
  return "{" .. table.concat(fields, ", ") .. "}"
end

function requests.keep(folder, test_file)
  assert(os.execute("mkdir -p " .. t.quote(folder)))
  for number, entry in ipairs(compiled) do
    local file <close> = assert(io.open(("%s/%s-%04d"):format(folder, test_file:gsub("/", "-"), number), "w"))
    assert(file:write("return ", serialize(request_for(entry))))
  end
end

return requests
