#!/usr/bin/env bash
# Fills the given folder with a compiler for glibc 2.28 and static libraries built for it. toolchain.cmake uses them.
set -euo pipefail
folder=$(realpath -m "$1")

# The libraries' versions are the nearest to Debian 12's, with which CI tests. Later builds of ncurses and RE2 have
# no static archive.
compiler=(gxx_impl_linux-64=12.4.0=h3ff227c_2 binutils_impl_linux-64=2.46.1 sysroot_linux-64=2.28=h4ee821c_9)
libraries=(boost-cpp=1.74.0=h75c5d50_8 cli11=2.3.2=hcb278e6_0 eigen=3.4.0=h54a6638_2 fmt=9.1.0=h924138e_0
           ncurses=6.2=he1b5a44_0 nlohmann_json=3.11.2=h27087fc_0 re2=2020.06.01=he1b5a44_0 yaml=0.2.5=h7f98852_2)
usr=$folder/libraries/usr
tools=$folder/compiler/bin/x86_64-conda-linux-gnu

# create PREFIX [OPTION...] PACKAGE...
create() {
  micromamba create --quiet --yes --root-prefix "$folder/conda" --override-channels --channel conda-forge --prefix "$@"
}

fetch_compiler() {
  create "$folder/compiler" "${compiler[@]}"
  # This file makes every program look for libraries in the compiler's folder.
  rm "$folder"/compiler/lib/gcc/*/*/specs
}

fetch_libraries() {
  local record
  # ncurses holds the path of its terminal descriptions, which must not be one in this checkout.
  create "$usr" --no-deps --relocate-prefix /usr "${libraries[@]}"
  mkdir "$folder/licences"
  for record in "$usr"/conda-meta/*.json; do
    cat "$(grep -oP '"extracted_package_dir": "\K[^"]+' "$record")"/info/licenses/* \
      >"$folder/licences/$(basename "${record%-*}")"
  done
}

# conda-forge has no recent static SQLite. This builds the source of the system's own, which the tests use.
# apt gets lists of its own, so the system's are left alone.
build_sqlite() (
  mkdir -p "$folder/sqlite/lists/partial" && cd "$folder/sqlite"
  apt-get indextargets --format '$(ORIGIN) deb-src $(REPO_URI) $(RELEASE) main' 'Component: main' |
    sed -nE 's/^(Debian|Ubuntu) deb-src/deb-src/p' | sort --unique >sources.list
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/nonexistent
             -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id --user --name)")
  "${apt[@]}" update
  "${apt[@]}" source sqlite3 >/dev/null
  cd sqlite3-*/
  { ./configure && make sqlite3.c; } &>make.log || { cat make.log >&2 && exit 1; }
  # Like Debian's build, it overwrites what is deleted.
  "$tools-gcc" -c -O2 -ffunction-sections -fdata-sections -DHAVE_FDATASYNC -DHAVE_USLEEP -DSQLITE_SECURE_DELETE \
    -DSQLITE_OMIT_LOAD_EXTENSION sqlite3.c
  "$tools-ar" rcs "$usr/lib/libsqlite3.a" sqlite3.o
  cp sqlite3.h "$usr/include"
  printf 'Name: SQLite\nDescription: SQLite\nVersion: %s\nLibs: -L/usr/lib -lsqlite3\n' "$(<VERSION)" \
    >"$usr/lib/pkgconfig/sqlite3.pc"
  echo "SQLite is in the public domain." >"$folder/licences/sqlite-$(<VERSION)"
  rm -r "$folder/sqlite"
)

rm -rf "$folder"
fetch_compiler
fetch_libraries
build_sqlite
rm -r "$folder/conda"
