--- What may have been meant by a name that a namespace or an object lacks, in a line or two.

local check = require "cudalua.base.check"
local catalogue = require "cudalua.tools.help.catalogue"
local counterparts = require "cudalua.tools.help.counterparts"
local pages = require "cudalua.tools.help.pages"

local misses = {}

--- The members of that name that are not the owner's.
---@param name string
---@param owner? cudalua.Owner
---@return string?
local function namesakes(name, owner)
  local labels = {}
  for _, member in ipairs(catalogue.members) do
    if member.field.name == name and member.owner ~= owner then table.insert(labels, member.label) end
  end
  return labels[1] and string.format("did you mean %s?", table.concat(labels, " or "))
end

--- For a name of another library's, such as "arange" or "linalg.solve".
---@param name string
---@param library? string
---@return string?
function misses.foreign(name, library)
  local row = counterparts.find(name, library)[1]
  if row then return pages.counterpart(row) end
  return library and namesakes(string.match(name, "[^.]*$"))
end

--- For a member that was called or indexed, and could not be.
---@param owner cudalua.Owner
---@param name string
---@return string?
function misses.member(owner, name)
  local names, label_of = {}, {}
  for _, member in ipairs(owner.members) do
    if member.field.name == name then
      return not member.parameters and (namesakes(name, owner) or member.label .. " is not a function") or nil
    end
    table.insert(names, member.field.name)
    label_of[member.field.name] = member.label
  end
  -- `cuda.array` stands where `np.array` would, and not `cuda.shared.array`.
  local path = string.match(owner.title .. "." .. name, "^cuda%.(.*)")
  local nearest = check.nearest(name, names)
  return path and (misses.foreign("cuda." .. path) or misses.foreign("np." .. path))
    or namesakes(name)
    or misses.foreign(name)
    or nearest and string.format("did you mean %s?", label_of[nearest])
    or string.format('cuda.help "%s" lists what there is', owner.title)
end

return misses
