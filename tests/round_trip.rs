//! Programs that are printed as HLO text and read again, through the public API.

use std::fs;

use xlift::{Client, CpuBackend, CpuOptions, InterpBackend, Isa, Module, Stage};

fn cpu() -> Client {
    Client::new(CpuBackend::new(CpuOptions { isa: Isa::Portable, threads: 2 }).unwrap())
}

#[test]
fn programs_read_back_before_and_after_optimisation() {
    let client = cpu();
    let programs = fs::read_dir("snapshots/programs").unwrap().map(|entry| entry.unwrap().path());
    for path in programs.chain(["examples/spirals.mlir".into()]) {
        let module = xlift::load(&path).unwrap();
        assert_eq!(xlift::parse(&module.to_string()).unwrap(), module, "{}", path.display());
        for text in [module.to_string(), client.dump(&module, Stage::Optimized).unwrap()] {
            assert_eq!(xlift::parse(&text).unwrap().to_string(), text, "{}", path.display());
        }
    }
}

/// Adds a matrix to its own transpose, in a fusion with these settings, and also returns the matrix.
fn symmetrised(settings: &str) -> Module {
    let text = format!(
        "HloModule edited
         fused {{
           x = s32[2,2] parameter(0)
           flipped = s32[2,2] transpose(x), dimensions={{1,0}}
           ROOT sum = s32[2,2] add(x, flipped)
         }}
         ENTRY main {{
           x = s32[2,2] parameter(0)
           y = s32[2,2] fusion(x), kind=kLoop, calls=fused, backend_config={{{settings}}}
           ROOT both = (s32[2,2], s32[2,2]) tuple(y, x)
         }}"
    );
    xlift::parse(&text).unwrap()
}

#[test]
fn false_claims_of_a_fusion_change_no_result() {
    for client in [cpu(), Client::new(InterpBackend)] {
        for settings in [
            r#""kind":"loop","rows":4,"stages":[0,1,2]"#,
            r#""kind":"loop","rows":1,"stages":[]"#,
            r#""kind":"in-place","rows":2,"stages":[2]"#,
            r#""kind":"product","rows":1,"stages":[1]"#,
        ] {
            let x = client.buffer(&[2, 2], &[1, 2, 3, 4]).unwrap();
            let results = client.compile(&symmetrised(settings)).unwrap().run([&x]).unwrap();
            let results: Vec<_> = results.iter().map(|result| result.to_vec::<i32>().unwrap()).collect();
            assert_eq!(results, [[2, 5, 5, 8], [1, 2, 3, 4]], "{settings}");
        }
    }
}
