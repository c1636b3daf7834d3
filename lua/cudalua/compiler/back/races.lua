--- Writes the calls into kernels/cpu/races.cuh that the option `races` adds. Each access gets a site, which is a row in
--- a table that the kernel hands to the detector, with its arrays, when a worker first runs it.
---
---     out[i] = held[j]              if (!races.read(0, &v5[v9], sizeof(v5[v9]))) goto raced;
---                                   v10 = v5[v9];
---                                   if (!races.write(1, v3[v7], v10)) goto raced;

local expressions = require "cudalua.compiler.back.expressions"
local format = require "cudalua.base.format"
local operands = require "cudalua.compiler.back.operands"
local regions = require "cudalua.compiler.back.regions"

local name, variable = operands.name, operands.variable

local LONGEST_NAME = 80
local FENCES = { __threadfence_block = "BLOCK", __threadfence = "DEVICE", __threadfence_system = "DEVICE" }

--- What a wrapper tells of the function.
---@class cudalua.RaceSetting
---@field actors "THREADS"|"LOOP"|"ELEMENTS"|"CALLS" see kernels/cpu/races.h
---@field title string
---@field place? string the function's
---@field stores_results boolean they go to arrays that it may also have captured

--- See `cudalua_race_site`.
---@class cudalua.RaceSite
---@field use "WRITE"|"LOOK"|"READ"|"UPDATE"
---@field verb? string
---@field place? string
---@field name? string
---@field array? integer
---@field ignores_value? boolean
---@field is_early? boolean it comes before any thread can have acquired anything
---@field read? integer

--- Where an access may land.
---@class cudalua.Target
---@field site integer
---@field is_common boolean other threads may reach it
---@field locals string[] the variables that know what is written of the local arrays that it may be in

---@class cudalua.Races
---@field emitter cudalua.Emitter
---@field setting cudalua.RaceSetting
---@field arrays string[] C++ for each
---@field array_of table<cudalua.Node, integer>
---@field locals string[]
---@field local_of table<cudalua.Node, string>
---@field declarations string[] of those variables
---@field sites string[] C++ for each
---@field site_of table<string, integer>
---@field is_guess table<cudalua.Node, boolean> see `regions.leads_to_atomic`
---@field is_early table<cudalua.Node, true> see `regions.before_acquiring`
---@field store_after table<cudalua.Node, cudalua.Node> see `regions.pair_updates`
---@field read_before table<cudalua.Node, integer> the site of such a store's load
---@field has_fences boolean some atomic may publish
---@field has_warp_syncs boolean
---@field uses_atomic_results? boolean
---@field has_heap_arrays? boolean
---@field opening_line integer where the declarations go
---@field is_used? boolean
local Races = {}
Races.__index = Races

---@param node cudalua.Node a storage
function Races:add_local(node)
  local written, bytes = variable(node) .. "_written", node.detail.count * node.dtype.size
  local class = string.format("cudalua::races::local<%d, %d>", bytes, regions.grain(node.dtype))
  self.local_of[node] = written
  table.insert(self.locals, written)
  table.insert(self.declarations, string.format("%s %s(%s);", class, written, variable(node)))
end

---@param node cudalua.Node a descriptor, or a storage in shared memory
function Races:add_array(node)
  local own, grain = variable(node), regions.grain(node.dtype)
  self.array_of[node] = #self.arrays
  if node.type == "descriptor" then
    local is_written = not node.is_read_only or self.setting.stores_results
    table.insert(self.arrays, string.format("cudalua::races::global(%s, %d, %s)", own, grain, is_written))
  else
    local bytes = node.detail.space == "dynamic" and "info.shared_bytes" or node.detail.count * node.dtype.size
    table.insert(self.arrays, string.format("cudalua::races::shared(%s, %s, %d)", own, bytes, grain))
  end
end

