#!/usr/bin/env bash
# Installs the project and its dependencies in .venv. The first run takes about 5 minutes,
# mostly to compile fairseq; later runs redo only what has changed.
#   bash tools/setup.sh [dev]      dev adds the test and lint tools
# PYTHON names the interpreter to build on (default: python3).
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
exec >&2

base_python=${PYTHON:-python3}
pip=(.venv/bin/python -m pip install --quiet --disable-pip-version-check)

# step NAME STATE COMMAND...: run COMMAND unless it has succeeded with this STATE.
step() {
  local stamp=.venv/$1.done state=$2
  shift 2
  if [ "$(cat "$stamp" 2>/dev/null)" != "$state" ]; then
    "$@"
    echo "$state" >"$stamp"
  fi
}

create_environment() {
  "$base_python" -c 'import sys; sys.exit(sys.version_info < (3, 11) and
    "Python 3.11 or newer is needed; name one in the PYTHON variable")'
  echo "Setting up $PWD/.venv"
  "$base_python" -m venv .venv
  # A torch that the user has already is chosen for their hardware, so it is borrowed.
  local borrowed
  borrowed=$("$base_python" -c 'import importlib.util, pathlib
torch = importlib.util.find_spec("torch")
print(pathlib.Path(torch.origin).parents[1] if torch else "")')
  if [ -n "$borrowed" ]; then
    echo "$borrowed" >"$(.venv/bin/python -c 'import site; print(site.getsitepackages()[0])')/torch.pth"
  else
    "${pip[@]}" torch==2.13.0
  fi
}

install_dependencies() {
  echo "Installing the dependencies"
  "${pip[@]}" --upgrade pip setuptools wheel
  "${pip[@]}" cython numpy
  # Built in isolation, fairseq would fetch a second torch. With CUDA_HOME set, it asks for
  # sources that its archive lacks.
  env -u CUDA_HOME "${pip[@]}" --no-build-isolation .
}

# A copy, not a link: fairseq finds `--user-dir fairseq_lowres` only beside itself.
install_project() {
  rm -rf build
  "${pip[@]}" --no-build-isolation --no-deps --force-reinstall .
}

requirements=$(cksum <pyproject.toml)
sources=$(find fairseq_lowres -type f -not -path '*/__pycache__/*' -exec cksum {} + | sort | cksum)
step environment created create_environment
step dependencies "$requirements" install_dependencies
if [ "${1:-}" = dev ]; then
  step dev "$requirements" "${pip[@]}" --no-build-isolation '.[dev]'
fi
step project "$requirements $sources" install_project
