-- The names of the pairs, in order: each is one kernel in CUDA C and in Lua.
--
-- `require("pairs." .. name)` gives:
--   source    CUDA C, with a kernel of that name
--   lua       the same kernel as a Lua function
--   options   for cuda.jit, if it needs any
--   prepare   function(is_small), which returns
--     launch    the configuration of both kernels
--     outputs   a function that makes a list of fresh outputs, which are each kernel's first arguments
--     c, lua    the rest of each kernel's arguments
--   compare   function(got, wanted), for each output: true, or false and the reason
--   has_peer  true if peers.py times the kernel too; the large size must then be the one that it uses
--
-- A kernel does the same work each time that it is launched on the same outputs.

return {
  "saxpy", "stencil", "product", "mandelbrot", "nbody",
  "sgemm", "spmv", "bfs", "kmeans", "convolution",
  "md5", "murmur3", "xorshift", "unflatten", "gcd",
  "lennard_jones", "raymarch", "bilinear", "monte_carlo_uniform", "monte_carlo_normal",
  "reduction", "histogram", "transpose",
  "pathfinder", "black_scholes", "binary_search",
  "hotspot", "lattice_boltzmann", "edit_distance", "bitonic_sort", "median_filter",
  "softmax", "fft", "particle_in_cell", "ray_triangle", "binomial_tree",
  "gesummv", "srad", "euler_flux", "floyd_warshall", "backprop",
  "aes", "n_queens", "angular_correlation", "block_matching", "hodgkin_huxley",
}
