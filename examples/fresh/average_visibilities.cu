// Radio interferometry: averages each baseline's visibilities over windows of time. Samples that
// are flagged as interference are left out, and the antennas' complex gains may be divided out.
#include "../harness.cuh"

constexpr int CHANNELS = 256, THREADS = 128, TIMES_PER_SOLUTION = 16;

// Samples are [time][baseline][channel], and gains are [solution][antenna][channel], or null.
extern "C" __global__ void
average_visibilities(float2 *__restrict__ averages, const float2 *__restrict__ visibilities,
                     const float *__restrict__ weights, const unsigned char *__restrict__ flags,
                     const int2 *__restrict__ antennas_of, const float2 *__restrict__ gains,
                     int antennas, int times, int window) {
    const int channel = blockIdx.x * blockDim.x + threadIdx.x, baseline = blockIdx.y;
    const int plane = gridDim.y * CHANNELS, place = baseline * CHANNELS + channel;
    const int2 pair = antennas_of[baseline];
    for (int start = 0, slot = 0; start < times; start += window, slot++) {
        float re = 0, im = 0, total_weight = 0;
        const int end = min(start + window, times);
        for (int time = start; time < end; time++) {
            const int sample = time * plane + place;
            if (flags[sample])
                continue;
            float2 v = visibilities[sample];
            float weight = weights[sample];
            if (gains) {
                const float2 *solution = gains + time / TIMES_PER_SOLUTION * antennas * CHANNELS;
                const float2 p = solution[pair.x * CHANNELS + channel];
                const float2 q = solution[pair.y * CHANNELS + channel];
                const float2 g = {p.x * q.x + p.y * q.y, p.y * q.x - p.x * q.y};
                const float power = g.x * g.x + g.y * g.y;
                if (!(power > 0)) // the solver writes NaN where it failed
                    continue;
                v = {(v.x * g.x + v.y * g.y) / power, (v.y * g.x - v.x * g.y) / power};
                weight *= power;
            }
            re += weight * v.x;
            im += weight * v.y;
            total_weight += weight;
        }
        averages[slot * plane + place] =
            total_weight > 0 ? float2{re / total_weight, im / total_weight} : float2{0, 0};
    }
}

static void run_array(Cases &cases, const std::string &size, int antennas, int times) {
    SplitMix random{1};
    std::vector<int2> pairs;
    for (int p = 0; p < antennas; p++)
        for (int q = 0; q < p; q++)
            pairs.push_back({p, q});
    const int baselines = int(pairs.size()), samples = times * baselines * CHANNELS;
    const Buffer<int2> antennas_of(pairs);
    const Buffer<float> visibilities(random.normals(2 * size_t(samples)));
    std::vector<float> host_weights(samples);
    for (float &weight : host_weights)
        weight = random.uniform(0.5f, 1.5f);
    const Buffer<float> weights(host_weights);

    auto flags_with = [&](float share) {
        std::vector<unsigned char> flags(samples);
        for (unsigned char &flag : flags)
            flag = random.uniform() < share;
        return flags;
    };
    auto gains_with = [&](float failed_share) {
        std::vector<float2> gains(ceil_div(times, TIMES_PER_SOLUTION) * antennas * CHANNELS);
        for (float2 &gain : gains) {
            gain = {random.uniform(0.7f, 1.3f), random.uniform(-0.5f, 0.5f)};
            if (random.uniform() < failed_share)
                gain = {NAN, NAN};
        }
        return gains;
    };
    const Buffer<unsigned char> quiet(flags_with(0.05f)), jammed(flags_with(0.998f));
    const Buffer<float2> solved(gains_with(0)), patchy(gains_with(0.3f));

    auto run = [&](const char *name, const unsigned char *flags, const float2 *gains, int window) {
        const Buffer<float2> averages(ceil_div(times, window) * baselines * CHANNELS);
        cases.run(name + size, averages, [&] {
            average_visibilities<<<dim3(CHANNELS / THREADS, baselines), THREADS>>>(
                averages.data, visibilities.as<float2>(), weights.data, flags, antennas_of.data,
                gains, antennas, times, window);
        });
    };
    run("calibrated", quiet.data, solved.data, 24);
    run("uncalibrated", quiet.data, nullptr, 24);
    run("jammed", jammed.data, solved.data, 24);
    run("nan-gains", quiet.data, patchy.data, 24);
    run("window2", quiet.data, solved.data, 2);
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    run_array(cases, "-small", 12, 240);
    run_array(cases, "-large", 64, 48);
}
