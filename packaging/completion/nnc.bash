# Completion for bash. Commands and options come from nnc's own help, so they match the program.
_nnc() {
    local nnc=$1 word=$2 previous=$3 choices
    case $previous in
    --header) choices='yes no' ;;
    --io) choices='f64 f32' ;;
    --precision) choices='auto f32 f64 i16' ;;
    --cpu) choices='portable native' ;;
    --dump) choices='ir llvm asm' ;;
    --function) choices='product sine-product sine-sum' ;;
    *)
        if ((COMP_CWORD == 1)); then
            choices="$("$nnc" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p') --help --version"
        elif [[ $word == -* ]]; then
            choices=$("$nnc" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^ .... \(--[a-z-]*\).*/\1/p')
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}
complete -o default -F _nnc nnc
