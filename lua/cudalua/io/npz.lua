--- NumPy's .npz format: a ZIP archive with a .npy file for each array.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local npy = require "cudalua.io.npy"
local options = require "cudalua.base.options"

local npz = { MAGIC = "PK" }

---@type table<string, cudalua.OptionReader>
npz.OPTIONS = { compress = options.boolean }

--- By method, how far data can have been shrunk: 0 stores it, and 8 deflates it.
local BEST_COMPRESSION = { [0] = 1, [8] = 1032 }
--- A member gets memory on its word if it claims no more than this size, or this many times what it is seen to hold.
local TRUSTED_SIZE, TRUSTED_RATIO = 1 << 26, 16
local LONGEST_NAME = 0xffff - #".npy"

---@class cudalua.Member: cudalua.NpySource
---@field name string
---@field key string its name among the arrays
---@field is_trusted boolean
---@field header? cudalua.NpyHeader nil if it is not an array

---@param name string
---@param problem string?
---@return nil
---@return string
local function blame(name, problem) return nil, string.format("member %s: %s", core.describe(name), problem) end

---@param claim cudalua.MemberClaim
---@param room integer the bytes of the file that earlier members have left
---@return string? problem
local function check_claim(claim, room)
  local best = BEST_COMPRESSION[claim.method]
  if claim.is_encrypted then return "it is encrypted" end
  if not best then
    return string.format("it is compressed by method %d, and only stored or deflated members can be read", claim.method)
  end
  if claim.stored_size > room or claim.size > claim.stored_size * best then
    local size = math.max(claim.size, claim.stored_size)
    return string.format("it claims %d bytes, which is more than the file can hold", size)
  end
end

--- What archivers add of their own accord: folders, and the attributes of macOS.
---@param name string
---@return boolean
local function is_clutter(name) return string.sub(name, -1) == "/" or string.find(name, "^__MACOSX/") ~= nil end

---@param archive cudalua.Archive
---@param index integer
---@param claim cudalua.MemberClaim
---@param name string
---@return cudalua.Member?
---@return string? problem
local function inspect(archive, index, claim, name)
  ---@type cudalua.Member
  local member = {
    name = name,
    key = string.match(name, "^(.*)%.npy$") or name,
    size = claim.size,
    is_trusted = claim.size <= math.max(TRUSTED_SIZE, claim.stored_size * TRUSTED_RATIO),
    read = function(offset, size) return core.read_member(archive, index, offset, size) end,
    read_into = function(offset, array) return core.read_member_into(archive, index, offset, array) end,
  }
  local start, problem = member.read(0, math.min(member.size, #npy.MAGIC))
  if not start then return nil, problem end
  if start == npy.MAGIC then
    member.header, problem = npy.read_header(member)
  elseif not is_clutter(name) then
    problem = "it is not a .npy file"
  end
  return not problem and member or nil, problem
end

--- Reads every header before any data, so that a large archive with one bad member is refused at once.
---@param archive cudalua.Archive
---@param count integer
---@param room integer the file's size
---@return cudalua.Member[]? arrays
---@return string? problem
local function list_arrays(archive, count, room)
  local members, is_taken = {}, {}
  for index = 1, count do
    local claim, problem = core.describe_member(archive, index)
    if not claim then return nil, problem end
    local name = utf8.len(claim.name) and claim.name or claim.utf8_name
    problem = check_claim(claim, room)
    if problem then return blame(name, problem) end
    room = room - claim.stored_size
    local member, cause = inspect(archive, index, claim, name)
    if not member then return blame(name, cause) end
    if member.header then
      if is_taken[member.key] then return nil, "it has two arrays named " .. core.describe(member.key) end
      members[#members + 1], is_taken[member.key] = member, true
    end
  end
  return members
end

---@param member cudalua.Member
---@return cudalua.Array? on_host
---@return string? problem
local function read_array(member)
  if not member.is_trusted then
    local ok, problem = member.read(member.size // TRUSTED_RATIO, 0)
    if not ok then return nil, problem end
  end
  return npy.read_data(member, member.header)
end

--- Each array goes to the device before the next is read.
---@param path string
---@param size integer the file's
---@param device cudalua.Device
---@return table<string, cudalua.Array>?
---@return string? problem
function npz.read(path, size, device)
  local archive <close>, count = core.open_archive(path)
  if not archive then
    return nil, count --[[@as string]]
  end
  local members, problem = list_arrays(archive, count --[[@as integer]], size)
  if not members then return nil, problem end
  local arrays = setmetatable({}, core.report_metatable)
  for _, member in ipairs(members) do
    local staged, cause = read_array(member)
    if not staged then return blame(member.name, cause) end
    arrays[member.key] = copy.deliver(staged, device)
  end
  return arrays
end

---@param name any
---@param array any
---@return string? header
---@return string? problem
local function header_for(name, array)
  if type(name) ~= "string" then
    return nil, "an array's name is a string, got " .. core.describe(name) .. "\n  give a table such as { x = x }"
  end
  if #name > LONGEST_NAME then
    return nil, string.format("a name takes %d bytes, and the limit is %d", #name, LONGEST_NAME)
  end
  if not utf8.len(name) or string.find(name, "[\0-\8\11\12\14-\31]") then
    return blame(name, "a name is UTF-8 text, with no control characters")
  end
  if check.kind(array) ~= "array" then
    local hint = "\n  make one of a list with cuda.to_device, or of a number with cuda.full(1, number)"
    return blame(name, "array expected, got " .. core.describe(array) .. hint)
  end
  local header, problem = npy.header(array)
  if not header then return blame(name, problem) end
  return header
end

local MEMBERS = {
  __close = function(members)
    for _, member in ipairs(members) do
      if member[3] then member[3]:free() end
    end
  end,
}

--- Members are in the order of their names, so that the same arrays make the same file.
---@param path string
---@param arrays table
---@param compresses boolean?
---@return true?
---@return string? problem
local function write(path, arrays, compresses)
  local names = check.sorted_keys(arrays)
  local members <close> = setmetatable({}, MEMBERS)
  for i, name in ipairs(names) do
    local header, problem = header_for(name, arrays[name])
    if not header then return nil, problem end
    members[i] = { name .. ".npy", header }
  end
  for i, name in ipairs(names) do
    members[i][3] = copy.on_host(arrays[name])
  end
  return core.write_archive(path, members, compresses)
end

--- `cuda.save`.
---@param path string
---@param arrays table<string, cudalua.Array>
---@param given? cudalua.Options
function npz.save(path, arrays, given)
  if not check.is_text(path) then check.refuse(1, "save", "path", path) end
  if type(arrays) ~= "table" then
    local hint = "write cuda.save(path, { name = array }), or array:save(path)"
    check.fail("bad argument #2 to 'save' (table of arrays expected, got %s)\n  %s", core.describe(arrays), hint)
  end
  local chosen = options.read(given, npz.OPTIONS)
  if string.lower(string.sub(path, -4)) ~= ".npz" then
    check.fail("cannot save '%s': the name must end in .npz", path)
  end
  local ok, problem = write(path, arrays, chosen.compress)
  if not ok then check.fail("cannot save '%s': %s", path, problem) end
end

return npz
