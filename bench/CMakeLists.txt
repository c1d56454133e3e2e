# The benchmarks that drive one library alone, and the jobs of another. `./dev bench` builds them; none is installed.

function(gpuherd_benchmark name folder)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(bench_${name} PRIVATE gpuherd::${folder})
  gpuherd_one_unit(bench_${name})
endfunction()

gpuherd_benchmark(footprints core footprints.cpp)
gpuherd_benchmark(packing core packing.cpp pair_table.cpp simulation.cpp)
gpuherd_benchmark(sampler search sampler.cpp)
gpuherd_benchmark(sizes core sizes.cpp)
gpuherd_benchmark(stopping search stopping.cpp)
gpuherd_benchmark(trace core replay.cpp trace.cpp)

add_executable(bench_stamp EXCLUDE_FROM_ALL stamp.cpp)
add_executable(bench_flood EXCLUDE_FROM_ALL flood.cpp)
