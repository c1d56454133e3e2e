# Completes gpuherd's command lines in bash 4.4 or later, by asking `gpuherd --complete`.

_gpuherd() {
  COMPREPLY=()
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == *[\<\>] || ${COMP_WORDS[COMP_CWORD]} == *[\<\>] ]]; then
    compopt -o default 2>/dev/null # It is a redirection's file.
    return
  fi

  # bash also splits words at = and :, so the pieces are joined again. `starts` has each word's first piece.
  local line=${COMP_LINE:0:COMP_POINT} typed=() starts=() at
  for ((at = 0; at <= COMP_CWORD; at++)); do
    if [[ $at == 0 || $line == [[:space:]]* ]]; then typed+=("") starts+=("$at"); fi
    line=${line#"${line%%[![:space:]]*}"}
    typed[-1]+=${line:0:${#COMP_WORDS[at]}}
    line=${line:${#COMP_WORDS[at]}}
  done
  typed[-1]=${typed[-1]#[\"\']}

  local program=${1/#\~/$HOME} word=${typed[-1]} kind value about width=0 described=()
  local kept=${word%"$2"}
  type -P -- "$program" >/dev/null || program=gpuherd # It is an alias.
  while IFS=$'\t' read -r kind value about; do
    case $kind in
      word)
        [[ $value == "$word"* ]] || continue
        value=${value#"$kept"}
        COMPREPLY+=("$value") described+=("$about")
        width=$((${#value} > width ? ${#value} : width))
        ;;
      files) compopt -o default 2>/dev/null ;;
      command)
        if declare -F _command_offset >/dev/null; then
          _command_offset "${starts[-1 - value]}"
        elif [[ $value == 0 && $word != */* ]]; then
          mapfile -t COMPREPLY < <(compgen -c -- "$word" | sort -u)
        else
          compopt -o default 2>/dev/null
        fi
        ;;
    esac
  done < <(type -P -- "$program" >/dev/null && "$program" --complete "${typed[@]:1}" 2>/dev/null)

  # A second Tab only lists the words, so they can carry their descriptions.
  if [[ ${COMP_TYPE-} == 63 && ${#described[@]} -gt 1 ]]; then
    compopt -o nosort 2>/dev/null
    for at in "${!described[@]}"; do
      [[ ${described[at]} ]] || continue
      printf -v line '%-*s  %s' "$width" "${COMPREPLY[at]}" "${described[at]}"
      COMPREPLY[at]=${line:0:${COLUMNS:-80}-1}
    done
  fi
}

complete -F _gpuherd gpuherd
