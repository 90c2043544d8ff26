//! `--memory-limit`.

use crate::folder::Folder;

/// The first product is idle while the next two are made.
const PRODUCTS: &[u8] = b"
    !m = tensor<128x128xf32>
    func.func @main(%x: !m) -> tensor<f32> {
      %a = stablehlo.dot %x, %x : (!m, !m) -> !m
      %b = stablehlo.dot %a, %x : (!m, !m) -> !m
      %c = stablehlo.dot %b, %x : (!m, !m) -> !m
      %sum = stablehlo.dot_general %a, %c, contracting_dims = [0, 1] x [0, 1] : (!m, !m) -> tensor<f32>
      return %sum : tensor<f32>
    }";

#[test]
fn a_memory_limit_shows_as_swaps_or_a_refusal() {
    let folder = Folder::with(&[("p.mlir", PRODUCTS)]);
    let dump = |options| folder.xlift(&format!("dump p.mlir --stage buffers --backend {options}"));
    let swaps = |options| dump(options).matches("= copy-to-").count();
    assert_eq!(["cuda", "cuda --memory-limit 1GB", "cuda --memory-limit 240KiB"].map(swaps), [0, 0, 2]);
    let refusal = dump("opencl --memory-limit 100KiB");
    assert!(refusal.starts_with("[1] ") && refusal.contains("f32[128,128], temporary, from p.mlir:"), "{refusal}");
    assert!(dump("cpu --memory-limit 1GB").contains("takes no option for GPUs"));
    assert!(dump("cuda --memory-limit plenty").starts_with("[2] "));
}
