--- Spells a kernel's options as each compiler's flags.

local check = require "cudalua.base.check"
local format = require "cudalua.base.format"

local flags = {}

--- NVRTC flags that mean something to a host compiler, and how it spells them.
local TRANSLATED = {
  { "^%-U(.+)", "-U%s" },
  { "^%-%-undefine%-macro=(.+)", "-U%s" },
  { "^%-I(.+)", "-I%s" },
  { "^%-%-include%-path=(.+)", "-I%s" },
  { "^%-%-?std=c%+%+(2%d)$", "-std=gnu++%s" },
}

--- NVRTC flags that only tune a GPU's code, or permit what the CPU device is free not to do.
local TUNING = {}
for name in
  string.gmatch(
    [[use_fast_math ftz prec-sqrt prec-div fmad extra-device-vectorization maxrregcount restrict
  lineinfo generate-line-info G device-debug dopt w disable-warnings diag-suppress Xptxas ptxas-options
  default-device device-as-default-execution-space std device-int128 arch gpu-architecture]],
    "%S+"
  )
do
  TUNING[name] = true
end

---@param flag string
---@return string? spelling nil if the flag has nothing to do on the CPU
local function translate(flag)
  for _, rule in ipairs(TRANSLATED) do
    local value = string.match(flag, rule[1])
    if value then return string.format(rule[2], value) end
  end
  if not TUNING[string.match(flag, "^%-%-?([^= ]+)")] then
    check.fail(
      "the flag '%s' is NVRTC's, and the cpu device has nothing like it\n  leave it out there, or run on a GPU",
      flag
    )
  end
end

--- Do the user's flags make the compiler read files that the cache cannot know of?
---@param options cudalua.Options
---@return boolean
function flags.read_files(options)
  for _, flag in ipairs(options.flags or {}) do
    if
      string.find(flag, "^%-I")
      or string.find(flag, "^%-%-?[%w-]*include")
      or string.find(flag, "^%-%-?[%w-]*pch")
    then
      return true
    end
  end
  return false
end

---@param value string|number|boolean
---@return string
local function macro_value(value)
  local text = math.type(value) == "float" and format.c_double(value --[[@as number]]) or tostring(value)
  if value == math.mininteger and math.type(value) == "integer" then text = "-9223372036854775807LL-1" end
  return math.type(value) and string.find(text, "^%-") and "(" .. text .. ")" or text
end

---@param flag string
---@return string? text what follows -D
local function definition(flag)
  return string.match(flag, "^%-D(.+)") or string.match(flag, "^%-%-define%-macro=(.+)")
end

--- The user's macros, as source. They follow the prelude, whose own names (N, T) they would replace as flags.
---@param options cudalua.Options
---@return string
function flags.macros(options)
  local lines = {}
  local function define(name, value)
    local line = string.format("#define %s %s\n", name, value)
    if string.find(line, "\\%s*$") or string.find(string.gsub(line, '%b""', ""), "/%*") then
      check.fail("the value of macro '%s' would swallow the source after it: %s", name, value)
    end
    lines[#lines + 1] = line
  end
  for _, name in ipairs(check.sorted_keys(options.defines or {})) do
    define(name, macro_value(options.defines[name]))
  end
  for _, flag in ipairs(options.flags or {}) do
    local name, equals, value = string.match(definition(flag) or "", "^([^=]+)(=?)(.*)")
    if name then define(name, equals == "" and "1" or value) end
  end
  return table.concat(lines)
end

---@param kind "cuda"|"cpu"
---@param options cudalua.Options
---@param with_folders boolean pass include_dirs on, for the compiler to search
---@return string[]
function flags.spell(kind, options, with_folders)
  local list, on_gpu = {}, kind == "cuda"
  local function add(flag) list[#list + 1] = flag or nil end
  add(options.lineinfo and (on_gpu and "-lineinfo" or "-g"))
  add(on_gpu and options.fastmath and "--use_fast_math")
  add(on_gpu and options.fma == false and "--fmad=false")
  add(on_gpu and options.max_registers and "--maxrregcount=" .. options.max_registers)
  add(on_gpu and options.max_threads and "-DCUDALUA_MAX_THREADS=" .. options.max_threads)
  for _, folder in ipairs(with_folders and options.include_dirs or {}) do
    add("-I" .. folder)
  end
  add(with_folders and not on_gpu and "-iquote.")
  for _, flag in ipairs(options.flags or {}) do
    if not definition(flag) then add(on_gpu and flag or translate(flag)) end
  end
  return list
end

return flags
