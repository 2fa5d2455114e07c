# Prints one kernel with `count` triangles and diamonds in a row, of kinds that the passes look at.
#   awk -v count=200000 -f many-hammocks.awk

BEGIN {
    print ".version 8.0\n.target sm_90\n.address_size 64"
    print ".visible .entry hammocks(.param .u64 in, .param .u64 out)\n{"
    printf "\t.reg .pred %%p<%d>;\n\t.reg .b32 %%r<%d>;\n", count, count
    print "\t.reg .b32 %lane, %sum;\n\t.reg .b64 %in, %out;"
    print "\tld.param.u64 %in, [in];\n\tld.param.u64 %out, [out];"
    print "\tmov.u32 %lane, %tid.x;\n\tmov.u32 %sum, 0;"
    for (i = 0; i < count; i++) {
        printf "\tsetp.ge.u32 %%p%d, %s, %d;\n", i, i % 5 ? "%lane" : "%sum", i % 1000
        printf "\t@%%p%d bra SKIP%d;\n", i, i
        if (i % 4 == 0)
            printf "\tld.global.nc.u32 %%r%d, [%%in+%d];\n", i, i * 4
        else if (i % 4 == 1)
            printf "\tsetp.eq.u32 %%p%d, %%sum, %d;\n\tselp.u32 %%r%d, 1, 0, %%p%d;\n", i, i, i, i
        else
            printf "\txor.b32 %%r%d, %%lane, %d;\n", i, i
        printf "\tadd.s32 %%sum, %%sum, %%r%d;\n", i
        if (i % 4 == 2)
            printf "\tst.global.u32 [%%out+%d], %%sum;\n", i * 4
        if (i % 4 == 3)
            printf "\tbra JOIN%d;\nSKIP%d:\n\tshl.b32 %%sum, %%sum, 1;\nJOIN%d:\n", i, i, i
        else
            printf "SKIP%d:\n", i
    }
    print "\tst.global.u32 [%out], %sum;\n\tret;\n}"
}
