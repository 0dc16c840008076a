# shellcheck shell=bash
# The environment. Source it: . ./path.sh
# On first use it creates .venv from the versions pinned in pyproject.toml. To use a Python that already has those
# packages, name it in TWINVOX_PYTHON, or in a file .python beside this one.

twinvox_root=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")" && pwd)

twinvox_install() {
  local candidate log="$twinvox_root/.venv/install.log"
  for candidate in python3 python3.13 python3.12 python3.11 ''; do
    if [ -z "$candidate" ]; then
      echo "error: twinvox needs Python 3.11.4 or later, and none is on PATH." >&2
      return 1
    fi
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11, 4))' 2>/dev/null; then break; fi
  done
  echo "Setting up $twinvox_root/.venv; this happens once, and takes about a minute." >&2
  mkdir -p "$twinvox_root/.venv" || return 1
  if ! { "$candidate" -m venv "$twinvox_root/.venv" && (cd "$twinvox_root" && .venv/bin/python -m pip install -e .); } >"$log" 2>&1; then
    tail -n 5 "$log" >&2
    echo "error: the set-up failed; see $log" >&2
    return 1
  fi
  cp "$twinvox_root/pyproject.toml" "$twinvox_root/.venv/installed.toml"
}

# Only into .venv. Any other Python is its owner's to change, and the step that needs the extra says how.
twinvox_install_extra() {
  local log="$twinvox_root/.venv/install.log"
  [ "$twinvox_python" = "$twinvox_root/.venv/bin/python" ] || return 0
  echo "Installing twinvox[$1]; this happens once, and takes about a minute." >&2
  if ! (cd "$twinvox_root" && "$twinvox_python" -m pip install -e ".[$1]") >"$log" 2>&1; then
    echo "error: twinvox[$1] could not be installed. Check the connection, and run again; $log has pip's words." >&2
    return 2
  fi
}

if [ -z "${TWINVOX_PYTHON:-}" ] && [ -f "$twinvox_root/.python" ]; then
  twinvox_python=$(cat "$twinvox_root/.python")
else
  twinvox_python=${TWINVOX_PYTHON:-$twinvox_root/.venv/bin/python}
fi
if [ "$twinvox_python" = "$twinvox_root/.venv/bin/python" ]; then
  cmp -s "$twinvox_root/pyproject.toml" "$twinvox_root/.venv/installed.toml" || twinvox_install || return 1
fi

case ":$PATH:" in *":${twinvox_python%/*}:"*) ;; *) export PATH="${twinvox_python%/*}:$PATH" ;; esac
case "${PYTHONPATH:-}:" in "$twinvox_root:"*) ;; *) export PYTHONPATH="$twinvox_root${PYTHONPATH:+:$PYTHONPATH}" ;; esac
export PYTHONUTF8=1 # ids and paths mean the same in every locale
