#!/usr/bin/env bash
# Installs the service into .venv, without torch, and starts it. Arguments go to `gazeline serve`.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)

"$root/.ci/install" serve --editable .
exec "$root/.venv/bin/gazeline" serve "$@"
