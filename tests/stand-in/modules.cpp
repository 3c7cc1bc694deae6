// Modules and launches. PTX is never run: its first line names the file that it was made from, and
// the Makefile has compiled that file to a library beside this one.
#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <filesystem>

#include "driver.h"

struct Module : Object {
  void* library;
  size_t tls_module = 0, shared_bytes = 0;
  std::map<std::string, Function*> functions;
};

static std::filesystem::path library_for(const char* ptx) {
  char name[64];
  require(sscanf(ptx, "// kernels/%63[a-z_0-9].cu", name) == 1, INVALID_PTX);
  Dl_info own;
  dladdr(reinterpret_cast<void*>(library_for), &own);
  return std::filesystem::path(own.dli_fname).replace_filename("kernels") / name += ".so";
}

static void measure_shared_memory(Module& module) {
  dlinfo(module.library, RTLD_DI_TLS_MODID, &module.tls_module);
  auto visit = [](dl_phdr_info* loaded, size_t, void* data) {
    Module& module = *static_cast<Module*>(data);
    for (u32 i = 0; i < loaded->dlpi_phnum; i++)
      if (loaded->dlpi_tls_modid == module.tls_module && loaded->dlpi_phdr[i].p_type == PT_TLS)
        module.shared_bytes = loaded->dlpi_phdr[i].p_memsz;
    return 0;
  };
  dl_iterate_phdr(visit, &module);
}

static Module* load(Card& card, const char* ptx) {
  require(!getenv("CUDA_DISABLE_PTX_JIT"), JIT_DISABLED);
  wait_for_idle(card);
  auto module = std::make_shared<Module>();
  module->library = dlopen(library_for(ptx).c_str(), RTLD_NOW);
  if (!module->library) fprintf(stderr, "stand-in: %s\n", dlerror());
  require(module->library, INVALID_PTX);
  measure_shared_memory(*module);
  require(module->shared_bytes <= card[MAX_SHARED_BYTES], INVALID_PTX);
  return card.add(module);
}

// A library is loaded for the current card alone, and shares its handle with its module.
API cuLibraryLoadData(Module** handle, const char* ptx, void*, void*, u32, void*, void*, u32) {
  return call_on_card(__func__, [&](Card& card) { *handle = load(card, ptx); });
}

API cuLibraryGetModule(Module** module, void* library) {
  return call_on_card(__func__, [&](Card& card) { *module = card.find<Module>(library).get(); });
}

API cuLibraryUnload(void* handle) {
  return call_on_card(__func__, [&](Card& card) {
    wait_for_idle(card);
    const auto module = card.remove<Module>(handle);
    for (auto& [name, function] : module->functions) card.remove<Function>(function);
  });
}

API cuModuleGetFunction(Function** handle, void* module_handle, const char* name) {
  return call_on_card(__func__, [&](Card& card) {
    const auto module = card.find<Module>(module_handle);
    void* kernel = dlsym(module->library, (std::string("kernel_") + name).c_str());
    require(kernel, NOT_FOUND);
    Function*& function = module->functions[name];
    if (!function) {
      function = card.add(std::make_shared<Function>());
      function->name = name;
      function->kernel = *static_cast<device::Kernel*>(kernel);
      function->tls_module = module->tls_module;
      function->shared_bytes = module->shared_bytes;
    }
    *handle = function;
  });
}

static Code launch(const char* name, void* handle, device::Index grid, device::Index threads,
                   u32 shared_bytes, void* stream, char** arguments, bool cooperative) {
  return call_on_card(name, [&](Card& card) {
    const auto function = card.find<Function>(handle);
    require(threads.y == 1 && threads.z == 1 && shared_bytes == 0, NOT_SUPPORTED);
    require(threads.x > 0 && threads.x <= card[MAX_THREADS]);
    require(grid.x > 0 && grid.y > 0 && grid.z > 0);
    require(grid.x <= card[MAX_GRID_X] && grid.y <= card[MAX_GRID_Y] && grid.z <= card[MAX_GRID_Z]);
    require(!cooperative || card[COOPERATIVE_LAUNCH], NOT_SUPPORTED);
    // A multiprocessor is sure to hold only one block at a time.
    require(!cooperative || u64(grid.x) * grid.y * grid.z <= card[MULTIPROCESSORS],
            COOPERATIVE_LAUNCH_TOO_LARGE);
    const Launch launch{card,      function,    grid,
                        threads.x, cooperative, {arguments[0], function->kernel.params_bytes}};
    // A kernel that has been told to fail does so when its turn comes, and for good.
    const Code failure = count_call(function->name);
    enqueue(card, stream, [=] { failure ? void(launch.card.sticky = failure) : run(launch); });
  });
}

API cuLaunchKernel(void* function, u32 x, u32 y, u32 z, u32 threads_x, u32 threads_y, u32 threads_z,
                   u32 shared_bytes, void* stream, char** arguments, void*) {
  return launch(__func__, function, {x, y, z}, {threads_x, threads_y, threads_z}, shared_bytes,
                stream, arguments, false);
}

API cuLaunchCooperativeKernel(void* function, u32 x, u32 y, u32 z, u32 threads_x, u32 threads_y,
                              u32 threads_z, u32 shared_bytes, void* stream, char** arguments) {
  return launch(__func__, function, {x, y, z}, {threads_x, threads_y, threads_z}, shared_bytes,
                stream, arguments, true);
}
