# shellcheck shell=bash
# What both checks do inside the container.
set -euo pipefail
trap 'echo "Failed at line $LINENO: $BASH_COMMAND" >&2' ERR
set -o errtrace
[[ -d /checks && -d /packages ]] || { echo "Only tests/packages/run starts this." >&2 && exit 2; }
export DEBIAN_FRONTEND=noninteractive
cd /

step() {
    printf '\n==> %s\n' "$*"
}

# Unlike "!", this stops the script.
fails() {
    if "$@"; then return 1; fi
}

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || return 1
        sleep 0.2
    done
}

apt_get() {
    apt-get -qq -y --no-install-recommends -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io \
        "$@" >/dev/null
}

as() {
    runuser -u "$1" -- "${@:2}"
}

# main_job COMMAND_PREFIX...
main_job() {
    "$@" clmux demo
    "$@" python3 /checks/job.py
}

purge() {
    step "Purging leaves nothing"
    apt_get purge clmux clmux-opencl-icd libclmux0 libclmux-dev python3-clmux
    local left
    left=$(find /etc /usr /var/cache /var/lib/systemd -name '*clmux*' -print)
    echo "Left over: ${left:-nothing}"
    [[ -z $left && ! -e /run/clmux && ! -e /var/lib/clmux ]]
}
