// Backward energy with weights, bars and a cost for each step aside. See carve/carve.cuh.
#define RIGID true
#include "carve/carve.cuh"

CARVE_KERNEL(true, true)
