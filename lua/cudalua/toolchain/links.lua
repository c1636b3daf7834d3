--- The option `link`: other code that a program is linked with.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local codes = require "cudalua.toolchain.codes"
local diagnostics = require "cudalua.toolchain.diagnostics"
local dtypes = require "cudalua.base.dtypes"
local headers = require "cudalua.toolchain.headers"
local Program = require "cudalua.toolchain.program"

local LARGEST_FILE, LONGEST_LOG = 1 << 30, 2000
local KEYS = { "cubin", "file", "ltoir", "ptx", "source" }
local EXPECTED = "one of {source =}, {ptx =}, {cubin =}, {ltoir =} and {file =}, each with a string, or a list of them"
local EXTENSIONS = { cu = "source", cuh = "source", ptx = "ptx", cubin = "cubin", ltoir = "ltoir" }
EXTENSIONS.fatbin, EXTENSIONS.o, EXTENSIONS.a = "fatbin", "object", "library"
--- How each kind of binary starts. nvJitLink is not given anything else.
local MAGIC = { cubin = "^\127ELF", object = "^\127ELF", library = "^!<arch>", fatbin = "^\x50\xed\x55\xba" }
MAGIC.ltoir, MAGIC.ptx = "^\xed\x43\x4e\x7f", "%.version"

---@class cudalua.Link
---@field kind string "source", or a kind of input that nvJitLink takes
---@field bytes string
---@field path? string
---@field folder? string the path's
---@field origin cudalua.Origin
---@field number integer the same for equal links

local links = {}

---@type table<string, cudalua.Link>
local known = setmetatable({}, { __mode = "v" })

--- Specialisations are told apart by their options as text.
local List = {}
function List:__tostring()
  local numbers = {}
  for i, link in ipairs(self) do
    numbers[i] = link.number
  end
  return table.concat(numbers, " ")
end

---@param path string
---@param verb string
---@return string kind
---@return string bytes
local function read_file(path, verb)
  local kind, size, problem = EXTENSIONS[string.match(string.lower(path), "%.(%w+)$")], core.file_size(path)
  if not kind then problem = "the name must end in ." .. table.concat(check.sorted_keys(EXTENSIONS), ", .") end
  if size and size > LARGEST_FILE then problem = string.format("it has over %d bytes", LARGEST_FILE) end
  local bytes
  if not problem then
    bytes, problem = core.read_file(path, 0, size --[[@as integer]])
  end
  if not bytes then check.fail("cannot %s '%s': %s", verb, path, problem) end
  return kind, bytes --[[@as string]]
end

---@param item any
---@param verb "link"|"load"
---@return cudalua.Link?
function links.read_item(item, verb)
  if type(item) ~= "table" or check.count_keys(item) ~= 1 then return nil end
  local kind, bytes = next(item)
  ---@cast kind string
  local what = verb == "link" and "kind of link" or "kind of code"
  if not check.contains(KEYS, kind) then check.unknown(what, kind, KEYS) end
  if type(bytes) ~= "string" or kind == "file" and not check.is_text(bytes) then return nil end
  local path = kind == "file" and bytes or nil
  if path then
    kind, bytes = read_file(path, verb)
  end
  if not string.find(bytes, MAGIC[kind] or "") or kind == "source" and not check.is_text(bytes) then
    check.fail(
      "cannot %s %s: it is not %s",
      verb,
      path and "'" .. path .. "'" or "the " .. kind,
      kind == "source" and "text" or string.upper(kind)
    )
  end
  local folder = path and (string.match(path, "^(.*)/") or ".")
  local included = kind == "source" and headers.gather(bytes, { include_dirs = { folder } }, true).texts or {}
  local key = string.format("%s %s ", kind, path) .. bytes .. table.concat(included, "\0")
  local link = known[key] or { kind = kind, bytes = bytes, path = path, folder = folder, number = core.serial() }
  link.origin = diagnostics.origin()
  known[key] = link
  return link
end

---@type cudalua.OptionReader
function links.read(given)
  if type(given) ~= "table" then return nil, EXPECTED, given end
  local items, list = check.count_keys(given) == #given and given or { given }, setmetatable({}, List)
  for i, item in ipairs(items) do
    list[i] = links.read_item(item, "link")
    if not list[i] then return nil, EXPECTED, item end
  end
  return list
end

---@param options cudalua.Options
---@return cudalua.Options
local function copy_of(options)
  local copy = {}
  for key, value in pairs(options) do
    copy[key] = value
  end
  return copy
end

--- The program of an item that is source. A file's folder is searched for headers, and errors name it.
---@param link cudalua.Link
---@param options cudalua.Options
---@return cudalua.Program
function links.program(link, options)
  if not link.path then return Program.new(link.bytes, options, link.origin) end
  local own = copy_of(options)
  own.include_dirs = { link.folder, table.unpack(own.include_dirs or {}) }
  local text = string.gsub(link.bytes, "\r\n", "\n")
  return Program.new(text, own, { chunk = "@" .. link.path, name = link.path, line = 1 })
end

