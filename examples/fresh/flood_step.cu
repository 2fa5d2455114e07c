// Flood modelling: one finite-volume step of the shallow-water equations on a mesh of polygons,
// with hydrostatic reconstruction, the HLL flux, dry cells and walls.
#include "../harness.cuh"

constexpr float GRAVITY = 9.81f, DRY = 1e-4f;
constexpr int THREADS = 128, COLUMNS = 1024;

struct alignas(16) Cell {
    float depth, discharge_x, discharge_y, bed;
};

struct alignas(16) Edge {
    int neighbour; // negative at a wall
    float normal_x, normal_y, length;
};

extern "C" __global__ void flood_step(Cell *__restrict__ next, const Cell *__restrict__ cells,
                                      const int *__restrict__ first_edge,
                                      const Edge *__restrict__ edges,
                                      const float *__restrict__ areas, int count, float dt) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        const Cell here = cells[i];
        float mass = 0, momentum_x = 0, momentum_y = 0;
        for (int e = first_edge[i]; e < first_edge[i + 1]; e++) {
            const Edge edge = edges[e];
            if (edge.neighbour < 0)
                continue; // only the cell's own pressure, which is taken off every edge
            const Cell there = cells[edge.neighbour];
            if (here.depth < DRY && there.depth < DRY)
                continue;
            float ul = 0, vl = 0, ur = 0, vr = 0;
            if (here.depth >= DRY) {
                ul = here.discharge_x / here.depth;
                vl = here.discharge_y / here.depth;
            }
            if (there.depth >= DRY) {
                ur = there.discharge_x / there.depth;
                vr = there.discharge_y / there.depth;
            }
            const float sill = fmaxf(here.bed, there.bed);
            const float hl = fmaxf(here.depth + here.bed - sill, 0);
            const float hr = fmaxf(there.depth + there.bed - sill, 0);
            const float nl = ul * edge.normal_x + vl * edge.normal_y;
            const float nr = ur * edge.normal_x + vr * edge.normal_y;
            const float cl = sqrtf(GRAVITY * hl), cr = sqrtf(GRAVITY * hr);
            const float slow = fminf(fminf(nl - cl, nr - cr), 0);
            const float fast = fmaxf(fmaxf(nl + cl, nr + cr), 0);
            if (fast - slow < DRY)
                continue;
            auto hll = [&](float flux_left, float flux_right, float left, float right) {
                return (fast * flux_left - slow * flux_right + fast * slow * (right - left)) /
                       (fast - slow);
            };
            const float pressure = 0.5f * GRAVITY * (hr * hr - hl * hl);
            mass += edge.length * hll(hl * nl, hr * nr, hl, hr);
            momentum_x += edge.length * hll(hl * ul * nl, hr * ur * nr + pressure * edge.normal_x,
                                            hl * ul, hr * ur);
            momentum_y += edge.length * hll(hl * vl * nl, hr * vr * nr + pressure * edge.normal_y,
                                            hl * vl, hr * vr);
        }
        const float step = dt / areas[i];
        next[i] = {fmaxf(here.depth - step * mass, 0), here.discharge_x - step * momentum_x,
                   here.discharge_y - step * momentum_y, here.bed};
    }
}

static void run_mesh(Cases &cases, const std::string &size, int rows, int blocks) {
    SplitMix random{2};
    const int count = rows * COLUMNS;
    // Hexagons in axial coordinates, with an edge at each 60 degrees.
    constexpr int step_x[] = {1, 0, -1, -1, 0, 1}, step_y[] = {0, 1, 1, 0, -1, -1};
    std::vector<int> host_first{0};
    std::vector<Edge> host_edges;
    std::vector<float> host_areas(count);
    for (int i = 0; i < count; i++) {
        for (int side = 0; side < 6; side++) {
            const int x = i % COLUMNS + step_x[side], y = i / COLUMNS + step_y[side];
            const bool inside = x >= 0 && x < COLUMNS && y >= 0 && y < rows;
            host_edges.push_back({inside ? y * COLUMNS + x : -1, step_x[side] + 0.5f * step_y[side],
                                  0.8660254f * step_y[side], 1.f});
        }
        host_first.push_back(int(host_edges.size()));
        host_areas[i] = random.uniform(2.5f, 2.7f);
    }
    const Buffer<int> first_edge(host_first);
    const Buffer<Edge> edges(host_edges);
    const Buffer<float> areas(host_areas);
    const Buffer<Cell> next(count);

    // The bed is rough, between 0 and 1 m, and a channel 2 m deep runs down the middle.
    auto run = [&](const char *name, float water_level, float speed) {
        std::vector<Cell> host(count);
        for (int i = 0; i < count; i++) {
            const bool in_channel = std::abs(i % COLUMNS - COLUMNS / 2) < 8;
            const float bed = random.below(256) / 256.f - (in_channel ? 2 : 0);
            const float depth = std::max(water_level - bed, 0.f);
            host[i] = {depth, depth * speed * random.normal(), depth * speed * random.normal(),
                       bed};
        }
        const Buffer<Cell> cells(host);
        cases.run(name + size, next, [&] {
            flood_step<<<blocks, THREADS>>>(next.data, cells.data, first_edge.data, edges.data,
                                            areas.data, count, 0.01f);
        });
    };
    run("flooded", 3, 0.5f);
    run("marsh", 0.5f, 0.5f);
    run("at-rest", 3, 0);
    run("dry", -0.5f, 0.5f);
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    run_mesh(cases, "-small", 512, 132);
    run_mesh(cases, "-large", 2048, 8448);
}
