--- Turns a compiler's log into an error that quotes the offending line and points into the Lua file.

local core = require "cudalua.core"
local advice = require "cudalua.toolchain.advice"

local diagnostics = {}

local MOST_ERRORS, LONGEST_QUOTE, LONGEST_LOG, LARGEST_SCRIPT = 5, 200, 2000, 16 << 20

--- Where a source was given to cudalua.
---@class cudalua.Origin
---@field chunk? string as `debug.getinfo` gives it
---@field name? string the chunk's short name
---@field line? integer

---@return cudalua.Origin
function diagnostics.origin()
  local chunk, name, line = core.caller()
  return { chunk = chunk, name = name, line = line }
end

---@param chunk string
---@return string?
local function script_text(chunk)
  if not string.find(chunk, "^[@=]") then return chunk end
  local size = string.find(chunk, "^@") and core.file_size(string.sub(chunk, 2))
  return size and size <= LARGEST_SCRIPT and core.read_file(string.sub(chunk, 2), 0, size) or nil
end

--- The script's line on which the source starts, if it is a literal there. Of several, the nearest to the call.
---@param origin cudalua.Origin
---@param source string
---@return integer?
function diagnostics.first_line(origin, source)
  local script = string.gsub(origin.chunk and script_text(origin.chunk) or "", "\r\n", "\n")
  local best, line, counted = nil, 1, 1
  local at = #source > 0 and string.find(script, source, 1, true)
  while at do
    line, counted = line + select(2, string.gsub(string.sub(script, counted, at - 1), "\n", "")), at
    if not best or math.abs(line - origin.line) < math.abs(best - origin.line) then best = line end
    at = string.find(script, source, at + #source, true)
  end
  return best
end

---@class cudalua.Diagnostic
---@field file string
---@field line integer
---@field message string

--- NVRTC writes "file(3): error: ...", and a host compiler "file:3:14: error: ...".
---@param text string
---@return cudalua.Diagnostic?
local function parse_line(text)
  local file, line, message = string.match(text, "^(.-)%((%d+)%): [%a ]*[Ee]rror[^:]*: (.*)")
  if not file then
    file, line, message = string.match(text, "^(.-):(%d+):[%d:]* [%a ]*error: (.*)")
  end
  return file and { file = file, line = tonumber(line), message = message }
end

---@param log string
---@return cudalua.Diagnostic[]
local function parse(log)
  local found = {}
  for text in string.gmatch(log, "[^\n]+") do
    found[#found + 1] = parse_line(text)
  end
  return found
end

---@param file string
---@return boolean
local function is_ours(file)
  return string.find(file, "^cudalua/") ~= nil or string.find(file, "/cudalua%-%w+/cudalua/") ~= nil
end

--- The line of the source that a template's instantiation was traced back to.
---@param log string
---@param file string
---@return integer?
local function traced_line(log, file)
  local name = string.gsub(file, "%p", "%%%0")
  return math.tointeger(
    tonumber(string.match(log, "at line (%d+) of " .. name) or string.match(log, name .. ":(%d+):%d+: +[rn]") or "")
  )
end

--- Did the compile fail only because of a name that was asked for?
---@param log string
---@return boolean
function diagnostics.blames_name(log)
  local first = parse(log)[1]
  return first ~= nil
    and (first.file == "__nv_name_map" or is_ours(first.file) and string.find(log, "__nv_name_map:") ~= nil)
end

---@param text string
---@param number integer
---@return string
local function quote(text, number)
  for line in string.gmatch(text .. "\n", "([^\n]*)\n") do
    number = number - 1
    if number == 0 then
      return "\n    " .. string.sub(string.sub(line, string.find(line, "%S") or 1), 1, LONGEST_QUOTE)
    end
  end
  return ""
end

--- The position of the last line that is not blank.
---@param source string
---@return integer
local function last_line(source)
  return select(
    2,
    string.gsub(string.sub(source, 1, #source + 1 - (string.find(string.reverse(source), "%S") or 1)), "\n", "")
  ) + 1
end

--- A source that stops in the middle of something is noticed after its end, in code that the user never wrote.
---@param program cudalua.Program
---@param kind "cuda"|"cpu"
---@param log string
---@return cudalua.Diagnostic[]
local function find_errors(program, kind, log)
  local errors = parse(log)
  local runs_on = kind == "cpu" and errors[1] and errors[1].file == "__nv_name_map"
  if not (runs_on or not errors[1] and string.find(log, "At end of source: error")) then return errors end
  local line = program.line + last_line(program.source) - 1
  return { { file = program.file, line = line, message = "the source ends too soon: a '}' or a ';' is missing" } }
end

---@param program cudalua.Program
---@param kind "cuda"|"cpu"
---@param image cudalua.Image
---@return string message
---@return boolean has_place whether it starts with a line of the script
function diagnostics.describe(program, kind, image)
  local first, parts, has_place = diagnostics.first_line(program.origin, program.source), {}, false
  local hints = {}
  for i, found in ipairs(find_errors(program, kind, image.log)) do
    if i > MOST_ERRORS then break end
    -- An error inside one of cudalua's templates is the fault of the line that used it.
    local traced = is_ours(found.file) and traced_line(image.log, program.file)
    if traced then
      found.file, found.line = program.file, traced
    end
    local message, line = advice.reword(found.message, kind), found.line
    local place, text = string.format("%s:%d", found.file, line), program.headers.originals[found.file] or ""
    if found.file == program.file then
      line = line - program.line + 1
      place = first and string.format("%s:%d", program.origin.name, first + line - 1)
        or string.format("line %d of the source", line)
      text, has_place = program.source, has_place or i == 1 and first ~= nil
    end
    parts[i] = string.format("%s: compile error: %s%s", place, message, quote(text, line))
    local hint = advice.on_error(found, quote(text, line), kind)
    if hint and not hints[hint] then
      hints[hint], hints[#hints + 1] = true, "\n  " .. hint
    end
  end
  if #parts > 0 then return table.concat(parts, "\n  ") .. table.concat(hints), has_place end
  local undefined = string.match(image.log, "undefined reference to [`']([^\n]*)'")
  if undefined then
    return string.format("compile error: '%s' is declared and used, but never defined", undefined), false
  end
  local log = string.gsub(string.gsub(string.sub(image.log, 1, LONGEST_LOG), "\n+$", ""), "\n", "\n  ")
  return string.format("compile error: %s\n  %s", image.failure, log), false
end

return diagnostics
