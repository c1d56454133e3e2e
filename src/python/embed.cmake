# Writes files.cpp, which holds the Python files under PACKAGE as raw string literals.

file(GLOB_RECURSE paths RELATIVE ${PACKAGE} ${PACKAGE}/*.py)
foreach(path IN LISTS paths)
  file(READ ${PACKAGE}/${path} text)
  string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE files.cpp "#include \"python/package.hpp\"

std::span<const gpuherd::python::File> gpuherd::python::embedded_files() {
  static const File files[]{${entries}};
  return files;
}
")
