# Builds a stand-in for NVIDIA's driver that runs kernels/ on the CPU. docs/testing.md describes it.

ROOT := ../..
OUT ?= $(ROOT)/target/stand-in
FLAGS := -std=c++17 -O2 -mpopcnt -fPIC -fno-plt -Wall -Wextra $(CXXFLAGS)

# The thread sanitizer's calls are only a hook on each load and store: access.cpp answers them.
HOOKS := -fsanitize=thread,bounds-strict,alignment --param=tsan-distinguish-volatile=1 \
  --param=tsan-instrument-func-entry-exit=0
# Each module has its own shared variables, and arithmetic is as on a GPU.
AS_NVCC := -O3 -fno-gnu-unique -ffp-contract=off -fno-strict-aliasing -fwrapv \
  -Wno-unknown-pragmas -Wno-parentheses -Wno-sign-compare -Wno-missing-field-initializers

DRIVER := $(patsubst %.cpp,$(OUT)/%.o,$(wildcard *.cpp))
MODULES := $(patsubst $(ROOT)/kernels/%.cu,$(OUT)/kernels/%.so,$(wildcard $(ROOT)/kernels/*.cu))
HEADERS := $(wildcard $(ROOT)/kernels/*.cuh $(ROOT)/kernels/*/*.cuh)

all: $(OUT)/libcuda.so $(MODULES)

$(OUT)/%.o: %.cpp $(wildcard *.h) Makefile
	@mkdir -p $(@D)
	$(CXX) $(FLAGS) -fvisibility=hidden -c $< -o $@

$(OUT)/libcuda.so: $(DRIVER)
	$(CXX) -shared -pthread -Wl,-soname,libcuda.so.1 $^ -ldl -o $@.1
	ln -sf libcuda.so.1 $@

# A module is a file of kernels/, and a line for each kernel that its PTX lists.
$(OUT)/kernels/%.o: $(ROOT)/kernels/%.cu $(ROOT)/kernels/ptx/%.ptx $(HEADERS) language.h device.h Makefile
	@mkdir -p $(@D)
	sed -n 's/.*\.entry \(\w*\)(.*/EXPORT_KERNEL(\1)/p' $(word 2,$^) | \
	  $(CXX) $(FLAGS) $(HOOKS) $(AS_NVCC) -include language.h -include $< -xc++ -c - -o $@

$(OUT)/kernels/%.so: $(OUT)/kernels/%.o | $(OUT)/libcuda.so
	$(CXX) -shared -Wl,--no-undefined,-Bsymbolic $< -L$(OUT) -lcuda -o $@

.SECONDARY:
