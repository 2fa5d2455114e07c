// Instructions that join the lanes of a warp or the warps of a block. The scheduler has already
// gathered the lanes that take part.
#include "tests/interpreter/machine.h"

static LaneMask members(const Warp *warp, const Op *op, unsigned lane, LaneMask lanes) {
    return (LaneMask)source_value(warp, &op->in[op->in_count - 1], lane) & lanes;
}

static void active_mask(Warp *warp, const Op *op, LaneMask lanes) {
    FOR_EACH_LANE (lane, lanes)
        warp_write(warp, op->out[0], lane, lanes, true);
}

typedef enum { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM, VOTE_BALLOT } Vote;

static void vote(Warp *warp, const Op *op, LaneMask lanes, Vote kind) {
    LaneMask truth = source_truth(warp, &op->in[0]), unset = source_unset(warp, &op->in[0]);
    FOR_EACH_LANE (lane, lanes) {
        LaneMask voters = members(warp, op, lane, lanes);
        LaneMask yes = voters & truth & ~unset, no = voters & ~truth & ~unset;
        const uint64_t results[] = {!no, yes != 0, !yes || !no, yes};
        const bool decided[] = {no, yes, yes && no, false};
        warp_write(warp, op->out[0], lane, results[kind], decided[kind] || !(voters & unset));
    }
}

typedef enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } Shuffle;

static void shuffle(Warp *warp, const Op *op, LaneMask lanes, Shuffle kind) {
    Row values;
    for (unsigned lane = 0; lane < LANES; lane++)
        values[lane] = source_value(warp, &op->in[0], lane);
    LaneMask readable = ~source_unset(warp, &op->in[0]);
    LaneMask aimed = ~(source_unset(warp, &op->in[1]) | source_unset(warp, &op->in[2]));
    FOR_EACH_LANE (lane, lanes) {
        int self = (int)lane, step = (int)source_value(warp, &op->in[1], lane) & 31;
        int control = (int)source_value(warp, &op->in[2], lane), segment = control >> 8 & 31;
        int bound = (self & segment) | (control & 31 & ~segment);
        const int partners[] = {self - step, self + step, self ^ step,
                                (self & segment) | (step & ~segment)};
        bool in_range = kind == SHUFFLE_UP ? partners[kind] >= bound : partners[kind] <= bound;
        unsigned partner = in_range ? (unsigned)partners[kind] : lane;
        bool is_aimed = aimed & lane_bit(lane);
        bool is_set = members(warp, op, lane, lanes) & readable & lane_bit(partner);
        warp_write(warp, op->out[0], lane, values[partner], is_aimed && is_set);
        if (op->out_count == 2)
            warp_write(warp, op->out[1], lane, in_range, is_aimed);
    }
}

typedef enum { REDUCE_ADD, REDUCE_MIN, REDUCE_MAX, REDUCE_OR, REDUCE_MATCH } Reduction;

static void reduce(Warp *warp, const Op *op, LaneMask lanes, Reduction kind) {
    Row values;
    for (unsigned lane = 0; lane < LANES; lane++)
        values[lane] = source_value(warp, &op->in[0], lane);
    LaneMask unset = source_unset(warp, &op->in[0]);
    FOR_EACH_LANE (lane, lanes) {
        LaneMask group = members(warp, op, lane, lanes);
        uint64_t result = kind == REDUCE_ADD || kind == REDUCE_MATCH ? 0 : values[lane];
        FOR_EACH_LANE (other, group) {
            uint64_t value = values[other];
            bool less = is_less(op->in[0].type, value, result);
            const uint64_t next[] = {result + value, less ? value : result, less ? result : value,
                                     result | value,
                                     result | (value == values[lane] ? lane_bit(other) : 0)};
            result = next[kind];
        }
        warp_write(warp, op->out[0], lane, result, !(group & unset));
    }
}

#define VARIANT(name, function, kind)                                                              \
    static void name(Warp *warp, const Op *op, LaneMask lanes) {                                   \
        function(warp, op, lanes, kind);                                                           \
    }

VARIANT(vote_all, vote, VOTE_ALL)
VARIANT(vote_any, vote, VOTE_ANY)
VARIANT(vote_uniform, vote, VOTE_UNIFORM)
VARIANT(vote_ballot, vote, VOTE_BALLOT)
VARIANT(shuffle_up, shuffle, SHUFFLE_UP)
VARIANT(shuffle_down, shuffle, SHUFFLE_DOWN)
VARIANT(shuffle_butterfly, shuffle, SHUFFLE_BUTTERFLY)
VARIANT(shuffle_index, shuffle, SHUFFLE_INDEX)
VARIANT(reduce_add, reduce, REDUCE_ADD)
VARIANT(reduce_min, reduce, REDUCE_MIN)
VARIANT(reduce_max, reduce, REDUCE_MAX)
VARIANT(reduce_or, reduce, REDUCE_OR)
VARIANT(match_any, reduce, REDUCE_MATCH)

