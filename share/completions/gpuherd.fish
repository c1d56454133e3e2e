# Completes gpuherd's command lines in fish, by asking `gpuherd --complete`.

function __gpuherd_complete
    set -l typed (commandline --current-process --cut-at-cursor --tokenize)
    set -l token (commandline --current-token --cut-at-cursor)
    set -l word (string unescape -- "$token")
    set -l program (string replace --regex '^~' ~ -- $typed[1])
    command --query -- $program; or return
    set --erase typed[1]

    for line in (command $program --complete $typed "$word" 2>/dev/null)
        set -l fields (string split \t -- $line)
        switch $fields[1]
            case word
                string join \t -- $fields[2..]
            case files
                # For a command that it does not know, fish offers files.
                complete --do-complete="__gpuherd_files $token"
            case command
                set -l first (math (count $typed) - $fields[2] + 1)
                set -l start (string escape -- $typed[$first..])
                complete --do-complete="$start $token"
        end
    end
end

complete --command gpuherd --erase
complete --command gpuherd --no-files --keep-order --arguments '(__gpuherd_complete)'
