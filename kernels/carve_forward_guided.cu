// Forward energy with weights and bars. See carve/carve.cuh.
#include "carve/carve.cuh"

CARVE_KERNEL(false, true)
