--- LAPACK, for the CPU device's factorisations. Fortran takes everything by address, and then each letter's length.

local Library = require "cudalua.libraries.library"
local openblas = require "cudalua.libraries.openblas"

local routines = {}
Library.add_forms(routines, "sdcz", {
  ["?getrf_"] = "void: int_at int_at  update int_at  write  write",
  ["?getrs_"] = "void: bytes  int_at int_at  read int_at  read  update int_at  out  size",
  ["?potrf_"] = "void: bytes  int_at  update int_at  write  size",
  ["?geqrf_"] = "void: int_at int_at  update int_at  write  work int_at  out",
})
Library.add_forms(routines, "sd", {
  ["?orgqr_"] = "void: int_at int_at int_at  update int_at  read  work int_at  out",
  ["?syevd_"] = "void: bytes bytes  int_at  update int_at  write  work int_at  work int_at  write  size size",
  ["?gesdd_"] = [[void: bytes  int_at int_at  update int_at  write  write int_at  write int_at
    work int_at  work  write  size]],
})
Library.add_forms(routines, "cz", {
  ["?ungqr_"] = routines.sorgqr_,
  ["?heevd_"] = [[void: bytes bytes  int_at  update int_at  write
    work int_at  work int_at  work int_at  write  size size]],
  ["?gesdd_"] = [[void: bytes  int_at int_at  update int_at  write  write int_at  write int_at
    work int_at  work work  write  size]],
})

--- Most builds of OpenBLAS have LAPACK in them, and it is then the fastest at hand.
---@return string[]
local function files() return { openblas.library.path or "liblapack.so.3", "liblapack.so.3" } end

local library = Library.declare {
  name = "LAPACK",
  files = files,
  conventions = {},
  refusals = {},
  constants = {},
  routines = routines,
}

---@class cudalua.LAPACK: cudalua.Needed
local lapack = { name = "LAPACK", library = library }

--- The system's LAPACK may be OpenBLAS's, so it is loaded only where that could be.
---@return boolean, string
function lapack.find()
  local loaded = library.path
  if loaded then return true, loaded end
  local lack = openblas.lack_of_room()
  if lack then return false, lack end
  local is_usable, text = openblas.find()
  if not is_usable and openblas.library.path then return false, text end
  local path = library:load()
  return path ~= false, path or "not found\n  install libopenblas.so.0 or liblapack.so.3: on Debian, libopenblas0"
end

return lapack
