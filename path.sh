# shellcheck shell=bash
# The environment. Source it: . ./path.sh
# On first use it creates .venv, with the versions in requirements.lock. To use a Python that already has the packages,
# name it in TWINVOX_PYTHON, or in a file .python beside this one.

twinvox_root=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)
twinvox_pythons='3.11 3.12 3.13 3.14' # those that requirements.lock has wheels for

# With no home folder to write to, the libraries' caches go to a temporary folder that is this user's alone.
twinvox_find_cache() {
  twinvox_cache=${XDG_CACHE_HOME:-${HOME:-/nonexistent}/.cache}
  if [ -w "$twinvox_cache" ] || { [ ! -e "$twinvox_cache" ] && [ -w "${twinvox_cache%/*}" ]; }; then return 0; fi
  twinvox_cache=${TMPDIR:-/tmp}/twinvox-$(id -u)
  mkdir -m 700 "$twinvox_cache" 2>/dev/null || true
  if [ -L "$twinvox_cache" ] || [ ! -O "$twinvox_cache" ]; then
    echo "error: there is no home folder, and $twinvox_cache is not yours. Point XDG_CACHE_HOME at a folder that is." >&2
    return 1
  fi
  export XDG_CACHE_HOME=$twinvox_cache MPLCONFIGDIR=${MPLCONFIGDIR:-$twinvox_cache/matplotlib}
}

twinvox_wanted() { cat "$twinvox_root/pyproject.toml" "$twinvox_root/requirements.lock"; }
twinvox_is_installed() { [ -x "$1/bin/python" ] && twinvox_wanted | cmp -s - "$1/installed.txt"; }

# Prints the first supported Python on PATH that can make an environment. An old one may stand before it, under any name.
twinvox_find_python() {
  local check='import ensurepip, sys, sysconfig
sys.exit(sys.version_info < (3, 11, 4) or sysconfig.get_python_version() not in sys.argv[1].split())'
  printf '%s\n' "$PATH" | tr : '\n' | while IFS= read -r folder; do
    for candidate in "$folder"/python3 "$folder"/python "$folder"/python3.1{4,3,2,1}; do
      if [ -x "$candidate" ] && "$candidate" -c "$check" "$twinvox_pythons" </dev/null 2>/dev/null; then
        printf '%s\n' "$candidate"
        break 2
      fi
    done
  done
}

twinvox_pip() {
  (cd "$twinvox_root" && "$twinvox_python" -m pip install --quiet --constraint requirements.lock --editable "$1")
}

twinvox_install() {
  local base='' log="$twinvox_venv/install.log"
  if ! "$twinvox_python" -m pip --version >/dev/null 2>&1; then
    base=$(twinvox_find_python)
    if [ -z "$base" ]; then
      echo "error: no Python from 3.11.4 to ${twinvox_pythons##* } with its venv module (Debian's python3-venv) is on PATH." \
        "Install one, or name one that has the packages in TWINVOX_PYTHON." >&2
      return 1
    fi
  fi
  echo "Setting up $twinvox_venv; this happens once, and takes about a minute." >&2
  mkdir -p "$twinvox_venv" || return 1
  if ! { { [ -z "$base" ] || "$base" -m venv "$twinvox_venv"; } && twinvox_pip .; } >"$log" 2>&1; then
    tail -n 5 "$log" >&2
    echo "error: the set-up failed; see $log" >&2
    return 1
  fi
  # A run starts Python thirty times. pip compiles what it copies, but not a package that stays in place.
  "$twinvox_python" -m compileall -q "$twinvox_root/twinvox" >>"$log" 2>&1 || true
  twinvox_wanted >"$twinvox_venv/installed.txt"
}

# Only into our own environment. Any other Python is its owner's to change, and the step that needs the extra says how.
twinvox_install_extra() {
  local log="$twinvox_venv/install.log"
  if [ "$twinvox_python" != "$twinvox_venv/bin/python" ] || [ ! -w "$twinvox_venv" ]; then return 0; fi
  echo "Installing twinvox[$1]; this happens once, and takes about a minute." >&2
  if ! twinvox_pip ".[$1]" >"$log" 2>&1; then
    echo "error: twinvox[$1] could not be installed. Check the connection, and run again; $log has pip's words." >&2
    return 2
  fi
}

twinvox_find_cache || return 1
twinvox_venv=$twinvox_root/.venv
if [ ! -w "$twinvox_root" ] && ! twinvox_is_installed "$twinvox_venv"; then
  twinvox_venv=$twinvox_cache/twinvox/venv-$(printf %s "$twinvox_root" | cksum | cut -d ' ' -f 1)
fi

if [ -n "${TWINVOX_PYTHON:-}" ]; then
  twinvox_python=$TWINVOX_PYTHON
elif command -v twinvox-job >/dev/null; then
  return 0 # queue.pl and slurm.pl source this file before each job, whose launcher then names the Python
elif [ -f "$twinvox_root/.python" ]; then
  twinvox_python=$(tr -d '\r' <"$twinvox_root/.python")
else
  twinvox_python=$twinvox_venv/bin/python
fi
if [ "$twinvox_python" = "$twinvox_venv/bin/python" ]; then
  twinvox_is_installed "$twinvox_venv" || twinvox_install || return 1
elif ! command -v "$twinvox_python" >/dev/null; then
  echo "error: there is no Python $twinvox_python. Mend TWINVOX_PYTHON, or $twinvox_root/.python." >&2
  return 1
fi
case $twinvox_python in /*) ;; */*) twinvox_python=$PWD/$twinvox_python ;; *) twinvox_python=$(command -v "$twinvox_python") ;; esac

case ":$PATH:" in *":${twinvox_python%/*}:"*) ;; *) export PATH="${twinvox_python%/*}:$PATH" ;; esac
case "${PYTHONPATH:-}:" in "$twinvox_root:"*) ;; *) export PYTHONPATH="$twinvox_root${PYTHONPATH:+:$PYTHONPATH}" ;; esac
export PYTHONUTF8=1 # ids and paths mean the same in every locale
