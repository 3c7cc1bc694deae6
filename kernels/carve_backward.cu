// Backward energy. See carve/carve.cuh.
#include "carve/carve.cuh"

CARVE_KERNEL(true, false)