static void synchronise(G_GNUC_UNUSED Warp *warp, G_GNUC_UNUSED const Op *op,
                        G_GNUC_UNUSED LaneMask lanes) {
}

static void arrive(Warp *warp, const Op *op, G_GNUC_UNUSED LaneMask lanes) {
    warp->barrier = op;
}

static uint64_t barrier_operand(const Warp *warp, unsigned index) {
    return source_value(warp, &warp->barrier->in[index], (unsigned)__builtin_ctz(warp->live));
}

// Gives each thread of a bar.red its result.
static void reduce_block(Warp *const *arrived, unsigned count) {
    unsigned yes = 0, threads = 0;
    bool is_set = true;
    for (unsigned i = 0; i < count; i++) {
        const Warp *warp = arrived[i];
        const Source *source = &warp->barrier->in[warp->barrier->in_count - 1];
        yes += (unsigned)__builtin_popcount(source_truth(warp, source) & warp->live);
        threads += (unsigned)__builtin_popcount(warp->live);
        is_set = is_set && !(source_unset(warp, source) & warp->live);
    }
    for (unsigned i = 0; i < count; i++) {
        const Op *op = arrived[i]->barrier;
        const uint64_t results[] = {
            [COMBINE_NONE] = yes, [COMBINE_AND] = yes == threads, [COMBINE_OR] = yes != 0};
        FOR_EACH_LANE (lane, arrived[i]->live)
            warp_write(arrived[i], op->out[0], lane, results[op->form->combine], is_set);
    }
}

static bool release_with(Warp *first, Warp *warps, unsigned count) {
    const Op *op = first->barrier;
    Warp *arrived[LANES];
    unsigned arrivals = 0, live = 0;
    for (Warp *warp = warps; warp < warps + count; warp++) {
        live += warp->live != 0;
        if (warp->barrier && barrier_operand(warp, 0) == barrier_operand(first, 0))
            arrived[arrivals++] = warp;
    }
    bool is_counted = op->in_count - op->out_count == 2;
    if (arrivals < (is_counted ? barrier_operand(first, 1) / LANES : live))
        return false;
    for (unsigned i = 0; i < arrivals; i++)
        if (!is_counted && (op->form->flags & FLAG_ALIGNED) && arrived[i]->barrier != op) {
            warp_fail(first, op, FAULT_DIVERGENT, "warp %u is at another copy of the barrier",
                      arrived[i]->index);
            return false;
        }
    if (op->out_count)
        reduce_block(arrived, arrivals);
    for (unsigned i = 0; i < arrivals; i++)
        arrived[i]->barrier = NULL;
    return true;
}

bool barrier_release(Warp *warps, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        if (warps[i].barrier && release_with(&warps[i], warps, count))
            return true;
    return false;
}

const Semantics collective_semantics[] = {
    {"activemask", ON_ANY, "=", active_mask, .flow = FLOW_EFFECT},
    {"vote.sync.all", ON_ANY, "=pu", vote_all, .flow = FLOW_SYNC},
    {"vote.sync.any", ON_ANY, "=pu", vote_any, .flow = FLOW_SYNC},
    {"vote.sync.uni", ON_ANY, "=pu", vote_uniform, .flow = FLOW_SYNC},
    {"vote.sync.ballot", ON_ANY, "=pu", vote_ballot, .flow = FLOW_SYNC},
    {"shfl.sync.up", ON_ANY, "=uuuu", shuffle_up, .flow = FLOW_SYNC},
    {"shfl.sync.down", ON_ANY, "=uuuu", shuffle_down, .flow = FLOW_SYNC},
    {"shfl.sync.bfly", ON_ANY, "=uuuu", shuffle_butterfly, .flow = FLOW_SYNC},
    {"shfl.sync.idx", ON_ANY, "=uuuu", shuffle_index, .flow = FLOW_SYNC},
    {"redux.add", ON_INTEGERS, "=tu", reduce_add, .flow = FLOW_SYNC},
    {"redux.min", ON_INTEGERS, "=tu", reduce_min, .flow = FLOW_SYNC},
    {"redux.max", ON_INTEGERS, "=tu", reduce_max, .flow = FLOW_SYNC},
    {"redux.or", ON_INTEGERS, "=tu", reduce_or, .flow = FLOW_SYNC},
    {"match.any", ON_ANY, "=tu", match_any, .flow = FLOW_SYNC},
    {"bar.warp.sync", ON_ANY, "u", synchronise, .flow = FLOW_SYNC},
    {"bar.red.popc", ON_ANY, "=up", arrive, .flow = FLOW_BARRIER},
    {"bar.red", ON_ANY, "=up", arrive, .flow = FLOW_BARRIER},
    {"bar.sync", ON_ANY, "uu", arrive, .flow = FLOW_BARRIER},
    {"barrier.sync", ON_ANY, "uu", arrive, .flow = FLOW_BARRIER},
    {0},
};
