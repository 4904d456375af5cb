# Completion for barostat. It reads the program's own help, so it knows every command and flag.

# Prints "FLAG VALUE_NAME" for each spelling of each flag of a command.
_barostat_flags() { # PROGRAM COMMAND
  "$1" "$2" --help 2>/dev/null | sed -nE \
    -e 's/^  (-[a-z]), (--[a-z-]+) ([^ ]*).*/\1 \3\n\2 \3/p' -e t \
    -e 's/^  (--[a-z-]+) ([^ ]*).*/\1 \2/p'
}

_barostat_values() { # VALUE_NAME WORD
  case $1 in
  FILE* | PATH*) compgen -f -- "$2" ;;
  DIR*) compgen -d -- "$2" ;;
  BOOL) compgen -W 'true false' -- "$2" ;;
  [a-z]*'|'*) compgen -W "${1//|/ }" -- "$2" ;;
  esac
}

_barostat() {
  local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]}
  local choices flags value_name
  COMPREPLY=()
  if ((COMP_CWORD == 1)) || [[ $flag == help ]]; then
    choices=$("$program" --help 2>/dev/null | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p')
    [[ $flag == help ]] || choices+=' help --help --version'
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    return
  fi

  # Bash splits --flag=value into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $flag == = ]]; then
    flag=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  flags=$(_barostat_flags "$program" "${COMP_WORDS[1]}")
  # A command accepts settings that its help leaves out. The help of run has them all.
  value_name=$({ echo "$flags" && _barostat_flags "$program" run; } |
    awk -v flag="$flag" '$1 == flag && !seen++ {print $2}')
  if [[ $value_name && $word != -* ]]; then
    [[ $value_name != @(FILE|PATH|DIR)* ]] || compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(_barostat_values "$value_name" "$word")
  else
    mapfile -t COMPREPLY < <(compgen -W "$(awk '/^--/ {print $1}' <<<"$flags")" -- "$word")
  fi
}

complete -F _barostat barostat
