# Completion for clmux and clmuxd. Commands and options come from their --help.

_clmux_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_clmux_options() {
    "$@" --help 2>/dev/null | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p'
}

_clmux() {
    local program=$1 current=$2 commands word command=()
    commands=$("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z]+) .*/\1/p')
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command=("$word")
            break
        fi
    done
    COMPREPLY=()
    if [[ $3 == --device ]]; then
        _clmux_offer "gpu cpu" "$current"
    elif [[ $3 == --priority || (${command[0]-} == priority && $3 == [0-9]*) ]]; then
        _clmux_offer "low normal high" "$current"
    elif [[ $current == -* ]]; then
        _clmux_offer "$(_clmux_options "$program" "${command[@]}")" "$current"
    elif [[ ${#command[@]} == 0 && $3 != --socket ]]; then
        _clmux_offer "$commands" "$current"
    fi
}

_clmuxd() {
    COMPREPLY=()
    if [[ $3 == --log-level ]]; then
        _clmux_offer "error warning info debug" "$2"
    elif [[ $3 == --group ]]; then
        mapfile -t COMPREPLY < <(compgen -g -- "$2")
    elif [[ $2 == -* ]]; then
        _clmux_offer "$(_clmux_options "$1")" "$2"
    fi
}

complete -o default -F _clmux clmux
complete -o default -F _clmuxd clmuxd
