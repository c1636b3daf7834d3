# shellcheck shell=bash
# What the scripts share: installing what is missing, and building under build/. All output goes to stderr.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
build=$root/build

say() { echo "cudalua: $*" >&2; }

die() {
  say "$@"
  exit 1
}

has() { command -v "$1" >/dev/null; }

install_packages() {
  (($# > 0)) || return 0
  has apt-get || die "please install what Debian calls: $*"
  local as_root=()
  if ((EUID != 0)); then
    has sudo || die "please install these as root: apt-get install $*"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: $*"
  "${as_root[@]}" apt-get update -qq >&2 </dev/null || say "the package lists could not all be updated"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2 </dev/null
}

# Each argument is PROGRAM:PACKAGE.
install_programs() {
  local pair missing=()
  for pair in "$@"; do has "${pair%%:*}" || missing+=("${pair#*:}"); done
  install_packages "${missing[@]}"
}

install_build_tools() {
  local pair missing=()
  for pair in lua5.4:lua5.4 cc:gcc c++:g++ make:make autoconf:autoconf automake:automake libtoolize:libtool \
    pkg-config:pkg-config; do
    has "${pair%%:*}" || missing+=("${pair#*:}")
  done
  for pair in lua5.4:liblua5.4-dev libpng:libpng-dev libjpeg:libjpeg-dev libzip:libzip-dev \
    libxxhash:libxxhash-dev libffi:libffi-dev; do
    pkg-config --exists "${pair%%:*}" 2>/dev/null || missing+=("${pair#*:}")
  done
  install_packages "${missing[@]}"
}

has_mpi() { pkg-config --exists mpi-c || pkg-config --exists ompi-c || pkg-config --exists mpich; }

# Runs a command, and shows its output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) && return
  echo "$output" >&2
  die "this failed: $*"
}

# Usage: build_in FOLDER [CONFIGURE-ARGUMENT...]
build_in() {
  local folder=$1
  shift
  mkdir -p "$folder"
  if [[ ! -f $root/configure || ! -f $root/Makefile.in || ! -f $folder/Makefile ]]; then
    say "configuring in $folder"
    [[ -f $root/configure && -f $root/Makefile.in ]] || (cd "$root" && quietly autoreconf --install)
    # Autotools copes with odd characters in a folder's name only when the path to it is relative.
    (cd "$folder" && quietly "$(realpath --relative-to=. "$root")/configure" "$@")
  fi
  # MPI may have been installed since.
  if has_mpi && grep -qx 'MPI_LIBS = *' "$folder/Makefile"; then (cd "$folder" && quietly ./config.status --recheck); fi
  make -C "$folder" --question cudalua.la cudalua mpi.stamp >/dev/null 2>&1 && return
  say "building in $folder"
  quietly make -C "$folder" -j"$(nproc)"
}

# Usage: fetch_nvrtc MAJOR
# Unpacks NVIDIA's own packages of NVRTC and nvJitLink into build/, and installs them nowhere. The versions are those
# that scripts/test-other-gpus tries.
fetch_nvrtc() {
  local wheel packages=(nvidia-cuda-nvrtc==13.5.79 nvidia-nvjitlink==13.5.79) folder=$build/nvrtc-$1
  [[ $1 == 13 ]] || packages=(nvidia-cuda-nvrtc-cu12==12.9.86 nvidia-nvjitlink-cu12==12.9.86)
  [[ -d $folder ]] && return
  python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
  say "fetching NVIDIA's packages ${packages[*]} into $folder"
  rm -rf "$folder.new"
  quietly python3 -m pip download --no-deps --only-binary=:all: --dest "$folder.new" "${packages[@]}"
  for wheel in "$folder.new"/*.whl; do quietly python3 -m zipfile --extract "$wheel" "$folder.new"; done
  rm "$folder.new"/*.whl
  mv "$folder.new" "$folder"
}

# Usage: fetch_from_conda PROGRAM VERSION
fetch_from_conda() {
  [[ -x $build/$1/bin/$1 ]] && return
  has micromamba || die "please install micromamba, to fetch $1 $2 with"
  say "fetching $1 $2 from conda-forge into $build/$1"
  quietly micromamba create --yes --prefix "$build/$1" --channel conda-forge "$1=$2"
}

# Usage: use_fetched_nvrtc MAJOR
use_fetched_nvrtc() {
  fetch_nvrtc "$1"
  CUDALUA_NVRTC=$(find "$build/nvrtc-$1" -name "libnvrtc.so.$1" -print -quit)
  export CUDALUA_NVRTC
}

# Usage: provide_nvrtc always|if-needed
# Fetches NVRTC if the driver has none to go with it; with "always", also where there is no driver.
provide_nvrtc() {
  [[ -z ${CUDALUA_NVRTC:-} ]] || return 0
  [[ ${CUDALUA_DEVICE:-} != cpu || $1 == always ]] || return 0
  local major
  major=$(lua5.4 "$root/scripts/missing_nvrtc.lua" "$1")
  [[ -z $major ]] || use_fetched_nvrtc "$major"
}

# Usage: use_build FOLDER
use_build() { export LUA_CPATH_5_4="$1/.libs/?.so;${LUA_CPATH_5_4:-${LUA_CPATH:-;}}"; }

# Lets cudalua find what scripts/fetch has unpacked, and name that command when a library is missing.
use_fetched_libraries() {
  local folder
  for folder in "$build"/nvidia/*/; do
    [[ ! -d $folder ]] || export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}${folder%/}
  done
  CUDALUA_FETCH=$(printf %q "$root/scripts/fetch")
  export CUDALUA_FETCH
}

