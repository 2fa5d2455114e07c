#include "ir/transform/pragmas.h"

#include "ir/features.h"

void clear_pragmas(Block *block) {
    block->pragmas = NULL;
    block->nounroll = false;
}

void forbid_unrolling(const Function *function, Block *header) {
    if (!header->nounroll && feature_is_available(function->module, FEATURE_NOUNROLL))
        header->pragmas = "\t.pragma \"nounroll\";\n";
    header->nounroll = true;
}

Reason check_frequency_pragmas(const Function *function) {
    if (!feature_is_available(function->module, FEATURE_FREQUENCY))
        return REASON_OLD_PTX;
    return LEGAL;
}

void mark_rarely_entered(Block *cold, Block *hot) {
    if (!cold->pragmas)
        cold->pragmas = "\t.pragma \"frequency 1\";\n";
    if (!hot->pragmas)
        hot->pragmas = "\t.pragma \"frequency 100\";\n";
}
