gpuherd_folder(USES api code exec formats gpu page store LINKS Boost::headers)

# GCC takes a file that the unit includes for a header, in which a coroutine should hold no lambda.
target_compile_options(gpuherd_daemon PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
