//! The backends that the common tests run on.

use xlift::{Client, CpuBackend, CpuOptions, GpuOptions, InterpBackend, Isa};

/// Whether `XLIFT_TEST_GPU` asks for a real GPU in place of the stand-in.
pub fn on_real_gpu() -> bool {
    std::env::var_os("XLIFT_TEST_GPU").is_some_and(|value| value == "1")
}

/// A client of the `cuda` backend, on the stand-in for the driver unless a real GPU is asked for.
pub fn cuda(options: GpuOptions) -> Client {
    if !on_real_gpu() {
        xlift_cuda_standin::install();
    }
    Client::cuda(GpuOptions { vendor_products: options.vendor_products && on_real_gpu(), ..options }).unwrap()
}

/// Every way to run a program on this machine, each with a name for failures to show.
pub fn backends() -> Vec<(&'static str, Client)> {
    let cpu = |isa, threads| Client::new(CpuBackend::new(CpuOptions { isa, threads }).unwrap());
    let mut backends = vec![
        ("evaluator", Client::new(InterpBackend)),
        ("CUDA", cuda(GpuOptions::from_env().unwrap())),
        ("Cranelift alone", cpu(Isa::Portable, 2)),
    ];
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
