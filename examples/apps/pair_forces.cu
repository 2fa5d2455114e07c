// Lennard-Jones and optional screened Coulomb forces from a full neighbour list, one atom per
// thread, in a periodic cube.
// Control flow: a cut-off continue and the slow-path calls of IEEE division and square root
// between one neighbour's gather and the next.
#include "../harness.cuh"

struct ForceField {
    float box, inv_box, cutoff2, lj12, lj6, coulomb, kappa;
};

#if BY_HAND
#include "../by_hand/pair_forces.cuh"
#else
// atoms holds position and charge, neighbours is [slot][atom], force holds force and energy.
extern "C" __global__ void __launch_bounds__(128)
    pair_forces(const float4 *__restrict__ atoms, const int *__restrict__ neighbours,
                const int *__restrict__ counts, float4 *__restrict__ force, int n, ForceField ff) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    const float4 self = atoms[i];
    const int count = counts[i];
    float fx = 0.f, fy = 0.f, fz = 0.f, energy = 0.f;
#pragma unroll 4
    for (int slot = 0; slot < count; ++slot) {
        const float4 other = atoms[neighbours[size_t(slot) * n + i]];
        float dx = self.x - other.x, dy = self.y - other.y, dz = self.z - other.z;
        dx -= ff.box * rintf(dx * ff.inv_box);
        dy -= ff.box * rintf(dy * ff.inv_box);
        dz -= ff.box * rintf(dz * ff.inv_box);
        const float r2 = dx * dx + dy * dy + dz * dz;
        if (r2 >= ff.cutoff2)
            continue;

        const float inv2 = 1.f / r2, inv6 = inv2 * inv2 * inv2;
        float virial = inv6 * (12.f * ff.lj12 * inv6 - 6.f * ff.lj6);
        energy += inv6 * (ff.lj12 * inv6 - ff.lj6);
        if (ff.coulomb != 0.f) {
            const float r = sqrtf(r2);
            const float e = ff.coulomb * self.w * other.w * __expf(-ff.kappa * r) * r * inv2;
            virial += e * (1.f + ff.kappa * r);
            energy += e;
        }
        const float f = virial * inv2;
        fx += f * dx;
        fy += f * dy;
        fz += f * dz;
    }
    force[i] = make_float4(fx, fy, fz, 0.5f * energy);
}
#endif

int main(int argc, char **argv) {
    Cases cases(argc, argv, After::clearing);
    // A jittered lattice at liquid density (0.8), with cut-off 2.5 and skin 0.3.
    const int side = 72, n = side * side * side, max_neighbours = 92;
    const float spacing = 1.077f, box = side * spacing, list2 = 2.8f * 2.8f;
    SplitMix rng{6};
    std::vector<float4> jitter(n), atoms(n);
    for (int i = 0; i < n; ++i) {
        const float4 j = {0.06f * rng.normal(), 0.06f * rng.normal(), 0.06f * rng.normal(), 0.f};
        jitter[i] = j;
        atoms[i] = {i % side * spacing + j.x, i / side % side * spacing + j.y,
                    i / (side * side) * spacing + j.z, rng.below(2) ? 0.5f : -0.5f};
    }
    std::vector<int> neighbours(size_t(max_neighbours) * n), counts(n);
    for (int dz = -3; dz <= 3; ++dz)
        for (int dy = -3; dy <= 3; ++dy)
            for (int dx = -3; dx <= 3; ++dx) {
                const int shell = dx * dx + dy * dy + dz * dz;
                if (shell == 0 || shell > 8)
                    continue; // leaves max_neighbours offsets
                for (int z = 0, i = 0; z < side; ++z)
                    for (int y = 0; y < side; ++y) {
                        const int row =
                            ((z + dz + side) % side * side + (y + dy + side) % side) * side;
                        for (int x = 0; x < side; ++x, ++i) {
                            const int j = row + (x + dx + side) % side;
                            const float rx = dx * spacing + jitter[j].x - jitter[i].x;
                            const float ry = dy * spacing + jitter[j].y - jitter[i].y;
                            const float rz = dz * spacing + jitter[j].z - jitter[i].z;
                            if (rx * rx + ry * ry + rz * rz < list2)
                                neighbours[size_t(counts[i]++) * n + i] = j;
                        }
                    }
            }
    const ForceField ff = {box, 1.f / box, 2.5f * 2.5f, 4.f, 4.f, 1.f, 0.8f};
    Buffer<float4> d_atoms(atoms), d_force(n);
    Buffer<int> d_neighbours(neighbours), d_counts(counts);
    cases.run("pair_forces", d_force, [&] {
        pair_forces<<<ceil_div(n, 128), 128>>>(d_atoms.data, d_neighbours.data, d_counts.data,
                                               d_force.data, n, ff);
    });
}
