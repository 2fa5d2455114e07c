# shellcheck shell=bash
# Bash completion for ptxopt. Commands, options and passes come from the program itself.

_ptxopt() {
    local program=$1 word=${2#=} previous=$3 choices='' commands command=()
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    COMPREPLY=()
    # After a compiler or "--", the words are another program's.
    local before=" ${COMP_WORDS[*]:1:COMP_CWORD-1} "
    [[ $before =~ [\ /](nvcc|clang\+\+|ccache|--)\  ]] && return

    commands=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    grep -qxF -e "${COMP_WORDS[1]}" <<<"$commands" && ((COMP_CWORD > 1)) &&
        command=("${COMP_WORDS[1]}")
    case $previous in
    --passes | --disable | --print-after)
        choices=$("$program" --list-passes | cut -d ' ' -f 1)
        mapfile -t COMPREPLY < <(compgen -P "${word%"${word##*,}"}" -W "$choices" -- "${word##*,}")
        return
        ;;
    --arch) choices='sm_75 sm_80 sm_86 sm_89 sm_90 sm_90a sm_100 sm_120' ;;
    *)
        if [[ $word == -* ]]; then
            choices=$("$program" "${command[@]}" --help | grep -E '^  -' | grep -oE -- '--[a-z][a-z0-9-]*')
        elif ((COMP_CWORD == 1)); then
            mapfile -t COMPREPLY < <(compgen -f -X '!*.ptx' -- "$word")
            choices="$commands nvcc clang++"
        fi
        ;;
    esac
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _ptxopt ptxopt