# Usage: set_up always|if-needed, as for provide_nvrtc. A lock lets several scripts start at once.
set_up() {
  mkdir -p "$build"
  {
    flock 9
    install_build_tools
    # Under an MPI launcher, the script will want cudalua.mpi.
    [[ -z ${OMPI_COMM_WORLD_SIZE:-} ]] || has_mpi || install_packages libopenmpi-dev
    [[ -z ${PMI_SIZE:-} ]] || has_mpi || install_packages libmpich-dev
    build_in "$build"
    use_build "$build"
    provide_nvrtc "$1"
    use_fetched_libraries
  } 9>"$build/lock"
}

# The tests compare with NumPy 2, which is newer than Debian's.
provide_numpy() {
  local folder=$build/numpy
  python3 -c 'import numpy; assert int(numpy.__version__.split(".")[0]) >= 2' 2>/dev/null && return
  if [[ ! -d $folder ]]; then
    python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip
    say "fetching NumPy into $folder"
    rm -rf "$folder.new"
    quietly python3 -m pip install --only-binary=:all: --target "$folder.new" 'numpy>=2,<3'
    mv "$folder.new" "$folder"
  fi
  export PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH}
}

# CI may not skip the tests that compile for a GPU, so it always gets an NVRTC.
set_up_tests() {
  install_build_tools
  if ! has_mpi && ! has mpirun; then install_packages libopenmpi-dev openmpi-bin; fi
  if [[ -n ${CI:-} ]]; then set_up always; else set_up if-needed; fi
  lua5.4 -e 'require "luaunit"' 2>/dev/null || install_packages lua-unit
  provide_numpy
  pkg-config --exists openblas || install_packages libopenblas-dev
  pkg-config --exists fftw3 fftw3f || install_packages libfftw3-dev
  install_programs gnuplot:gnuplot-nox
  [[ -z ${CI:-} || -f /usr/include/lapack.h ]] || install_packages liblapacke-dev
  [[ -z ${CI:-} || -f /usr/include/dlpack/dlpack.h ]] || install_packages libdlpack-dev
}

# For the scripts that count their own checks.
passed=0
pass() {
  passed=$((passed + 1))
  echo "ok: $1"
}

# Usage: run_tests FOLDER [PATTERN [MAKE-VARIABLE...]]
run_tests() { exec make --no-print-directory -s -C "$1" -j"$(nproc)" check PATTERN="${2:-}" "${@:3}"; }
