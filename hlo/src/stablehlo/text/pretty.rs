//! The pretty forms of ops without regions. Each yields the attributes of its generic form.

use smallvec::smallvec;

use super::{Parsed, Parser};
use crate::ElementType;
use crate::stablehlo::opcode::Opcode;
use crate::stablehlo::tree::{Attribute, Entry, Integers, Operation, Place, Signature};
use crate::stablehlo::types::TypeList;

/// The attribute that `keyword = value` sets in the pretty form of an op.
fn attribute_of_keyword(opcode: Opcode, keyword: &str) -> Option<&'static str> {
    Some(match (opcode, keyword) {
        (Opcode::Broadcast, "sizes") => "broadcast_sizes",
        (Opcode::BroadcastInDim | Opcode::DynamicBroadcastInDim, "dims") => "broadcast_dimensions",
        (Opcode::Concatenate | Opcode::GetDimensionSize | Opcode::SetDimensionSize, "dim") => "dimension",
        (Opcode::Cholesky, "lower") => "lower",
        (Opcode::DynamicSlice, "sizes") => "slice_sizes",
        (Opcode::Einsum, "config") => "einsum_config",
        (Opcode::Fft, "type") => "fft_type",
        (Opcode::Fft, "length") => "fft_length",
        (Opcode::Iota | Opcode::DynamicIota, "dim") => "iota_dimension",
        (Opcode::Pad, "low") => "edge_padding_low",
        (Opcode::Pad, "high") => "edge_padding_high",
        (Opcode::Pad, "interior") => "interior_padding",
        (Opcode::Reverse, "dims") => "dimensions",
        (Opcode::Rng, "distribution") => "rng_distribution",
        (Opcode::RngBitGenerator, "algorithm") => "rng_algorithm",
        (Opcode::TopK, "k") => "k",
        (Opcode::TopK, "is_stable") => "is_stable",
        (Opcode::Transpose, "dims") => "permutation",
        (Opcode::Convolution, "stride") => "window_strides",
        (Opcode::Convolution, "pad") => "padding",
        (Opcode::Convolution, "lhs_dilate") => "lhs_dilation",
        (Opcode::Convolution, "rhs_dilate") => "rhs_dilation",
        (Opcode::Convolution, "reverse") => "window_reversal",
        (Opcode::ExpectAlmostEq, "tolerance") => "tolerance",
        (Opcode::ExpectClose, "max_ulp_difference") => "max_ulp_difference",
        (Opcode::ExpectClose, "min_ulp_difference") => "min_ulp_difference",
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
            Opcode::Scan => self.scan(op),
            Opcode::Composite => self.composite(op),
            Opcode::ExpectEq | Opcode::ExpectAlmostEq | Opcode::ExpectClose => self.expectation(op),
            Opcode::ManualComputation => self.manual_computation(op),
            Opcode::Unknown => Err(self.unsupported(&op.name, place)),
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
            Opcode::ReducePrecision => self.reduce_precision(op)?,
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
            (Opcode::Cast, _) if self.eat_word("to") => (types, self.bare_types()?),
            (Opcode::Return | Opcode::ShardingGroup, _) => (types, TypeList::new()),
            (Opcode::OptimizationBarrier, _) => (types.clone(), types),
            (Opcode::Select, &[pred, value]) => (smallvec![pred, value, value], smallvec![value]),
            (Opcode::Tuple | Opcode::Complex, _) => (self.operand_types(op), types),
            (_, &[all]) => (smallvec![all; op.operands.len()], types),
            _ => return Err(self.error_at(place, format!("expected one type or a function type for `{}`", op.name))),
        };
        Ok(Signature { inputs, outputs })
    }

    /// `%a, %b, keyword = [1, 2]`
    pub(super) fn operands_and_settings(&mut self, op: &mut Operation<'s>) -> Parsed {
        if matches!(self.peek(), Some(b':' | b'{' | b'(' | b')')) {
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

    /// `keyword = value`, where the value is a number, a list of integers, a name, or for `pad` a list of pairs.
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
        } else if self.at("\"") {
            Attribute::String(self.string()?)
        } else if self.peek().is_some_and(|byte| byte.is_ascii_uppercase()) {
            self.enum_case()?
        } else if keyword == "tolerance" {
            Attribute::Float(self.float(ElementType::F64)?, ElementType::F64)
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
                (Opcode::DotGeneral, "algorithm") => {
                    self.assignment(keyword)?;
                    self.expect("<")?;
                    op.attributes.push(("algorithm", self.dictionary_until(">")?));
                    continue;
                }
                (_, "precision") => {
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

    /// `%a, format = e5m10`
    fn reduce_precision(&mut self, op: &mut Operation<'s>) -> Parsed {
        op.operands.push(self.operand()?);
        self.expect(",")?;
        self.assignment("format")?;
        for (letter, name) in [("e", "exponent_bits"), ("m", "mantissa_bits")] {
            self.expect(letter)?;
            op.attributes.push((name, Attribute::integer(self.integer()?)));
        }
        Ok(())
    }

    /// `%a, %b, tolerance = 0.1 : type`, or `%a, dense<...> : type`, with attributes on either side of the types.
    #[inline(never)]
    fn expectation(&mut self, op: &mut Operation<'s>) -> Parsed<Signature> {
        let is_constant = op.name.ends_with("_const");
        op.operands.push(self.operand()?);
        self.expect(",")?;
        if is_constant {
            op.attributes.push(("value", self.elements()?.0));
        }
        if !is_constant || self.eat(",") {
            self.operands_and_settings(op)?;
        }
        self.optional_dictionary(&mut op.attributes)?;
        let mut inputs = self.operand_types(op);
        if !is_constant {
            self.expect(":")?;
            self.optional_dictionary(&mut op.attributes)?;
            inputs = self.bare_types()?;
            inputs.resize(inputs.len().max(2), inputs[0]);
        }
        Ok(Signature { inputs, outputs: TypeList::new() })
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
}
