# Turns a report into a line for each kernel. Neighbouring steps that differ only in site are joined.
def joined:
    reduce .[] as $step ([];
        if .[-1].pass == $step.pass and .[-1].arguments == $step.arguments
        then .[-1].sites += [$step.site]
        else . + [$step | {pass, arguments, sites: [.site]}]
        end);

def described:
    "\(.pass)@\(.sites | map(. // "all" | tostring) | join(","))"
    + (.arguments | to_entries | map("\(.key)=\(.value)") | join(",")
       | if . == "" then . else "(\(.))" end);

if .warnings != [] then error(.warnings | join("\n")) else .functions[] end
| select(.kernel)
| (.demangled | sub("^void "; "") | sub("\\([^()]*\\)$"; "")) as $kernel
| [.remarks[] | select(.verdict == "applied")]
| "\($program) \($kernel): "
    + if . == [] then "the original" else joined | map(described) | join(" ") end