---@param blocks cudalua.Block[]
function Races:survey(blocks)
  local has_atomics, has_fences, loads = false, false, {}
  for _, block in ipairs(blocks) do
    regions.pair_updates(block, self.store_after)
    for position, node in ipairs(block.code) do
      local effect, atomic = node.op == "effect" and node.detail, node.op == "atomic" and node.detail.name
      has_atomics = has_atomics or atomic ~= false
      has_fences = has_fences or FENCES[effect] ~= nil or atomic == "load" or atomic == "store"
      self.has_warp_syncs = self.has_warp_syncs or effect == "__syncwarp"
      if atomic and node.uses then self.uses_atomic_results = true end
      if node.op == "load" then loads[node] = { block, position } end
      if effect == "renew" and not self.local_of[node[1]] then self.has_heap_arrays = true end
    end
  end
  self.has_fences = has_atomics and has_fences
  self.is_early = self.has_fences and regions.before_acquiring(blocks) or {}
  local steering = {}
  for load, where in pairs(has_atomics and loads or {}) do
    local root = regions.root(load[1])
    if not (root and root.type == "descriptor") and regions.leads_to_atomic(where[1], where[2]) then
      local array = root or "any"
      steering[array] = steering[array] or regions.steering(blocks, root)
      self.is_guess[load] = steering[array][load]
    end
  end
end

--- Comes just after the floating nodes have been declared.
---@param emitter cudalua.Emitter
---@param setting cudalua.RaceSetting
---@param blocks cudalua.Block[]
---@param floating cudalua.Node[]
---@return cudalua.Races
function Races.new(emitter, setting, blocks, floating)
  local self = { emitter = emitter, setting = setting, sites = {}, site_of = {}, is_guess = {}, has_warp_syncs = false }
  self.arrays, self.array_of, self.locals, self.local_of, self.declarations = {}, {}, {}, {}, {}
  self.store_after, self.read_before, self.opening_line = {}, {}, #emitter.lines + 1
  setmetatable(self, Races)
  for _, node in ipairs(floating) do
    local space = node.op == "storage" and node.detail.is_users and node.detail.space
    if space == "local" then
      self:add_local(node)
    elseif space or node.type == "descriptor" then
      self:add_array(node)
    end
  end
  self:survey(blocks)
  if self.has_heap_arrays then
    table.insert(self.locals, "heap_written")
    table.insert(self.declarations, "cudalua::races::heaped heap_written(heap.own, heap.limit);")
  end
  return self
end

--- Equal sites are one.
---@param site cudalua.RaceSite
---@return integer
function Races:site(site)
  local row = string.format(
    '{%s, %s, "%s", CUDALUA_USE_%s, %d, %s, %s, %d}',
    site.place and format.c_string(site.place) or "nullptr",
    format.c_string(site.name),
    site.verb or site.use == "WRITE" and "writes" or "reads",
    site.use,
    site.array or -1,
    site.use ~= "WRITE" and not site.ignores_value,
    site.use == "WRITE" and not site.is_early,
    site.read or -1
  )
  if not self.site_of[row] then
    self.site_of[row] = #self.sites
    table.insert(self.sites, row)
  end
  return self.site_of[row]
end

--- Nothing for memory that the compiler has made for its own use.
---@param node cudalua.Node
---@param access cudalua.Access
---@param site cudalua.RaceSite this adds its place, its name, its array and whether it is early
---@return cudalua.Target?
function Races:target(node, access, site)
  local root, root_name = regions.root(node[access.operand])
  local known = access.name or root_name
  site.name = known and "'" .. string.sub(known, 1, LONGEST_NAME) .. "'" or "an array"
  -- A struct result is written through the address of the variable r1, r2 and so on.
  if root and root.op == "input" and string.find(root.input, "^&r") and self.setting.stores_results then
    root, site.name = nil, "the output"
  end
  local is_common = not root or self.array_of[root] ~= nil
  if not (is_common or self.local_of[root]) then return nil end
  site.place, site.array = access.place or self.setting.place, self.array_of[root]
  site.is_early = self.is_early[node]
  return { site = self:site(site), is_common = is_common, locals = root and { self.local_of[root] } or self.locals }
