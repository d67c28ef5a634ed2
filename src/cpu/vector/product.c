// The product that does the arithmetic of every dense layer and convolution.
#define DEPTHWISE false
#include "cpu/vector/tiles.h"

void ROUTINE(product)(const tz_product *product) {
    multiply(product);
}

double ROUTINE(exercise)(int64_t rounds) {
    enum { CHAINS = 12 };
    static volatile float unknown = 0.5F;
    const vec half = vset(unknown);
    vec chains[CHAINS], total = vzero();
    TZ_UNROLL
    for (int i = 0; i < CHAINS; i++)
        chains[i] = vset((float)i);
    for (int64_t round = 0; round < rounds; round++) {
        TZ_UNROLL
        for (int i = 0; i < CHAINS; i++)
            chains[i] = vproduct(half, half, chains[i]);
    }
    TZ_UNROLL
    for (int i = 0; i < CHAINS; i++)
        total = vadd(total, chains[i]);
    // Using the total keeps the compiler from dropping the loop.
    return vsum(total) > 0 ? 2.0 * PRODUCTS_PER_LANE * LANES * CHAINS * (double)rounds : 0;
}
