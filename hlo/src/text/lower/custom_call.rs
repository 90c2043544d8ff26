//! Custom calls: host functions, annotations, and stand-ins for ops.

use std::sync::Arc;

use super::frame::{Frame, Ids};
use super::site::Site;
use crate::composed::library_call;
use crate::op::CustomCall;
use crate::text::parse::Scanner;
use crate::text::spelling::{self, ANNOTATIONS, PLACEMENT, STAND_INS};
use crate::{Id, MemorySpace, Op, Result};

impl Frame<'_, '_> {
    pub fn custom_call(&mut self, site: &Site, operands: Ids) -> Result<Id> {
        let attributes = site.attributes;
        let target = attributes.string("custom_call_target", Scanner::string)?;
        let target = attributes.present("custom_call_target", target)?;
        let has_effects = attributes.flag("custom_call_has_side_effect")?;
        let is_reserved = !attributes.flag("host_function")? && spelling::is_reserved(&target);
        if is_reserved {
            if let Some(opcode) = STAND_INS.iter().find(|opcode| spelling::stand_in_target(opcode) == target) {
                return self.op(site, opcode, operands);
            }
            if ANNOTATIONS.contains(&&*target) {
                return self.annotation(site, &target, &operands);
            }
            if target == "TopK" {
                // XLA makes this call only of a sort whose comparator is "greater", in total order.
                attributes.ignore(&["to_apply", "called_computations"]);
                return self.add(Op::TopK(site.array_at(0)?.dims.last().copied().unwrap_or(0)), &operands);
            }
        }
        let config = match attributes.raw("backend_config") {
            Some(dictionary) if dictionary.starts_with('{') => dictionary.into(),
            _ => attributes.string("backend_config", Scanner::bytes)?.unwrap_or_default(),
        };
        let call = CustomCall { target, config, has_effects, result: site.shape.clone() };
        if is_reserved && let Some(result) = library_call(&mut self.builder, &call, &operands)? {
            return Ok(result);
        }
        self.add(Op::CustomCall(Arc::new(call)), &operands)
    }

    fn annotation(&mut self, site: &Site, target: &str, operands: &[Id]) -> Result<Id> {
        let kind = site.attributes.string(PLACEMENT, Scanner::string)?;
        let space = spelling::copied_to(target).or_else(|| MemorySpace::of_kind(&kind?));
        let whole = match *operands {
            [only] if let Some(space) = space.filter(|_| self.builder[only].shape.as_array().is_some()) => {
                return self.add(Op::CopyTo(space), operands);
            }
            [only] if self.builder[only].shape.agrees_with(site.shape) => return Ok(only),
            _ => self.results(site, operands)?,
        };
        let shape = &self.builder[whole].shape;
        if shape.agrees_with(site.shape) {
            return Ok(whole);
        }
        Err(site.unsupported(format!("program for several devices (`{target}` makes {} of {shape})", site.shape)))
    }
}