end

---@param template string a C++ condition, which is false once a fault has been reported
---@param ... any
function Races:insist(template, ...)
  self.is_used = true
  self.emitter:write("  if (__builtin_expect(!(%s), 0)) goto raced;", string.format(template, ...))
end

---@param target? cudalua.Target
---@param bytes string C++ for their address and their count
function Races:read(target, bytes)
  if not target then return end
  for _, written in ipairs(target.locals) do
    self:insist("%s.is_written(%s) || races.report_unwritten(%d)", written, bytes, target.site)
  end
  if target.is_common then self:insist("races.read(%d, %s)", target.site, bytes) end
end

---@param target? cudalua.Target
---@param bytes string
function Races:mark(target, bytes)
  for _, written in ipairs(target and target.locals or {}) do
    self.emitter:write("  %s.mark(%s);", written, bytes)
  end
end

---@param element string
---@return string
local function bytes_of(element) return string.format("&%s, sizeof(%s)", element, element) end

--- What comes before an operation, for each kind of access. It returns true if it has done the operation too.
local checks = {}

---@param self cudalua.Races
---@param node cudalua.Node
---@param access cudalua.Access
function checks.load(self, node, access)
  local target = self:target(node, access, { use = self.is_guess[node] and "LOOK" or "READ" })
  local store = self.store_after[node]
  if store and target then
    self.read_before[store] = target.site
  else
    self:read(target, bytes_of(expressions.element(node)))
  end
end

---@param self cudalua.Races
---@param node cudalua.Node
---@param access cudalua.Access
function checks.store(self, node, access)
  local target = self:target(node, access, { use = "WRITE", read = self.read_before[node] })
  local element = expressions.element(node)
  self:mark(target, bytes_of(element))
  if not (target and target.is_common) then return false end
  self:insist("races.write(%d, %s, %s)", target.site, element, name(node[3]))
  return true
end

--- Opens a loop over the struct's bytes, and gives those of one turn.
---@param pointer cudalua.Node
---@return string
function Races:each_run(pointer)
  local rows = {}
  for i, run in ipairs(regions.runs(pointer.dtype)) do
    rows[i] = string.format("{%d, %d}", run.offset, run.size)
  end
  local text = "  { static const cudalua::races::run runs[] = {%s}; for (const auto &run : runs) {"
  self.emitter:write(text, table.concat(rows, ", "))
  return string.format("(char *)%s + run.offset", name(pointer))
end

---@param self cudalua.Races
---@param node cudalua.Node
---@param access cudalua.Access
checks["copy from"] = function(self, node, access)
  local target = self:target(node, access, { use = "READ" })
  self:read(target, self:each_run(node[access.operand]) .. ", run.size")
  self.emitter:write "  } }"
end

---@param self cudalua.Races
---@param node cudalua.Node
---@param access cudalua.Access
checks["copy to"] = function(self, node, access)
  local target, to = self:target(node, access, { use = "WRITE" }), self:each_run(node[1])
  self:mark(target, to .. ", run.size")
  if target and target.is_common then
    self:insist("races.copy(%d, %s, (char *)%s + run.offset, run.size)", target.site, to, name(node[2]))
  end
  self.emitter:write "  } }"
end

---@param self cudalua.Races
---@param node cudalua.Node
---@param access cudalua.Access
function checks.renew(self, node, access)
  local written = self.local_of[node[1]] or "heap_written"
  self.emitter:write("  %s.renew(%s + %s, %d);", written, name(node[1]), name(node[2]), access.bytes)
  return true
end

---@param node cudalua.Node
---@return string
local function address_of(node) return string.format("%s + %s", name(node[1]), name(node[2])) end

