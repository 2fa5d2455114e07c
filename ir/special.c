#include "ir/special.h"

#include <glib.h>
#include <string.h>

static const SpecialRegister specials[] = {
    {"%tid.x", false, 0, 1023},
    {"%tid.y", false, 0, 1023},
    {"%tid.z", false, 0, 63},
    {"%ctaid.x", true, 0, INT32_MAX - 1},
    {"%ctaid.y", true, 0, 65534},
    {"%ctaid.z", true, 0, 65534},
    {"%ntid.x", true, 1, 1024},
    {"%ntid.y", true, 1, 1024},
    {"%ntid.z", true, 1, 64},
    {"%nctaid.x", true, 1, INT32_MAX},
    {"%nctaid.y", true, 1, 65535},
    {"%nctaid.z", true, 1, 65535},
    {"%laneid", false, 0, 31},
    {"%lanemask_eq", false, 0, UINT32_MAX},
    {"%lanemask_lt", false, 0, UINT32_MAX},
    {"%lanemask_le", false, 0, UINT32_MAX},
    {"%lanemask_gt", false, 0, UINT32_MAX},
    {"%lanemask_ge", false, 0, UINT32_MAX},
    {"%dynamic_smem_size", true, 0, UINT32_MAX},
    {"%cluster_ctarank", true, 0, UINT32_MAX},
    {"%cluster_nctarank", true, 0, UINT32_MAX},
    {"WARP_SZ", true, 32, 32},
};

const SpecialRegister *special_register(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(specials); i++)
        if (!strcmp(specials[i].name, name))
            return &specials[i];
    return NULL;
}
