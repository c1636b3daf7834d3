--- cuSOLVER, for a GPU's factorisations, with the routines of cuBLAS that take a stack of small matrices at once.

local Library = require "cudalua.libraries.library"
local cublas = require "cudalua.libraries.cublas"
local nvidia = require "cudalua.libraries.nvidia"

local routines = {
  cusolverDnCreateSyevjInfo = "status: out",
  cusolverDnDestroySyevjInfo = "status: plan",
  cusolverDnCreateGesvdjInfo = "status: out",
  cusolverDnDestroyGesvdjInfo = "status: plan",
}
Library.add_forms(routines, "SDCZ", {
  ["cusolverDn?getrf_bufferSize"] = "status: handle  int int  null int  out",
  ["cusolverDn?getrf"] = "status: handle  int int  update int  work  write  write",
  ["cusolverDn?getrs"] = "status: handle  int  int int  read int  read  update int  work",
  ["cusolverDn?potrf_bufferSize"] = "status: handle  int  int  null int  out",
  ["cusolverDn?potrf"] = "status: handle  int  int  update int  work int  write",
  ["cusolverDn?potrfBatched"] = "status: handle  int  int  write int  write  int  reached",
  ["cusolverDn?geqrf_bufferSize"] = "status: handle  int int  null int  out",
  ["cusolverDn?geqrf"] = "status: handle  int int  update int  write  work int  work",
  ["cusolverDn?gesvd_bufferSize"] = "status: handle  int int  out",
  ["cusolverDn?gesvd"] = [[status: handle  letter letter  int int  update int  write  write int  write int
    work int  work  write]],
  ["cusolverDn?gesvdjBatched_bufferSize"] = [[status: handle  int  int int  null int  null  null int  null int
    out  plan int]],
  ["cusolverDn?gesvdjBatched"] = [[status: handle  int  int int  update int  write  write int  write int
    work int  write  plan int]],
})
for letters, names in pairs { SD = { "orgqr", "syev" }, CZ = { "ungqr", "heev" } } do
  local expand, eigen = "cusolverDn?" .. names[1], "cusolverDn?" .. names[2]
  Library.add_forms(routines, letters, {
    [expand .. "_bufferSize"] = "status: handle  int int int  null int  null  out",
    [expand] = "status: handle  int int int  update int  read  work int  work",
    [eigen .. "d_bufferSize"] = "status: handle  int int  int  null int  null  out",
    [eigen .. "d"] = "status: handle  int int  int  update int  write  work int  write",
    [eigen .. "jBatched_bufferSize"] = "status: handle  int int  int  null int  null  out plan int",
    [eigen .. "jBatched"] = "status: handle  int int  int  update int  write  work int  write  plan int",
  })
end

local library = Library.declare {
  name = "cuSOLVER",
  files = nvidia.files("libcusolver.so.11", "libcusolver.so.12"),
  conventions = { create = "cusolverDnCreate", set_stream = "cusolverDnSetStream" },
  refusals = {},
  statuses = {
    CUSOLVER_STATUS_NOT_INITIALIZED = 1,
    CUSOLVER_STATUS_ALLOC_FAILED = 2,
    CUSOLVER_STATUS_INVALID_VALUE = 3,
    CUSOLVER_STATUS_ARCH_MISMATCH = 4,
    CUSOLVER_STATUS_EXECUTION_FAILED = 6,
    CUSOLVER_STATUS_INTERNAL_ERROR = 7,
    CUSOLVER_STATUS_NOT_SUPPORTED = 9,
  },
  constants = {
    CUBLAS_OP_N = 0,
    CUBLAS_FILL_MODE_LOWER = 0,
    CUBLAS_FILL_MODE_UPPER = 1,
    CUSOLVER_EIG_MODE_VECTOR = 1,
  },
  routines = routines,
}

local batched = Library.declare {
  name = cublas.library.name,
  files = cublas.library.files,
  conventions = cublas.library.conventions,
  refusals = {},
  constants = {},
  routines = {},
}
Library.add_forms(batched.routines, "SDCZ", {
  ["cublas?getrfBatched"] = "status: handle  int  read int  write  write  int  reached",
  ["cublas?getrsBatched"] = "status: handle  int  int int  read int  read  read int  out  int  reached reached",
  ["cublas?geqrfBatched"] = "status: handle  int int  read int  read  out  int  reached reached",
})

---@class cudalua.CuSOLVER: cudalua.Needed
local cusolver = { name = "cuSOLVER", library = library, batched = batched }

--- cuBLAS comes first, since cuSOLVER may not know where it lies.
---@return boolean, string
function cusolver.find()
  local path = batched:load() and library:load()
  return path ~= false, path or nvidia.absence "cuSOLVER"
end

return cusolver
