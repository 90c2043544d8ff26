//! Different spellings of one program.

use super::{GENERIC, NUMERICAL, NUMERICAL_GENERIC, PRETTY, function, read};

#[track_caller]
fn check(source: &str, plain: &str) {
    assert_eq!(read(source).unwrap(), read(plain).unwrap(), "{source}");
}

#[test]
fn pretty_and_generic_forms_agree() {
    check(PRETTY, GENERIC);
    check(NUMERICAL, NUMERICAL_GENERIC);
}

#[test]
fn noise_reads_like_clean_text() {
    for clean in [PRETTY, GENERIC, NUMERICAL, NUMERICAL_GENERIC] {
        check(&clean.replace('\n', "\r\n"), clean);
        check(&clean.replace('\n', " // note\r"), clean);
        check(&format!("\u{FEFF}{clean}"), clean);
        check(&clean.replace('\n', " // é \" > }\n\t"), clean);
        check(&clean.replace(", %", ", // ] )\n%").replace("], [", "], // >\n["), clean);
    }
}

#[test]
fn unknown_attributes_are_skipped() {
    let attributes = [
        "flag",
        r#""quoted name" = "a \" > }" : i32"#,
        "a = 1.5e-3 : f32, b = 18446744073709551615 : ui64, c = unit, d = @outer::@inner",
        "a = [[], {b = [true]}], c = array<f32: 1.0>, d = dense<(1.0, 2.0)> : tensor<complex<f32>>",
        r#"a = #other.thing<[{"x>"}], (i32) -> i32>, b = #other<case>, c = !other.type<3>, d = (i32) -> tensor<?xf32>"#,
        r#"a = affine_map<(d0) -> (d0)>, b = loc("x"), c = distinct[0]<unit>, d = sparse<[[0]], [1]> : tensor<2xi8>"#,
    ];
    for attributes in attributes {
        let negate = |attributes| function(&format!("%0 = stablehlo.negate %v {{{attributes}}} : tensor<2xf32>"));
        check(&negate(attributes), &negate(""));
    }
}

#[test]
fn other_spellings_agree() {
    let reverse = "%0 = stablehlo.reverse %v, dims = [0] : tensor<2xf32>";
    let cases = [
        (r#"%0 = "stablehlo.reverse"(%v) {dimensions = dense<0> : tensor<1xi64>} : (!v) -> !v"#, reverse),
        (r#"%0 = "stablehlo.reverse"(%v#0) {dimensions = #first} : (tensor< 2 x f32 >) -> (!v)"#, reverse),
        (r#"%0 = stablehlo.custom_call @Sharding(%v) {mhlo.sharding = "{replicated}"} : (!v) -> !v"#, ""),
        ("%0 = stablehlo.custom_call @mhlo.erf(%v) : (!v) -> !v", "%0 = chlo.erf %v : !v -> !v"),
        (
            r#"%0 = "stablehlo.dot_general"(%v, %v) {dot_dimension_numbers =
               #stablehlo.dot<lhs_contracting_dimensions = [0], rhs_contracting_dimensions = [0],>} : (!v, !v) -> tensor<f32>"#,
            "%0 = stablehlo.dot %v, %v : (!v, !v) -> tensor<f32>",
        ),
        ("%0 = builtin.unrealized_conversion_cast %v : !v to !v", ""),
        ("%0 = stablehlo.fma %v, %v, %v : !v", r#"%0 = "stablehlo.fma"(%v, %v, %v) : (!v, !v, !v) -> !v"#),
        (
            r#"%0 = stablehlo.composite "chlo.sinh" %v {decomposition = @unread} : (!v) -> !v"#,
            "%0 = chlo.sinh %v : !v -> !v",
        ),
        (
            r#"%0:2 = stablehlo.composite "chlo.top_k" %v {composite_attributes = {k = 2}, decomposition = @unread}
               : (!v) -> (!v, tensor<2xi32>)"#,
            "%0:2 = chlo.top_k(%v, k = 2) : !v -> (!v, tensor<2xi32>)",
        ),
        ("%0 = chlo.square %v : !v -> !v", "%0 = stablehlo.multiply %v, %v : !v"),
        (
            "%0:2 = stablehlo.custom_call @mhlo.topk(%v) {mhlo.attributes = {k = 2}} : (!v) -> (!v, tensor<2xi32>)",
            "%0:2 = chlo.top_k(%v, k = 2) : !v -> (!v, tensor<2xsi32>)",
        ),
        (
            "%0 = stablehlo.constant dense<1.0> : !v",
            "%0 = stablehlo.constant dense<1.0> : tensor<f32>
             %1 = stablehlo.broadcast_in_dim %0, dims = [] : (tensor<f32>) -> !v",
        ),
    ];
    let program = |ops| format!("!v = tensor<2xf32>\n#first = array<i64: 0>\n{}", function(ops));
    for (ops, plain) in cases {
        check(&program(ops), &program(plain));
    }
}
