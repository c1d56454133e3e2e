#!/usr/bin/env bash
# Runs a command in a clone of this checkout, on a minimal Debian that has only git. That shows whether ./dev
# installs all that it needs.
set -euo pipefail
self=$(readlink -f "$0")
checkout=${self%/tools/*}
clone=/src/gpuherd
release=${DEBIAN_RELEASE:-bookworm}
certificates=/etc/callers-certificates.crt

usage() {
  cat <<'TEXT'
Usage: sudo tools/fresh_root.sh [--share-ccache] FOLDER COMMAND...

Makes the root in FOLDER, unless an earlier run did. Then runs COMMAND there, as root, on this checkout's last commit.
Nothing stays mounted or running, so `rm -r FOLDER` removes it all.

  --share-ccache   Use the caller's ccache folder.

The root has the caller's network, package mirrors, proxies and certificates, and ../shared if that exists.
DEBIAN_RELEASE names the release. Default: bookworm
TEXT
}

# The caller's apt sources for the release, its updates and its security fixes. None on another system.
callers_sources() {
  { apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' 2>/dev/null || true; } |
    sed -nE "/ $release(-updates|-security)? main$/p" | sort --unique
}

make_root() {
  local mirror
  command -v debootstrap >/dev/null || { echo "This needs debootstrap: apt-get install debootstrap" >&2 && exit 1; }
  mirror=$(callers_sources | awk -v release="$release" '$3 == release { print $2; exit }')
  echo "Making a Debian root in $root" >&2
  debootstrap --variant=minbase --include=git "$release" "$root" ${mirror:+"$mirror"} >/dev/null
  if [[ $mirror ]]; then callers_sources >"$root/etc/apt/sources.list"; fi
  git init --quiet "$root$clone"
}

update_clone() {
  git -C "$root$clone" fetch --quiet --update-shallow "$checkout" HEAD
  git -C "$root$clone" reset --quiet --hard FETCH_HEAD
}

# Copies the caller's files that say how to reach packages, and adds the variables that do to `variables`.
pass_network_settings() {
  local file name bundle=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
  for file in /etc/resolv.conf /etc/hosts /etc/pip.conf; do
    if [[ -e $file ]]; then cp --remove-destination "$file" "$root$file"; fi
  done
  { apt-config dump 2>/dev/null | grep -i '^Acquire::.*::Proxy' || true; } >"$root/etc/apt/apt.conf.d/90proxy"
  for name in $(compgen -e | grep -iE '_proxy$|^pip_.*(index_url|trusted_host|timeout)$|^npm_config_registry$'); do
    variables+=("$name=${!name}")
  done
  if command -v npm >/dev/null; then variables+=("npm_config_registry=$(npm config get registry)"); fi
  if [[ -e $bundle ]]; then
    cp "$bundle" "$root$certificates"
    echo "Acquire::https::CaInfo \"$certificates\";" >"$root/etc/apt/apt.conf.d/90certificates"
    variables+=({SSL_CERT_FILE,PIP_CERT,NODE_EXTRA_CA_CERTS}"=$certificates")
  fi
}

# bind FOLDER PLACE [MOUNT_OPTION...]
bind() { mkdir -p "$root$2" && mount --rbind "${@:3}" "$1" "$root$2"; }

# This is process 1 of new mount and pid namespaces.
enter() {
  bind "$root" /
  bind /dev /dev
  bind /sys /sys
  mount -t proc none "$root/proc"
  mount -t tmpfs none "$root/dev/shm"
  mount -t tmpfs -o mode=755 none "$root/run"
  if [[ -d $checkout/../shared ]]; then bind "$checkout/../shared" "${clone%/*}/shared" --read-only; fi
  if [[ $ccache ]]; then bind "$ccache" /root/.cache/ccache; fi
  # Under chroot the kernel refuses user namespaces, and entering a mount namespace leads out of the root.
  cd "$root"
  pivot_root . mnt
  hash -r
  umount --lazy /mnt
  cd "$clone"
  # The shell stays, to reap orphans.
  exec env --ignore-environment "${variables[@]}" bash -c '"$@"; exit' init "$@"
}

ccache=
if [[ ${1:-} == --share-ccache ]]; then
  ccache=$(ccache --get-config cache_dir)
  mkdir -p "$ccache"
  shift
fi
if (($# < 2)) || [[ $1 == -* ]]; then usage >&2 && exit 2; fi
((EUID == 0)) || { echo "This needs root." >&2 && exit 1; }
root=$(realpath -m "$1")
if [[ ! -d $root$clone/.git ]]; then
  [[ -z $(ls -A "$root" 2>/dev/null) ]] || { echo "$root holds something else; give an empty folder." >&2 && exit 1; }
  make_root
fi
update_clone
variables=(HOME=/root LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
           ${TERM:+"TERM=$TERM"} ${CI:+"CI=$CI"})
# Under its default limit, ccache would evict the caller's objects.
if [[ $ccache ]]; then variables+=("CCACHE_MAXSIZE=$(ccache --get-config max_size)"); fi
pass_network_settings

state=$(declare -p root checkout clone ccache variables && declare -f bind enter)
exec unshare --mount --pid --kill-child bash -euc "$state"$'\n''enter "$@"' enter "${@:2}"
