-- The CPU's compiler is not given the definitions that generated code never names; see src/cpu/prune.c.

local t, cuda = require "support", require "cudalua"
local core, Module = t.private "cudalua.core", t.private "cudalua.toolchain.module"
local Program = t.private "cudalua.toolchain.program"
local tests = {}

local function run(source)
  t.is_cpu_only = true
  local cpu = cuda.device "cpu"
  local _ <close> = cuda.use(cpu)
  local out = cuda.zeros(1, "int32")
  core.launch(Module.open(Program.generated(source, {}), cpu, { "k" }):entry "k", { 1, 1 }, out)
  return out[1]
end

tests["what nothing names is left out, and the rest keeps its meaning and its lines"] = function()
  local source = [[
    inline int broken() { return undeclared; }
    inline int calls_broken() {
      #pragma GCC unroll 4
      for (;;) return broken() + sizeof "}";
    }
    namespace a { namespace b { template <class T, class = decltype(T() > 1)> T unused(T) { return undeclared; } } }
    struct alignas(8) unnamed { undeclared field; };
    extern "C" undeclared prototype(int);
    extern "C" int first(int), toupper(int);
    struct pair { int x, y; pair(); };
    inline pair::pair() : x{1}, y{2} {}
    inline int operator-(pair p) { return p.x + p.y; }
    template <class T> struct weight { enum { value = 0 }; };
    template <> struct weight<char> { enum { value = 10 }; };
    namespace n { struct tag {}; inline int pick(tag) { return 100; } }
    inline int pick(int) { return 0; }
    template <class T> weight<decltype(T())> through(T) { return {}; }
    inline int only_in_a_variable(int x) { return x; }
    int (*const pointers[])(int) = {only_in_a_variable};
    __global__ void k(int *out) {
      *out = -pair() + decltype(through('c'))::value + pick(n::tag());
      *out += pointers[0](toupper(200) * 5) * __builtin_LINE();
    }]]
  t.equal(run(source), 3 + 10 + 100 + 22000)
end

tests["a user's source is compiled whole"] = function()
  local source = "inline __device__ int unused() { return undeclared; } __global__ void k() {}"
  t.refuses(function() cuda.kernel(source) end, "undeclared")
end

return tests
