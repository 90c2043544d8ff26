//! Names the library as the driver is named, so that once it is loaded the system loader gives it to whoever asks.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libcuda.so");
}
