// Life insurance: projects each policy month by month, and discounts its claims and premiums to a
// reserve. Riders add benefits with tables of their own, and lapses may be modelled.
#include "../harness.cuh"

constexpr int THREADS = 128, AGES = 111, LAPSE_YEARS = 15, MOST_MONTHS = 360;

enum Rider : unsigned { ACCIDENT = 1, ILLNESS = 2, WAIVER = 4, INDEXED = 8 };

struct alignas(16) Policy {
    float benefit, premium;
    unsigned short age_in_months, months_in_force, months_left, riders;
};

// Rates are monthly. The first four go by age, lapses by policy year, and the rest by month.
struct Basis {
    const float *death, *accident, *illness, *disability, *lapse, *interest, *price_index;
    bool with_lapses;
};

extern "C" __global__ void policy_reserves(float *__restrict__ reserves,
                                           const Policy *__restrict__ policies, Basis basis,
                                           int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        const Policy policy = policies[i];
        float in_force = 1, discount = 1, reserve = 0;
        for (int month = 0; month < policy.months_left; month++) {
            const int age = (policy.age_in_months + month) / 12;
            if (age >= AGES)
                break;
            float exits = basis.death[age], claims = exits, premium = policy.premium;
            if (policy.riders & ACCIDENT)
                claims += basis.accident[age];
            if (policy.riders & ILLNESS) {
                const float rate = basis.illness[age];
                claims += rate;
                exits += rate;
            }
            if ((policy.riders & WAIVER) && age < 65)
                premium *= 1 - basis.disability[age];
            if (policy.riders & INDEXED)
                claims *= basis.price_index[month];
            if (basis.with_lapses) {
                const int year = (policy.months_in_force + month) / 12;
                if (year < LAPSE_YEARS)
                    exits += basis.lapse[year];
            }
            reserve -= in_force * discount * premium;
            discount /= 1 + basis.interest[month];
            reserve += in_force * discount * claims * policy.benefit;
            in_force *= 1 - exits;
        }
        reserves[i] = reserve;
    }
}

static std::vector<float> geometric(int count, float value, float ratio) {
    std::vector<float> values(count);
    for (float &term : values) {
        term = value;
        value *= ratio;
    }
    return values;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    SplitMix random{3};
    const Buffer<float> death(geometric(AGES, 4e-6f, 1.09f)),
        accident(geometric(AGES, 2e-5f, 1.01f)), illness(geometric(AGES, 1e-5f, 1.07f)),
        disability(geometric(AGES, 2e-3f, 1.04f)), lapse(geometric(LAPSE_YEARS, 8e-3f, 0.85f)),
        interest(geometric(MOST_MONTHS, 2e-3f, 1.001f)),
        price_index(geometric(MOST_MONTHS, 1, 1.002f));

    auto run = [&](const std::string &name, int blocks, int count, int least_months,
                   int most_months, float rider_share, bool with_lapses) {
        std::vector<Policy> host(count);
        for (Policy &policy : host) {
            policy.benefit = random.uniform(2e4f, 5e5f);
            policy.premium = policy.benefit * random.uniform(2e-4f, 1e-3f);
            policy.months_in_force = random.below(120);
            policy.age_in_months = 20 * 12 + random.below(55 * 12) + policy.months_in_force;
            policy.months_left = least_months + random.below(most_months - least_months + 1);
            for (Rider rider : {ACCIDENT, ILLNESS, WAIVER, INDEXED})
                if (random.uniform() < rider_share)
                    policy.riders |= rider;
        }
        const Buffer<Policy> policies(host);
        const Buffer<float> reserves(count);
        const Basis basis = {death.data, accident.data, illness.data,     disability.data,
                             lapse.data, interest.data, price_index.data, with_lapses};
        cases.run(name, reserves, [&] {
            policy_reserves<<<blocks, THREADS>>>(reserves.data, policies.data, basis, count);
        });
    };
    for (bool small : {true, false}) {
        const std::string size = small ? "-small" : "-large";
        const int blocks = small ? 132 : 2112, count = blocks * THREADS * (small ? 2 : 1);
        run("riders" + size, blocks, count, 120, MOST_MONTHS, 0.6f, true);
        run("rare-riders" + size, blocks, count, 120, MOST_MONTHS, 0.002f, true);
        run("all-off" + size, blocks, count, 120, MOST_MONTHS, 0, false);
        run("expiring" + size, blocks, count * 48, 1, 3, 0.6f, true);
    }
}
