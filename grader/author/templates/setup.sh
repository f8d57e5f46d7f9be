#!/usr/bin/env bash
# Runs once, as root, when the platform builds the grader's image.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
export DEBIAN_FRONTEND=noninteractive

python=python3
if ! $python -c 'import sys, ensurepip, ctypes; ctypes.CDLL("libseccomp.so.2"); sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    # Ubuntu 22.04 comes with Python 3.10, and has 3.11 beside it. Later systems need only the venv module.
    apt-get update -qq
    if apt-get install -y -qq python3.11-venv libseccomp2; then
        python=/usr/bin/python3.11
    else
        apt-get install -y -qq python3-venv libseccomp2
        python=/usr/bin/python3
    fi
fi
$python -m venv "$here/venv"
"$here/venv/bin/pip" install --quiet --no-cache-dir -r "$here/requirements.txt"
"$here/venv/bin/python" -m compileall -q "$here/private/grader"
