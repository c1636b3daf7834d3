--- `cuda.load` and `a:save`.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local image = require "cudalua.io.image"
local npy = require "cudalua.io.npy"
local npz = require "cudalua.io.npz"
local options = require "cudalua.base.options"

local files = {}

local PNG_MAGIC, JPEG_MAGIC = "\137PNG\r\n\26\n", "\255\216\255"
local LARGEST_IMAGE_FILE, LONGEST_JPEG_SIDE, USUAL_QUALITY = 1 << 31, 65500, 90

---@type table<string, cudalua.OptionReader>
files.JPEG_OPTIONS = { quality = options.integer(1, 100) }

---@param path string
---@param size integer
---@param decode fun(file: string): cudalua.Array?, string?
---@return cudalua.Array? on_host
---@return string? problem
local function read_image(path, size, decode)
  if size > LARGEST_IMAGE_FILE then
    return nil, string.format("the file takes %d bytes, and the limit is %d", size, LARGEST_IMAGE_FILE)
  end
  local contents, problem = core.read_file(path, 0, size)
  if not contents then return nil, problem end
  return decode(contents)
end

---@param text string
---@param start string
---@return boolean
local function starts_with(text, start) return string.sub(text, 1, #start) == start end

---@param path string
---@param size integer
---@param start string the file's first bytes
---@return cudalua.Array? on_host
---@return string? problem
local function read_array(path, size, start)
  if starts_with(start, npy.MAGIC) then return npy.read(path, size) end
  if starts_with(start, PNG_MAGIC) then return read_image(path, size, core.decode_png) end
  if starts_with(start, JPEG_MAGIC) then return read_image(path, size, core.decode_jpeg) end
  return nil, size == 0 and "it is empty" or "it is not a .npy, .npz, PNG or JPEG file"
end

---@param path string
---@param device cudalua.Device
---@return cudalua.Array|table<string, cudalua.Array>|nil
---@return string? problem
local function read(path, device)
  local size, problem = core.file_size(path)
  if not size then return nil, problem end
  local start, staged
  start, problem = core.read_file(path, 0, math.min(size, #PNG_MAGIC))
  if not start then return nil, problem end
  if starts_with(start, npz.MAGIC) then return npz.read(path, size, device) end
  staged, problem = read_array(path, size, start)
  return staged and copy.deliver(staged, device), problem
end

---@param path string
---@return cudalua.Array|table<string, cudalua.Array>
function files.load(path)
  if not check.is_text(path) then check.refuse(1, "load", "path", path) end
  local loaded, problem = read(path, core.current())
  if not loaded then check.fail("cannot load '%s': %s", path, problem) end
  return loaded --[[@as cudalua.Array]]
end

--- Each writes the file, or returns nil and the cause.
---@type table<string, fun(array: cudalua.Array, path: string, given: any): true?, string?>
local writers = {}

function writers.npy(array, path, given)
  if given ~= nil and (type(given) ~= "table" or next(given) ~= nil) then
    return nil, "a .npy file takes no options; they are for pictures"
  end
  local header, problem = npy.header(array)
  if not header then return nil, problem end
  local host <close> = copy.on_host(array)
  return core.write_file(path, header, host)
end

function writers.npz() return nil, "a .npz file holds arrays by name\n  write cuda.save(path, { name = array })" end

function writers.png(array, path, given)
  local picture <close> = image.render(array, given)
  local encoded, problem = core.encode_png(picture)
  if not encoded then return nil, problem end
  return core.write_file(path, encoded)
end

---@param shape integer[]
---@return string? problem
local function check_jpeg_shape(shape)
  if #shape == 3 and (shape[3] == 2 or shape[3] == 4) then
    local hint = "\n  save it as a PNG, or save its :view({}, {}, { 1, %d })"
    return string.format("a JPEG has no alpha channel, and the shape is %s" .. hint, shape, shape[3] - 1)
  end
  if #shape > 1 and math.max(shape[1], shape[2]) > LONGEST_JPEG_SIDE then
    return string.format("a JPEG has at most %d pixels on a side, and the shape is %s", LONGEST_JPEG_SIDE, shape)
  end
end

function writers.jpg(array, path, given)
  local chosen = options.read(given, image.OPTIONS, files.JPEG_OPTIONS)
  local quality, problem = chosen.quality or USUAL_QUALITY, check_jpeg_shape(array.shape)
  if problem then return nil, problem end
  chosen.quality = nil
  -- The format has 8 bits, which must span what a PNG's 16 would.
  if array.dtype.name == "uint16" and not next(chosen) then chosen = { min = 0, max = 0xffff } end
  local picture <close> = image.render(array, chosen)
  local encoded, cause = core.encode_jpeg(picture, quality)
  if not encoded then return nil, cause end
  return core.write_file(path, encoded)
end
writers.jpeg = writers.jpg

---@param array cudalua.Array
---@param path string
---@param given? cudalua.Options
function files.save(array, path, given)
  check.receiver("save", "array", array)
  if not check.is_text(path) then check.refuse(1, "save", "path", path) end
  local write = writers[string.match(string.lower(path), "%.(%w+)$")]
  if not write then check.fail("cannot save '%s': the name must end in .npy, .png, .jpg or .jpeg", path) end
  local ok, problem = write(array, path, given)
  if not ok then check.fail("cannot save '%s': %s", path, problem) end
end

return files
