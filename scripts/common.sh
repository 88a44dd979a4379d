# What the scripts share. Sourcing it moves to the project's root.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build=${NNC_BUILD_DIR:-build}
venv=$PWD/build/venv

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 -qq "$@" >&2
}

# Installs whichever of these Debian packages are missing.
need_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt. Assuming that it has the like of: $*" >&2
        return
    fi
    local package missing=()
    for package; do is_installed "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    apt_get update || echo "Going on with the package lists at hand." >&2
    apt_get install --yes --no-install-recommends "${missing[@]}"
}

# Makes $venv hold the Python packages of the tests and linters.
need_python() {
    need_packages python3 python3-dev python3-venv
    cmp -s tests/requirements.txt "$venv/requirements.txt" && return
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt >&2
    cp tests/requirements.txt "$venv"
}
