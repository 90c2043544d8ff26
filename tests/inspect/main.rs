//! Explanations, profiles and checks, through the public API.

#[path = "../backends/mod.rs"]
mod backends;
mod checks;
mod copies;
mod reports;

use xlift::{Module, Program};

/// A module of HLO text, whose lines count from that of `HloModule` in the file `p.hlo`.
fn module(text: &str) -> Module {
    Program::from_bytes(text.trim_start().as_bytes(), "p.hlo").unwrap().module().unwrap()
}

/// Forty iterations that each take 1.5 from the state `x`. The odd ones then add the `y` that `op` makes, on line 6.
fn looping(op: &str) -> Module {
    module(&format!(
        "HloModule looping
         add {{ a = f32[] parameter(0) b = f32[] parameter(1) ROOT sum = f32[] add(a, b) }}
         even {{ ROOT x = f32[4096] parameter(0) }}
         odd {{
           x = f32[4096] parameter(0) zero = f32[] constant(0)
           {op}
           ROOT z = f32[4096] add(x, y)
         }}
         body {{
           state = (s32[], f32[4096]) parameter(0)
           i = s32[] get-tuple-element(state), index=0
           x = f32[4096] get-tuple-element(state), index=1
           one = s32[] constant(1) step = f32[] constant(1.5)
           steps = f32[4096] broadcast(step), dimensions={{}}
           less = f32[4096] subtract(x, steps)
           parity = s32[] and(i, one)
           next = f32[4096] conditional(parity, less, less), branch_computations={{even, odd}}
           j = s32[] add(i, one)
           ROOT result = (s32[], f32[4096]) tuple(j, next)
         }}
         test {{
           state = (s32[], f32[4096]) parameter(0)
           i = s32[] get-tuple-element(state), index=0
           end = s32[] constant(40)
           ROOT more = pred[] compare(i, end), direction=LT
         }}
         ENTRY main {{
           x = f32[4096] parameter(0) zero = s32[] constant(0)
           start = (s32[], f32[4096]) tuple(zero, x)
           end = (s32[], f32[4096]) while(start), condition=test, body=body
           ROOT y = f32[4096] get-tuple-element(end), index=1
         }}"
    ))
}
