# bash completion for lanewise. The commands, options and their choices come from the program's own help.

_lanewise() {
    local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]} words='' at
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        words=$("$program" --help | awk '/^  [a-z]/ { print $1 }')
    else
        for ((at = 2; at < COMP_CWORD; at++)); do
            [[ ${COMP_WORDS[at]} == -- ]] && return
        done
        [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
        [[ $current == = ]] && current=''
        if [[ $previous == --gpu || ($command == device && $previous == device && $current != -*) ]]; then
            words=$("$program" device --list | awk 'NR > 1 && NF > 4 { print $1 }')
        elif [[ $previous == --tool ]]; then
            words='memory race init sync leak host'
        elif [[ $current == -* ]]; then
            words="--help $("$program" "$command" --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+).*/\2/p')"
        elif [[ $command == explain ]]; then
            words=$("$program" explain | awk '/^  [a-z]/ { print $1 }')
        elif [[ $previous == --* ]]; then
            words=$("$program" "$command" --help 2>/dev/null |
                awk -v option="$previous" '$1 == option && $2 ~ /\|/ { gsub(/\|/, " ", $2); print $2 }')
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o bashdefault -o default -F _lanewise lanewise
