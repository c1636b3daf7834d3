-- Keeps what the tests ask of NVRTC, so that it can be asked again for other GPUs.

require "cudalua"
local core = debug.getregistry()["cudalua.require"] "cudalua.core"
local requests = {}

local function serialize(value)
  if type(value) ~= "table" then return ("%q"):format(value) end
  local fields = {}
  for key, item in pairs(value) do
    fields[#fields + 1] = ("[%q] = %s"):format(key, serialize(item))
  end
  return "{" .. table.concat(fields, ", ") .. "}"
end

-- From now on, writes each request to a file. Those that link, or need the toolkit, depend on the machine.
function requests.keep(folder, test_file)
  os.execute(("mkdir -p '%s'"):format(folder:gsub("'", "'\\''")))
  local build, count = core.build, 0
  function core.build(kind, request)
    if not request.inputs[1] and not request.needs_toolkit then
      count = count + 1
      local file <close> = assert(io.open(("%s/%s-%04d"):format(folder, test_file:gsub("/", "-"), count), "w"))
      file:write("return ", serialize(request))
    end
    return build(kind, request)
  end
end

function requests.list(folder)
  local paths, listing <close> = {}, assert(io.popen(("ls '%s'"):format(folder:gsub("'", "'\\''"))))
  for name in listing:lines() do
    paths[#paths + 1] = folder .. "/" .. name
  end
  return paths
end

return requests
