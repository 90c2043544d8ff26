//! The pretty forms of ops without regions. Each yields the attributes of its generic form.

use smallvec::smallvec;

use super::{Parsed, Parser};
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Attribute, Entry, Integers, Operation, Place, Signature};
use crate::stablehlo::types::TypeList;
use crate::{Error, Location};

/// The attribute that `keyword = value` sets in the pretty form of an op.
fn attribute_of_keyword(opcode: Opcode, keyword: &str) -> Option<&'static str> {
    Some(match (opcode, keyword) {
        (Opcode::Broadcast, "sizes") => "broadcast_sizes",
        (Opcode::BroadcastInDim, "dims") => "broadcast_dimensions",
        (Opcode::Concatenate | Opcode::GetDimensionSize, "dim") => "dimension",
        (Opcode::DynamicSlice, "sizes") => "slice_sizes",
        (Opcode::Iota, "dim") => "iota_dimension",
        (Opcode::Pad, "low") => "edge_padding_low",
        (Opcode::Pad, "high") => "edge_padding_high",
        (Opcode::Pad, "interior") => "interior_padding",
        (Opcode::Reverse, "dims") => "dimensions",
        (Opcode::TopK, "k") => "k",
        (Opcode::TopK, "is_stable") => "is_stable",
        (Opcode::Transpose, "dims") => "permutation",
        (Opcode::Convolution, "stride") => "window_strides",
        (Opcode::Convolution, "pad") => "padding",
        (Opcode::Convolution, "lhs_dilate") => "lhs_dilation",
        (Opcode::Convolution, "rhs_dilate") => "rhs_dilation",
        (Opcode::Convolution, "reverse") => "window_reversal",
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    /// What follows the name of an op that is not in quotes.
    pub(super) fn pretty_form(&mut self, op: &mut Operation<'s>, place: Place) -> Parsed<Signature> {
        match op.opcode {
            Opcode::Module => self.module(op),
            Opcode::Func => self.function(op),
            Opcode::While => self.while_loop(op),
            Opcode::Reduce => self.reduce(op),
            Opcode::ManualComputation => self.manual_computation(op),
            Opcode::Unknown => Err(self.unsupported(op.name, place)),
            _ => self.flat_form(op),
        }
    }

    /// Kept out of line so that its locals are not on the stack at each level of regions.
    #[inline(never)]
    fn flat_form(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        match op.opcode {
            Opcode::Constant if !self.at("(") => {
                self.optional_dictionary(&mut op.attributes)?;
                let (value, ty) = self.elements()?;
                op.attributes.push(("value", value));
                return Ok(Signature { inputs: TypeList::new(), outputs: smallvec![ty] });
            }
            Opcode::Mesh => {
                self.symbol()?;
                self.expect("=")?;
                self.skip_group()?;
                self.optional_dictionary(&mut op.attributes)?;
                return Ok(Signature::default());
            }
            Opcode::Return | Opcode::OptimizationBarrier => {
                self.optional_dictionary(&mut op.attributes)?;
                if !self.at("%") {
                    self.eat("()");
                    return Ok(Signature::default());
                }
                self.operands_and_settings(op)?;
            }
            Opcode::Call | Opcode::CustomCall => {
                let attribute = if op.opcode == Opcode::Call { "callee" } else { "call_target_name" };
                op.attributes.push((attribute, Attribute::String(self.symbol()?)));
                op.operands = self.collect("(", ")", Self::operand)?;
            }
            Opcode::Composite => {
                op.attributes.push(("name", Attribute::String(self.string()?)));
                self.operands_and_settings(op)?;
            }
            Opcode::Compare => self.compare(op)?,
            Opcode::Convolution => self.convolution(op)?,
            Opcode::Dot | Opcode::DotGeneral => self.dot(op)?,
            Opcode::Slice => self.slice(op)?,
            Opcode::GetTupleElement => {
                op.operands.push(self.operand()?);
                self.expect("[")?;
                op.attributes.push(("index", Attribute::integer(self.integer()?)));
                self.expect("]")?;
            }
            Opcode::Sharding => {
                op.operands.push(self.operand()?);
                self.skip_group()?;
            }
            Opcode::ShardingGroup => {
                op.operands.push(self.operand()?);
                self.assignment("group_id")?;
                self.number()?;
            }
            _ if self.eat("(") => {
                self.operands_and_settings(op)?;
                self.expect(")")?;
            }
            _ => self.operands_and_settings(op)?,
        }
        self.optional_dictionary(&mut op.attributes)?;
        self.expect(":")?;
        if self.at("(") { self.signature() } else { self.short_signature(op) }
    }

    /// Types without parentheses, from which the rest follow.
    fn short_signature(&mut self, op: &Operation<'s>) -> Parsed<Signature> {
        let (place, types) = (self.place(), self.bare_types()?);
        let (inputs, outputs) = match (op.opcode, &*types) {
            _ if self.eat("->") => (types, self.result_types()?),
            (Opcode::Return | Opcode::ShardingGroup, _) => (types, TypeList::new()),
            (Opcode::OptimizationBarrier, _) => (types.clone(), types),
            (Opcode::Select, &[pred, value]) => (smallvec![pred, value, value], smallvec![value]),
            (Opcode::Tuple, _) => (op.operands.iter().map(|&operand| self.types.of(operand)).collect(), types),
            (_, &[all]) => (smallvec![all; op.operands.len()], types),
            _ => return Err(self.error_at(place, format!("expected one type or a function type for `{}`", op.name))),
        };
        Ok(Signature { inputs, outputs })
    }

    /// `%a, %b, keyword = [1, 2]`
    fn operands_and_settings(&mut self, op: &mut Operation<'s>) -> Parsed {
        if matches!(self.peek(), Some(b':' | b'{' | b')')) {
            return Ok(());
        }
        loop {
            if self.at("%") {
                op.operands.push(self.operand()?);
            } else {
                op.attributes.push(self.setting(op.opcode)?);
            }
            if !self.eat(",") {
                return Ok(());
            }
        }
    }

    /// `keyword = value`, where the value is an integer, a list of them, or for `pad` a list of pairs.
    fn setting(&mut self, opcode: Opcode) -> Parsed<Entry<'s>> {
        let keyword = self.peek_word();
        let Some(attribute) = attribute_of_keyword(opcode, keyword) else {
            return Err(self.expected("a value, or a setting of this op"));
        };
        self.assignment(keyword)?;
        let value = if keyword == "pad" {
            let mut edges = Integers::new();
            self.list("[", "]", |parser| {
                parser.expect("[")?;
                edges.push(parser.integer()?);
                parser.expect(",")?;
                edges.push(parser.integer()?);
                parser.expect("]")
            })?;
            Attribute::Integers(edges)
        } else if self.at("[") {
            Attribute::Integers(self.integer_list()?)
        } else {
            Attribute::integer(self.integer()?)
        };
        Ok((attribute, value))
    }

    /// `keyword =`
    pub(super) fn assignment(&mut self, keyword: &str) -> Parsed {
        self.expect_word(keyword)?;
        self.expect("=")
    }

    fn two_operands(&mut self, op: &mut Operation<'s>) -> Parsed {
        op.operands.push(self.operand()?);
        self.expect(",")?;
        op.operands.push(self.operand()?);
        Ok(())
    }

    /// `LT, %a, %b, SIGNED`
    fn compare(&mut self, op: &mut Operation<'s>) -> Parsed {
        op.attributes.push(("comparison_direction", self.enum_case()?));
        self.expect(",")?;
        self.two_operands(op)?;
        if self.eat(",") {
            op.attributes.push(("compare_type", self.enum_case()?));
        }
        Ok(())
    }

    /// `%a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [1], precision = [...], algorithm = <...>`
    fn dot(&mut self, op: &mut Operation<'s>) -> Parsed {
        self.two_operands(op)?;
        let mut fields = Vec::new();
        while self.eat(",") {
            let keyword = self.peek_word();
            let [lhs, rhs] = match (op.opcode, keyword) {
                (Opcode::DotGeneral, "batching_dims") => ["lhs_batching_dimensions", "rhs_batching_dimensions"],
                (Opcode::DotGeneral, "contracting_dims") => {
                    ["lhs_contracting_dimensions", "rhs_contracting_dimensions"]
                }
                (_, "precision" | "algorithm") => {
                    self.assignment(keyword)?;
                    self.skip_group()?;
                    continue;
                }
                _ => return Err(self.expected("a setting of this op")),
            };
            self.assignment(keyword)?;
            fields.push((lhs, Attribute::Integers(self.integer_list()?)));
            self.expect_word("x")?;
            fields.push((rhs, Attribute::Integers(self.integer_list()?)));
        }
        op.attributes.push(("dot_dimension_numbers", Attribute::Dictionary(fields.into())));
        Ok(())
    }

    /// `(%a, %b) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [1]}`
    fn convolution(&mut self, op: &mut Operation<'s>) -> Parsed {
        op.operands = self.collect("(", ")", Self::operand)?;
        self.assignment("dim_numbers")?;
        op.attributes.push(("dimension_numbers", self.convolution_layouts()?));
        self.expect(",")?;
        self.assignment("window")?;
        self.list("{", "}", |parser| parser.setting(op.opcode).map(|setting| op.attributes.push(setting)))
    }

    /// `%a [0:4, 1:7:2]`
    fn slice(&mut self, op: &mut Operation<'s>) -> Parsed {
        op.operands.push(self.operand()?);
        let [mut starts, mut limits, mut strides] = <[Integers; 3]>::default();
        self.list("[", "]", |parser| {
            starts.push(parser.integer()?);
            parser.expect(":")?;
            limits.push(parser.integer()?);
            strides.push(if parser.eat(":") { parser.integer()? } else { 1 });
            Ok(())
        })?;
        let settings = [("start_indices", starts), ("limit_indices", limits), ("strides", strides)];
        op.attributes.extend(settings.map(|(name, values)| (name, Attribute::Integers(values))));
        Ok(())
    }

    /// The error for an op whose syntax is unknown, so that reading cannot go on.
    fn unsupported(&mut self, name: &str, place: Place) -> Box<Error> {
        if !name.contains('.') {
            return self.error_at(place, format!("expected an op, found `{name}`"));
        }
        let types = self.types_of_unknown_op().map_or(String::new(), |types| format!(" : {types}"));
        let location = Location::at(place.in_file(&self.file));
        Box::new(Error::Unsupported { what: format!("op `{name}`{types}"), location })
    }

    /// By convention, an op's types follow its first colon outside brackets.
    fn types_of_unknown_op(&mut self) -> Option<&'s str> {
        while !self.eat(":") {
            match self.peek()? {
                b'<' | b'(' | b'[' | b'{' => self.skip_group().ok()?,
                b'"' => drop(self.raw_string().ok()?),
                byte if byte.is_ascii() && byte != b'}' => self.advance(1),
                _ => return None,
            }
        }
        let start = self.cursor;
        if self.at("(") {
            self.skip_group().ok()?
        } else {
            drop(self.bare_types().ok()?)
        }
        if self.eat("->") {
            self.result_types().ok()?;
        }
        Some(self.since(start))
    }
}
