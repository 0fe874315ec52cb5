#compdef lanewise
# The commands, options and their choices come from the program's own help.

local program=$words[1] command=$words[2] previous=$words[CURRENT-1]
local -a choices

if (( CURRENT == 2 )) || [[ $command == help ]]; then
    choices=(${(f)"$($program --help | sed -nE 's/^  ([a-z]+) +/\1:/p')"})
elif (( ${words[(i)--]} < CURRENT )); then
    _files
    return
elif [[ $previous == --gpu || ($previous == device && $PREFIX != -*) ]]; then
    choices=(${(f)"$($program device --list | awk 'NR > 1 && NF > 4 { print $1 }')"})
elif [[ $previous == --tool ]]; then
    _values -s , tool memory race init sync leak host
    return
elif [[ $PREFIX == -* ]]; then
    choices=(--help ${(f)"$($program $command --help 2>/dev/null | sed -nE 's/^  (-., )?(--[a-z-]+) [^ ]* */\2:/p')"})
elif [[ $command == explain ]]; then
    choices=(${(f)"$($program explain | sed -nE 's/^  ([a-z0-9-]+) +/\1:/p')"})
elif [[ $previous == --* ]]; then
    choices=(${(s:|:)"$($program $command --help 2>/dev/null | awk -v option=$previous '$1 == option && $2 ~ /\|/ { print $2 }')"})
fi

if (( $#choices )); then
    _describe lanewise choices
else
    _files
fi
