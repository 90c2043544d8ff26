//! Composites and custom calls: those that stand for an op, and those that go to the host.

use std::sync::Arc;

use super::config::config_text;
use super::emitter::{Emitter, Ids};
use super::site::Site;
use crate::composed::library_call;
use crate::op::CustomCall;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::Attribute;
use crate::text::spelling::ANNOTATIONS;
use crate::{Op, Result};

/// The op that the target of a custom call stands for.
fn opcode_of_target(target: &str) -> Opcode {
    match target {
        _ if ANNOTATIONS.contains(&target) => Opcode::Sharding,
        "xla.sdy.ShardingGroup" => Opcode::ShardingGroup,
        "mhlo.topk" => Opcode::TopK,
        "ApproxTopK" => Opcode::ApproxTopK,
        "shape_assertion" => Opcode::ShapeAssertion,
        "stablehlo.dynamic_approx_top_k" => Opcode::DynamicApproxTopK,
        "stablehlo.dynamic_reduce_window" => Opcode::DynamicReduceWindow,
        "stablehlo.dynamic_rng_bit_generator" => Opcode::DynamicRngBitGenerator,
        "stablehlo.dynamic_top_k" => Opcode::DynamicTopK,
        "xlift.ragged_dot" => Opcode::RaggedDot,
        // How exports spell the functions that StableHLO lacked when they were made.
        _ => match target.strip_prefix("mhlo.").map(Opcode::of_any_dialect) {
            Some(function @ (Opcode::Unary(_) | Opcode::Special(_))) => function,
            _ => Opcode::CustomCall,
        },
    }
}

impl<'p> Site<'p> {
    /// The op that this one stands for, with that op's attributes.
    pub fn meaning(self) -> Result<Self> {
        let name = |attribute| self.string(attribute).map(|name| str::from_utf8(name).unwrap_or_default());
        let (opcode, attributes) = match self.opcode {
            Opcode::CustomCall => (opcode_of_target(name("call_target_name")?), "mhlo.attributes"),
            Opcode::Composite if name("name")?.starts_with("chlo.") => match Opcode::lookup(name("name")?).0 {
                known @ (Opcode::Unary(_) | Opcode::Special(_) | Opcode::TopK) => (known, "composite_attributes"),
                _ => return Ok(self),
            },
            _ => return Ok(self),
        };
        let site = self.as_op(opcode);
        let attributes = match opcode {
            Opcode::TopK => attributes,
            Opcode::RaggedDot => "mhlo.backend_config",
            _ => return Ok(site),
        };
        site.within(attributes, site.required(attributes)?)
    }

    /// The function that a call runs, or that defines a composite.
    pub fn callee(self) -> Result<&'p [u8]> {
        self.string(if self.opcode == Opcode::Call { "callee" } else { "decomposition" })
    }

    /// The settings of a custom call.
    pub fn backend_config(self) -> Result<Option<(&'static str, &'p Attribute<'p>)>> {
        let name = ["mhlo.backend_config", "backend_config"].into_iter().find(|name| self.has(name));
        name.map(|name| Ok((name, self.required(name)?))).transpose()
    }
}

impl Emitter<'_> {
    pub fn custom_call(&mut self) -> Result<Ids> {
        let site = self.site;
        let target = String::from_utf8_lossy(site.string("call_target_name")?);
        let config = match site.backend_config()? {
            None => Vec::new(),
            Some((_, Attribute::String(bytes))) => bytes.to_vec(),
            Some((_, Attribute::Dictionary(entries))) if entries.is_empty() => Vec::new(),
            Some((name, settings)) => {
                config_text(settings).map_err(|fault| site.unsupported(format!("`{name}` {fault}")))?.into()
            }
        };
        self.host_call(&target, config, site.flag("has_side_effect")? || target.starts_with("check."))
    }

    /// A `check` op, as a call of the host with what was computed and what was expected.
    pub fn expectation(&mut self) -> Result<Ids> {
        let site = self.site;
        let name = site.op.name.trim_start_matches("check.");
        if name.ends_with("_const") {
            let expected = self.value(Some(&self.operand(0)?.clone()))?;
            self.operands.push(expected);
        }
        self.exactly::<2>()?;
        let (actual, expected) = (self.operand(0)?, self.operand(1)?);
        if !actual.agrees_with(expected) {
            return Err(site.invalid(format!("it cannot compare {actual} with {expected}")));
        }
        let ulps = |name, default| {
            site.optional(name, Site::integer).map(|ulps| format!("{name}={}", ulps.unwrap_or(default) as u64))
        };
        let config = match site.opcode {
            Opcode::ExpectAlmostEq => format!("tolerance={}", site.optional("tolerance", Site::float)?.unwrap_or(1e-4)),
            Opcode::ExpectClose => [ulps("min_ulp_difference", 0)?, ulps("max_ulp_difference", 1)?].join(" "),
            _ => String::new(),
        };
        self.host_call(&format!("check.op.{}", name.trim_end_matches("_const")), config.into(), true)
    }

    /// `interpreter.run_parallel`, as a call of the host with the settings `programs=a,b;c,d infeed=x,y`.
    pub fn run_parallel(&mut self) -> Result<Ids> {
        let site = self.site;
        let list = |name, items| {
            let symbols = site.symbols(name, items)?;
            match symbols
                .iter()
                .flat_map(|symbol| symbol.iter())
                .any(|byte| byte.is_ascii_whitespace() || b",;".contains(byte))
            {
                true => Err(site.malformed(name, "free of names with a blank, a comma or a semicolon")),
                false => Ok(symbols.join(&b',')),
            }
        };
        let rows = site.items("programs")?.iter().map(|row| match row {
            Attribute::Array(items) => list("programs", items),
            _ => Err(site.malformed("programs", "a list of lists")),
        });
        let (programs, infeed) =
            (rows.collect::<Result<Vec<_>>>()?.join(&b';'), list("infeed", site.items("infeed")?)?);
        self.host_call(&site.op.name, [b"programs=", &*programs, b" infeed=", &*infeed].concat(), true)
    }

    fn host_call(&mut self, target: &str, config: Vec<u8>, has_effects: bool) -> Result<Ids> {
        let result = self.site.result_shapes(self.site.op.results.len())?;
        let call = CustomCall { target: target.into(), config, has_effects, result };
        match self.build(|builder, operands| library_call(builder, &call, operands))? {
            Some(only) if self.site.op.results.len() == 1 => Ok(Ids::from_slice(&[only])),
            Some(tuple) => self.unpack(tuple),
            None => self.apply_variadic(Op::CustomCall(Arc::new(call))),
        }
    }
}