--- A linked source is compiled with the options of the program that it joins.
---@param link cudalua.Link
---@param options cudalua.Options
---@return cudalua.Program
local function program_of(link, options)
  local own = copy_of(options)
  own.link = nil
  return links.program(link, own)
end

---@param declared cudalua.Declared
---@param c cudalua.CType
---@return boolean
local function agrees(declared, c)
  if c.is_pointer ~= (declared.is_pointer or false) then return false end
  if not declared.dtype or c.is_void then return c.is_pointer or c.is_void == not declared.dtype end
  if dtypes.facts[declared.dtype].fields then return c.size == declared.dtype.size end
  local each = codes.count_of(c, declared.dtype)
  return each == 1 or each ~= nil and c.is_pointer
end

--- A linker would let a function be called with the wrong types.
---@param program cudalua.Program
---@param goal cudalua.Goal
---@param declared cudalua.Declaration
local function check_prototype(program, goal, declared)
  if not string.find(program.source, "%f[%w_]" .. declared.name .. "%f[^%w_]") then return end
  local answers = program:probe(goal, "", string.format("decltype(cudalua::describe::prototype(%s))", declared.name))
    or {}
  local matches, types = #answers == #declared.prototype, {}
  for i, code in ipairs(answers) do
    types[i] = codes.show(codes.decode(code))
    matches = matches and agrees(declared.prototype[i], codes.decode(code))
  end
  if matches or not answers[1] then return end
  check.fail(
    "'%s' is declared as %s, but its source defines %s(%s)\n  %s",
    declared.name,
    declared.text,
    types[1],
    table.concat(types, ", ", 2),
    declared.abi == "numba" and 'with abi = "numba", it returns an int32 status, and takes its result\'s address first'
      or 'if it returns a status and takes its result\'s address first, add abi = "numba"'
  )
end

--- The program's own links and those of its foreign functions, each once.
---@param program cudalua.Program
---@return cudalua.Link[]
function links.of(program)
  local all = {}
  for _, owner in ipairs { program.options, table.unpack(program.declarations or {}) } do
    for _, link in ipairs(owner.link or {}) do
      all[#all + 1] = not check.contains(all, link) and link or nil
    end
  end
  return all
end

--- Compiles the sources among a program's links. Returns each input's kind and then its bytes, in one list.
---@param program cudalua.Program
---@param goal cudalua.Goal
---@return string[]
function links.inputs(program, goal)
  local inputs, plain = {}, { kind = goal.kind, architecture = goal.architecture, output = "object" }
  for _, link in ipairs(links.of(program)) do
    local kind, bytes = link.kind, link.bytes
    if kind == "source" then
      local linked = program_of(link, program.options)
      kind, bytes = goal.kind == "cpu" and "object" or "ltoir", linked:build(plain, {}).code
      for _, declared in ipairs(program.declarations or {}) do
        check_prototype(
          linked,
          { kind = goal.kind, architecture = goal.architecture, output = goal.kind == "cuda" and "ltoir" or nil },
          declared
        )
      end
    elseif goal.kind == "cpu" then
      check.fail(
        "linking %s needs a GPU: the cpu device cannot run it\n  link its CUDA C, as {source = text}",
        string.upper(kind)
      )
    end
    table.move({ kind, bytes }, 1, 2, #inputs + 1, inputs)
  end
  return inputs
end

--- The PTX of a program's links, as far as it can be had and might sync a grid, which takes the toolkit's headers.
---@param program cudalua.Program
---@param goal cudalua.Goal
---@return string
function links.ptx(program, goal)
  local texts, all, needs_toolkit = {}, links.of(program), false
  for _, link in ipairs(all) do
    needs_toolkit = needs_toolkit or link.kind == "source" and program_of(link, program.options).headers.needs_toolkit
  end
  for _, link in ipairs(all) do
    if link.kind == "ptx" then
      texts[#texts + 1] = link.bytes
    elseif link.kind == "source" and needs_toolkit then
      local relocatable = { kind = goal.kind, architecture = goal.architecture, is_relocatable = true }
      texts[#texts + 1] = program_of(link, program.options):build(relocatable, {}).ptx
    end
  end
  return table.concat(texts, "\n")
end

--- Raises if a failed build is the fault of what was linked or declared.
---@param program cudalua.Program
---@param image cudalua.Image
function links.explain(program, image)
  local log = image.log
  local missing = string.match(log, "[Uu]ndefined reference to [`']([^\n']*)'")
    or string.match(log, "Unresolved extern function '([^\n']*)'")
  if missing then
    check.fail(
      "link error: '%s' is used, but nothing that is linked defines it\n"
        .. "  give its code in the option 'link', and define it as extern \"C\" __device__",
      missing
    )
  end
  if
    not (program.is_generated or string.find(image.failure, "^nvJitLink") or string.find(log, "multiple definition"))
  then
    return
  end
  check.fail(
    "link error: %s",
    (
      string.gsub(
        string.gsub(string.sub(log ~= "" and log or image.failure or "", 1, LONGEST_LOG), "%s+$", ""),
        "\n",
        "\n  "
      )
    )
  )
end

return links
