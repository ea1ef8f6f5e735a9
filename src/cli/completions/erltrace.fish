# Completion for fish. It asks erltrace for its commands and options, and so is never out of date.
function __erltrace_options
    erltrace (commandline -opc)[2] --help 2>/dev/null |
        string replace -rf '^  (?:-., )?(--[a-z0-9-]+)\S* *' '$1\t'
end

complete -c erltrace -n __fish_use_subcommand -f -a '(erltrace --help | string replace -rf "^  ([a-z]+) +" "\$1\t")'
complete -c erltrace -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' -f \
    -a '(__erltrace_options)'