--- kernels/atomic.cuh puts a fence before a store, and after a load.
---@param self cudalua.Races
---@param node cudalua.Node
---@param access cudalua.Access
function checks.atomic(self, node, access)
  local operation = node.detail.name
  local is_load, replaces = operation == "load", operation == "store" or operation == "exch"
  local site = is_load and { use = "LOOK", verb = "atomically reads" }
    or { use = "UPDATE", verb = "atomically updates", ignores_value = replaces and not node.uses }
  local target = self:target(node, access, site) --[[@as cudalua.Target]]
  if operation == "store" then self:insist "races.fence(CUDALUA_SCOPE_DEVICE)" end
  self:insist("races.read(%d, %s, %d)", target.site, address_of(node), node[1].dtype.size)
  if self.has_fences then self:insist("races.start_atomic(%d, %s, %s)", target.site, address_of(node), not is_load) end
end

--- Linked code may fill any array that it is given.
---@param call cudalua.Node
function Races:trust_arguments(call)
  for i = 2, #call do
    local root = regions.root(call[i])
    for _, written in ipairs(root and { self.local_of[root] } or self.locals) do
      self.emitter:write("  %s.trust(%s);", written, name(call[i]))
    end
    if not root or root.op == "storage" and self.array_of[root] then
      self.is_used = true
      self.emitter:write("  races.trust(%s);", name(call[i]))
    end
  end
end

--- Writes what comes before an operation.
---@param node cudalua.Node
---@return boolean is_done the operation itself is not to be written
function Races:before(node)
  local is_done = false
  for _, access in ipairs(node.accesses or {}) do
    is_done = checks[access.kind](self, node, access) or is_done
  end
  if node.op ~= "effect" then return is_done end
  if node.foreign then self:trust_arguments(node) end
  if FENCES[node.detail] and self.has_fences then self:insist("races.fence(CUDALUA_SCOPE_%s)", FENCES[node.detail]) end
  if node.detail ~= "__syncwarp" then return is_done end
  self:insist("races.syncwarp(%s)", name(node[1]))
  return true
end

---@param node cudalua.Node
function Races:after_atomic(node)
  if not self.has_fences then return end
  self:insist("races.end_atomic(%s, %s)", address_of(node), node.uses ~= nil)
  if node.detail.name == "load" then self:insist "races.fence(CUDALUA_SCOPE_DEVICE)" end
end

--- Comes before a result is stored.
---@param place string C++
---@param value string
function Races:result(place, value)
  if not (self.setting.stores_results and self.arrays[1]) then return end
  local site = self:site { use = "WRITE", place = self.setting.place, name = "the output" }
  self:insist("races.write(%d, %s, %s)", site, place, value)
end

local OPENING = [[
  static const cudalua_race_site race_sites[] = {%s{}};
  static const cudalua_race_plan race_plan = {%s, race_sites, %d, %d, CUDALUA_RACE_%s, %s, %s, %s};
  if (!cudalua::cpu::running->races) {
    const cudalua_race_array arrays[] = {%s{}};
    cudalua::cpu::running->watch(cudalua::cpu::running, &race_plan, arrays);
  }
  cudalua::races::watch races;%s]]

---@param rows string[]
---@return string
local function listed(rows) return rows[1] and table.concat(rows, ",\n    ") .. ", " or "" end

--- Writes the way out after a fault, and the declarations at the function's start.
function Races:finish()
  local emitter, actors, opening = self.emitter, self.setting.actors, ""
  if self.is_used then
    emitter:write("raced:\n%s  cudalua::stop();", emitter.needs.heap and "  claim.leave();\n" or "")
    opening = string.format(
      OPENING,
      listed(self.sites),
      format.c_string(string.sub(self.setting.title, 1, LONGEST_NAME)),
      #self.sites,
      #self.arrays,
      actors,
      self.has_fences,
      self.has_warp_syncs,
      self.uses_atomic_results or false,
      listed(self.arrays),
      (actors == "ELEMENTS" or actors == "CALLS") and "\n  races.start_call(number);" or ""
    )
  end
  if not (self.is_used or self.declarations[1]) then return end
  emitter.needs.races = true
  table.insert(emitter.lines, self.opening_line, opening .. "\n  " .. table.concat(self.declarations, "\n  "))
end

return Races
