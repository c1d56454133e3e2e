#!/usr/bin/env bash
# Makes the tarball, the .deb and the wheel in dist/, from one installed tree. `./dev package` runs this in the
# checkout, with the build folder, the toolchain's folder, and a Python that has tools/requirements-package.txt.
set -euo pipefail
umask 022
build=$1 toolchain=$2 python=$3
version=$("$build/bin/gpuherd" --version | cut -d' ' -f2)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
tree=$scratch/gpuherd-$version-linux-x86_64
notices=$tree/share/doc/gpuherd/NOTICES
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}

write_notices() {
  local file package
  echo "The gpuherd binary includes the libraries below, unchanged, and GCC's runtime under its Runtime Library Exception."
  echo "The source of Eigen is at https://eigen.tuxfamily.org."
  for file in "$toolchain"/licences/*; do printf '\n==== %s\n\n%s\n' "${file##*/}" "$(<"$file")"; done
  for package in preact uplot; do printf '\n==== %s\n\n%s\n' $package "$(<portal/node_modules/$package/LICENSE)"; done
}

make_tarball() {
  tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" \
    --file "dist/${tree##*/}.tar.gz" --directory "$scratch" "${tree##*/}"
}

make_deb() {
  local usr=$scratch/deb/usr maintainer
  local doc=$usr/share/doc/gpuherd
  maintainer=$(git log -1 --format='%an <%ae>')
  mkdir -p "$scratch/deb/DEBIAN" "$usr/lib"
  cp -r "$tree"/* "$usr"
  # Debian keeps these in places of its own.
  mv "$usr/share/systemd" "$usr/lib"
  mv "$usr"/share/zsh/{site-functions,vendor-completions}
  gzip -9n "$usr"/share/man/man1/*
  cp "$doc/LICENSE" "$doc/copyright"
  printf '\nSee NOTICES for the libraries that are linked in.\n' >>"$doc/copyright"
  printf 'gpuherd (%s) unstable; urgency=medium\n\n  * Built from commit %s.\n\n -- %s  %s\n' "$version" \
    "$(git rev-parse --short HEAD)" "$maintainer" "$(date -uR -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >"$doc/changelog.gz"
  mkdir -p "$usr/share/lintian/overrides"
  printf '# So that one package serves every release.\ngpuherd: embedded-library\n' >"$usr/share/lintian/overrides/gpuherd"

  (cd "$scratch/deb" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  cat >"$scratch/deb/DEBIAN/control" <<TEXT
Package: gpuherd
Version: $version
Architecture: amd64
Maintainer: $maintainer
Installed-Size: $(du -sk --apparent-size "$usr" | cut -f1)
Depends: libc6 (>= 2.28)
Suggests: git, python3
Section: science
Priority: optional
Description: GPU job queue and hyperparameter tuner
 gpuherd queues training jobs and runs sweeps on the GPUs of one machine, or on
 a Slurm cluster. It runs without root, and has no server to set up.
TEXT
  # The dpkg of the oldest systems cannot read zstd, which is Ubuntu's default.
  dpkg-deb --root-owner-group -Zxz --build "$scratch/deb" dist >/dev/null
}

# pyproject.toml gives the module and the metadata. The rest comes from the tree, so nothing is compiled again.
make_wheel() {
  local wheel=$scratch/wheel/gpuherd-$version
  local data=$wheel/gpuherd-$version.data
  "$python" -m build --wheel --no-isolation --skip-dependency-check -Cwheel.cmake=false -Cwheel.platlib=true \
    --outdir "$scratch" &>"$scratch/log" || { cat "$scratch/log" >&2 && exit 1; }
  "$python" -m wheel unpack --dest "$scratch/wheel" "$scratch"/*.whl >/dev/null
  mkdir -p "$data/data"
  cp -r "$tree/bin" "$data/scripts"
  cp -r "$tree/share" "$data/data"
  rm -r "$data/data/share/doc"
  cp "$notices" "$wheel/gpuherd-$version.dist-info/licenses"
  sed -i 's/^Tag: .*/Tag: py3-none-manylinux_2_28_x86_64/' "$wheel/gpuherd-$version.dist-info/WHEEL"
  "$python" -m wheel pack --dest-dir dist "$wheel" >/dev/null
}

cmake --install "$build" --strip --prefix "$tree" >/dev/null
write_notices >"$notices"
mkdir -p dist
rm -f dist/gpuherd[-_]*
make_tarball
make_deb
make_wheel
