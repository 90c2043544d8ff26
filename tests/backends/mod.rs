//! The backends that the common tests run on.

pub mod drivers;

use xlift::{Client, CpuBackend, CpuOptions, GpuOptions, InterpBackend, Isa};

use self::drivers::{load_cuda, on_opencl, on_real_gpu, opencl_or_skip, skip};

/// A client of the `cuda` backend, on the stand-in for the driver unless a real GPU is asked for.
pub fn cuda(options: GpuOptions) -> Client {
    load_cuda();
    Client::cuda(GpuOptions { vendor_products: options.vendor_products && on_real_gpu(), ..options }).unwrap()
}

/// A client of the `opencl` backend, unless the test is to be skipped.
pub fn opencl(options: GpuOptions) -> Option<Client> {
    opencl_or_skip(Client::opencl(options))
}

/// A client of the GPU backend that is being tested.
pub fn gpu(options: GpuOptions) -> Client {
    if on_opencl() { opencl(options).unwrap() } else { cuda(options) }
}

/// The unit tests of the `cpu` backend leave out the same code as these do, so this speaks for them too.
fn name_skipped_instructions() {
    let lacks = |name: &str| skip(&format!("all code for {name}"), "this processor lacks it");
    Isa::ALL.into_iter().filter(|&isa| isa > Isa::detect()).for_each(|isa| lacks(isa.name()));
    #[cfg(target_arch = "x86_64")]
    for (name, is_present) in
        [("avx512vnni", is_x86_feature_detected!("avx512vnni")), ("avx512bf16", is_x86_feature_detected!("avx512bf16"))]
    {
        if !is_present {
            lacks(name);
        }
    }
}

/// Every way to run a program on this machine, each with a name for failures to show.
pub fn backends() -> Vec<(&'static str, Client)> {
    let gpu = gpu(GpuOptions::from_env().unwrap());
    if on_opencl() {
        return vec![("OpenCL", gpu)];
    }
    let cpu = |isa, threads| Client::new(CpuBackend::new(CpuOptions { isa, threads }).unwrap());
    let mut backends =
        vec![("evaluator", Client::new(InterpBackend)), ("CUDA", gpu), ("Cranelift alone", cpu(Isa::Portable, 2))];
    name_skipped_instructions();
    let wide = [Isa::Avx2, Isa::Avx512].into_iter().filter(|&isa| isa <= Isa::detect());
    backends.extend(wide.map(|isa| (isa.name(), cpu(isa, 3))));
    backends
}

/// Runs a test on each backend. The output of a failed test ends with the backend that it failed on.
pub fn on_every_backend(mut test: impl FnMut(Client)) {
    for (name, client) in backends() {
        println!("on {name}");
        test(client);
    }
}
