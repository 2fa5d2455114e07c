# Prints a module of about `megabytes` MB, made of renamed copies of the kernels of nvcc's PTX.
#   awk -v megabytes=50 -f many-functions.awk a.ptx b.ptx ...

/^\.(version|target|address_size)/ && FNR != NR { next }
/^(\.visible |\.weak )?\.entry / { kernels++; in_kernel = 1 }
!in_kernel { print; bytes += length($0) + 1; next }
{ kernel[kernels] = kernel[kernels] $0 "\n" }
{ depth += gsub(/[{]/, "&") - gsub(/[}]/, "&") }
/^}$/ && !depth { in_kernel = 0 }

END {
    for (copy = 0; copy < kernels || bytes < megabytes * 1e6; copy++) {
        text = kernel[copy % kernels + 1]
        sub(/\(/, "_" copy "(", text)
        printf "%s", text
        bytes += length(text)
    }
}
