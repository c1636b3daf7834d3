--- `cuda.load` and `a:save`.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local image = require "cudalua.io.image"
local npy = require "cudalua.io.npy"

local files = {}

local PNG_MAGIC = "\137PNG\r\n\26\n"
local LARGEST_PNG = 1 << 31

---@param path string
---@return cudalua.Array? on_host
---@return string? problem
local function read(path)
  local size, problem = core.file_size(path)
  if not size then return nil, problem end
  local start
  start, problem = core.read_file(path, 0, math.min(size, 8))
  if not start then return nil, problem end
  if string.sub(start, 1, #npy.MAGIC) == npy.MAGIC then return npy.read(path, size) end
  if string.sub(start, 1, 2) == "PK" then
    return nil, "it is a ZIP archive (.npz); unzip it, and load the .npy files in it"
  end
  if start ~= PNG_MAGIC then return nil, size == 0 and "it is empty" or "it is neither a .npy file nor a PNG image" end
  if size > LARGEST_PNG then
    return nil, string.format("the file takes %d bytes, and the limit is %d", size, LARGEST_PNG)
  end
  local contents
  contents, problem = core.read_file(path, 0, size)
  if not contents then return nil, problem end
  return core.decode_png(contents)
end

---@param path string
---@return cudalua.Array
function files.load(path)
  if not check.is_text(path) then check.refuse(1, "load", "path", path) end
  local device = core.current()
  local staged, problem = read(path)
  if not staged then check.fail("cannot load '%s': %s", path, problem) end
  return copy.deliver(staged --[[@as cudalua.Array]], device)
end

--- Each writes the file, or returns nil and the cause.
---@type table<string, fun(array: cudalua.Array, path: string, options: any): true?, string?>
local writers = {
  npy = function(array, path, options)
    if options ~= nil and (type(options) ~= "table" or next(options) ~= nil) then
      return nil, "a .npy file takes no options; they are for pictures"
    end
    local header, problem = npy.header(array)
    if not header then return nil, problem end
    local host <close> = copy.on_host(array)
    return core.write_file(path, header, host)
  end,
  png = function(array, path, options)
    local picture <close> = image.render(array, options)
    local encoded, problem = core.encode_png(picture)
    if not encoded then return nil, problem end
    return core.write_file(path, encoded)
  end,
}

---@param array cudalua.Array
---@param path string
---@param options? cudalua.Options
function files.save(array, path, options)
  check.receiver("save", "array", array)
  if not check.is_text(path) then check.refuse(1, "save", "path", path) end
  local write = writers[string.match(string.lower(path), "%.(%w+)$")]
  if not write then check.fail("cannot save '%s': the name must end in .npy or .png", path) end
  local ok, problem = write(array, path, options)
  if not ok then check.fail("cannot save '%s': %s", path, problem) end
end

return files
