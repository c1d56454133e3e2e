#compdef gpuherd
# Completes gpuherd's command lines in zsh, by asking `gpuherd --complete`.

_gpuherd() {
  local program=${${(Q)words[1]}/#\~/$HOME} line result=1
  local -a answer fields offers
  whence -p -- $program >/dev/null || return
  answer=(${(f)"$(command $program --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})

  if [[ $answer[1] == command$'\t'* ]]; then
    compset -n $((CURRENT - ${answer[1]#*$'\t'}))
    _normal
    return
  fi

  # What comes before a flag's value, or before the last item of a list, is kept and not listed.
  compset -P 1 '--*='
  ((${answer[(Ie)files]})) && _files && result=0
  compset -P '*,'
  for line in ${(M)answer:#word$'\t'*}; do
    fields=("${(@ps:\t:)line}")
    offers+=("${${fields[2]#$IPREFIX}//:/\\:}${fields[3]:+:${fields[3]//\\/\\\\}}")
  done
  (($#offers)) && _describe -V gpuherd offers && result=0
  return result
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _gpuherd "$@"
else
  ((${+functions[compdef]})) || { autoload -Uz compinit && compinit }
  compdef _gpuherd gpuherd
fi
