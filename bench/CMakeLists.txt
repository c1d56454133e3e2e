# The benchmarks that drive the core alone. `./dev bench` builds them; none is installed.

function(gpuherd_benchmark name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(bench_${name} PRIVATE gpuherd::core)
  target_precompile_headers(bench_${name} REUSE_FROM gpuherd_precompiled)
endfunction()

gpuherd_benchmark(footprints footprints.cpp)
gpuherd_benchmark(packing packing.cpp pair_table.cpp simulation.cpp)
