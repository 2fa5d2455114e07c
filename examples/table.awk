# Turns lines of "SET PROGRAM FORM CASE MICROSECONDS HASH" into a Markdown table of speed-ups.
# Means are geometric. The column "hand" is each case's best source rewrite.
# A set's "worst" row has each column's least speed-up, among the cases that are long enough to time.
# Exits with 1 if a hash differs from the plain build's. Needs chart.awk.

BEGIN {
    least_microseconds = 20
}

function remember(list, name) {
    if (!((list, name) in seen)) {
        seen[list, name] = 1
        member[list, ++size[list]] = name
    }
}

function median(key,    n, i, j, value, sorted) {
    n = split(samples[key], value)
    for (i = 1; i <= n; i++) {
        for (j = i; j > 1 && sorted[j - 1] > value[i] + 0; j--)
            sorted[j] = sorted[j - 1]
        sorted[j] = value[i] + 0
    }
    return (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
}

# speedup[PROGRAM, CASE, FORM]; an empty CASE is the program's mean.
function measure(program, name, form,    ratio) {
    if (!((program, name, form) in samples) || !((program, name, "plain") in samples))
        return
    ratio = median(program SUBSEP name SUBSEP "plain") / median(program SUBSEP name SUBSEP form)
    speedup[program, name, form] = ratio
    if (form ~ /^hand[0-9]/ && ratio > speedup[program, name, "hand"])
        speedup[program, name, "hand"] = ratio
}

# A program has a mean in the forms that all of its cases have.
function average_program(program, form,    i, sum) {
    for (i = 1; i <= size[program]; i++) {
        if (!((program, member[program, i], form) in speedup))
            return
        sum += log(speedup[program, member[program, i], form])
    }
    speedup[program, "", form] = exp(sum / size[program])
}

function measure_program(program,    i, f) {
    for (i = 1; i <= size[program]; i++)
        for (f = 1; f <= size["forms"]; f++)
            measure(program, member[program, i], member["forms", f])
    for (f = 1; f <= size["columns"]; f++)
        average_program(program, member["columns", f])
}

# A set has a mean in the forms that all of its programs have.
function measure_set(set, form,    i, sum) {
    for (i = 1; i <= size[set]; i++) {
        if (!((member[set, i], "", form) in speedup))
            return
        sum += log(speedup[member[set, i], "", form])
    }
    speedup[set, "", form] = exp(sum / size[set])
}

# speedup[SET, "worst", FORM]
function find_worst(set, form,    p, i, program, name, key) {
    key = set SUBSEP "worst" SUBSEP form
    for (p = 1; p <= size[set]; p++) {
        program = member[set, p]
        for (i = 1; i <= size[program]; i++) {
            name = member[program, i]
            if (!((program, name, form) in speedup) ||
                median(program SUBSEP name SUBSEP "plain") < least_microseconds)
                continue
            if (!(key in speedup) || speedup[program, name, form] < speedup[key])
                speedup[key] = speedup[program, name, form]
        }
    }
}

function print_row(label, time, group, name,    i, key) {
    printf "| %-36s | %9s |", label, time
    for (i = 1; i <= size["columns"]; i++) {
        key = group SUBSEP name SUBSEP member["columns", i]
        printf " %7s |", key in speedup ? sprintf("%.2f", speedup[key]) : ""
    }
    print ""
}

function print_heading(    i, rule) {
    printf "| %-36s | %9s |", "Case", "nvcc, us"
    for (i = 1; i <= size["columns"]; i++) {
        printf " %7s |", member["columns", i]
        rule = rule "--------:|"
    }
    print "\n|--------------------------------------|----------:|" rule
}

function print_program(program,    i, name) {
    for (i = 1; i <= size[program]; i++) {
        name = member[program, i]
        print_row(name == program ? name : program " " name,
                  sprintf("%.1f", median(program SUBSEP name SUBSEP "plain")), program, name)
    }
    if (size[program] > 1)
        print_row("*" program " mean*", "", program, "")
}

{
    remember("sets", $1)
    remember($1, $2)
    remember($2, $4)
    if ($3 != "plain")
        remember("forms", $3)
    samples[$2, $4, $3] = samples[$2, $4, $3] " " $5
    # The plain build comes first. Hashes are compared as text: some look like numbers.
    if (!(($2, $4) in hash))
        hash[$2, $4] = $6
    else if (hash[$2, $4] "" != $6 "" && !differs[$2, $4, $3]++) {
        print "bench: error: " $2 " " $4 ": the " $3 " build's output differs" > "/dev/stderr"
        failed = 1
    }
}

END {
    for (f = 1; f <= size["forms"]; f++)
        if (member["forms", f] ~ /^hand[0-9]/)
            remember("columns", "hand")
    for (f = 1; f <= size["forms"]; f++)
        if (member["forms", f] !~ /^hand[0-9]/)
            remember("columns", member["forms", f])
    for (f = 1; f <= size["forms"]; f++)
        remember("columns", member["forms", f])

    print_heading()
    for (s = 1; s <= size["sets"]; s++) {
        set = member["sets", s]
        for (p = 1; p <= size[set]; p++) {
            measure_program(member[set, p])
            print_program(member[set, p])
        }
        for (c = 1; c <= size["columns"]; c++) {
            measure_set(set, member["columns", c])
            find_worst(set, member["columns", c])
        }
        print_row("**" set " mean** of " size[set], "", set, "")
        print_row("**" set " worst** of " least_microseconds " us or more", "", set, "worst")
    }
    if (chart)
        draw_chart(chart, title)
    exit failed
}
