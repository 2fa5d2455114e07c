// An indirect call for the active lanes, as a tracing JIT writes it: the table look-up and the call
// each carry the lane's predicate, and the result is selected afterwards.
// BY_HAND 1: one branch goes round the look-up, the argument passing and the call.
#include "../harness.cuh"

template <int N> __device__ __noinline__ float shade(float x, float y) {
    for (int i = 0; i < 4 + 2 * N; i++)
        x = fmaf(x, 0.25f + N / 16.f, y);
    return x;
}

using Shader = float (*)(float, float);
__device__ Shader shaders[] = {shade<0>, shade<1>, shade<2>, shade<3>};

__device__ __forceinline__ float call_if(bool active, unsigned kind, float x, float y) {
    float result;
#if BY_HAND == 1
#define ENTER "mov.f32 %0,0f00000000; @!on bra past;"
#define GUARD ""
#define LEAVE "past:"
#else
#define ENTER ""
#define GUARD "@on "
#define LEAVE "selp.f32 %0,%0,0f00000000,on;"
#endif
    asm volatile("{.reg .pred on; .reg .b64 target; setp.ne.u32 on,%1,0;\n" ENTER "\n" GUARD
                 "ld.global.u64 target,[%2];\n"
                 "{.param .b32 x; .param .b32 y; .param .b32 r;\n"
                 "form: .callprototype (.param .b32 _) _ (.param .b32 _, .param .b32 _);\n"
                 "st.param.f32 [x],%3; st.param.f32 [y],%4;\n" GUARD "call (r),target,(x,y),form;\n"
                 "ld.param.f32 %0,[r];}\n" LEAVE "\n}"
                 : "=f"(result)
                 : "r"(int(active)), "l"(__cvta_generic_to_global(shaders + kind)), "f"(x), "f"(y));
    return result;
}

extern "C" __global__ void bounce(float *out, unsigned threshold, int steps) {
    unsigned t = blockIdx.x * 256 + threadIdx.x, state = t * 2654435761u;
    float light = 0;
    for (int i = 0; i < steps; i++) {
        state = state * 1664525u + 1013904223u;
        light += call_if(state < threshold, (t / 32 + i) % 4, float(state >> 8 & 255), float(i));
    }
    out[t] = light;
}

int main(int argc, char **argv) {
    Cases cases(argc, argv);
    Buffer<float> out(1056 * 256);
    cases.run("half_active", out, [&] { bounce<<<1056, 256>>>(out.data, 1u << 31, 200); });
    cases.run("few_active", out, [&] { bounce<<<1056, 256>>>(out.data, 1u << 24, 200); });
}
