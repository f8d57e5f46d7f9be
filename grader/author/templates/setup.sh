#!/usr/bin/env bash
# Runs once, as root, when the platform builds the grader's image.
set -euo pipefail
cd "$(dirname "$0")"
umask 022

if ! python3 -c 'import ensurepip, ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq python3-venv libseccomp2
fi
python3 -m venv venv

# Ubuntu 22.04 comes with Python 3.10, and its python3.11 is a release candidate on which PyTorch fails.
if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) or sys.version_info.releaselevel != "final")'; then
    venv/bin/pip install --quiet --no-cache-dir 'py-rattler>=0.15,<1'
    venv/bin/python get_python.py "$PWD/python"
    python/bin/python -m venv --clear venv
fi
venv/bin/pip install --quiet --no-cache-dir -r requirements.txt
venv/bin/python -m compileall -q private/grader

# Where Landlock is missing, student code runs as the user nobody, and this must be closed to it.
chmod go-rwx private
cd private
../venv/bin/python -m grader.platforms prove
