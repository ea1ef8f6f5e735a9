# shellcheck shell=bash
# Completion for bash. It asks erltrace for its commands and options, and so is never out of date.
_erltrace() {
    local typed=${COMP_WORDS[COMP_CWORD]} words=
    if [ "$COMP_CWORD" -eq 1 ]; then
        words=$("$1" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
    elif [[ $typed == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p')
    fi
    # shellcheck disable=SC2207  # macOS has a bash without mapfile, and no word has a space
    COMPREPLY=($(compgen -W "$words" -- "$typed"))
}
complete -o default -F _erltrace erltrace
