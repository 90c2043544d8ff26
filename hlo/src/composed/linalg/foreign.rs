//! The custom calls by which XLA and JAX reach their libraries, in the ops that xlift has for them.
//!
//! Layouts never change logical values, so LAPACK's column-major order needs no transposition here.

use super::tridiagonal::{self, Solution};
use super::{Factorization, Settings, check_operands, check_results, matrices};
use crate::ElementType::{C64, C128, F32, F64, S32};
use crate::composed::check::invalid;
use crate::composed::{Formula, Special, Term, compose, special};
use crate::infer::infer_arrays;
use crate::op::{BinaryOp, CustomCall, Transposition, TriangularSolve};
use crate::{ArrayShape, Builder, ElementType, Id, Op, Result, Shape};

type Results<'f> = Result<Vec<Term<'f>>, String>;
type Rule = for<'f> fn(&Site<'f>) -> Results<'f>;

/// One call, while it is being replaced.
struct Site<'f> {
    formula: &'f Formula,
    call: &'f CustomCall,
    settings: Settings<'f>,
    operands: Vec<Term<'f>>,
    shapes: Vec<&'f ArrayShape>,
}

/// The routine that a target like `lapack_sgetrf_ffi` names, and its type.
fn lapack_name(target: &str) -> Option<(&str, ElementType)> {
    let (letter, routine) = target.strip_prefix("lapack_")?.strip_suffix("_ffi")?.split_at_checked(1)?;
    Some((routine, [F32, F64, C64, C128]["sdcz".find(letter)?]))
}

fn rule(target: &str) -> Option<Rule> {
    let Some((routine, _)) = lapack_name(target) else {
        return Some(match target {
            "LuDecomposition" => |site| site.factor(Factorization::Lu),
            "Qr" => |site| site.factor(Factorization::Qr),
            "ProductOfElementaryHouseholderReflectors" => |site| site.factor(Factorization::FormQ),
            "Eigh" => |site| site.factor(Factorization::Eigh { lower: !site.call.config.starts_with(b"0") }),
            "tridiagonal_solve_perturbed_ffi" => |site| Ok(vec![site.solve_tridiagonal(true)?.x]),
            "xlift.tridiagonal_solve" => |site| site.tridiagonal_solve(),
            _ => return None,
        });
    };
    Some(match routine {
        "potrf" => |site| site.potrf(),
        "trsm" => |site| site.trsm(),
        "getrf" => |site| site.getrf(),
        "geqrf" => |site| site.factor(Factorization::Qr),
        "geqp3" => |site| site.factor(Factorization::PivotedQr),
        "orgqr" | "ungqr" => |site| site.factor(Factorization::FormQ),
        "ormqr" | "unmqr" => |site| site.ormqr(),
        "gehrd" => |site| site.gehrd(),
        "sytrd" | "hetrd" => |site| site.sytrd(),
        "syevd" | "heevd" => |site| site.syevd(),
        "gesdd" | "gesvd" => |site| site.gesdd(),
        "geev" => |site| site.geev(),
        "gees" => |site| site.gees(),
        "gtsv" => |site| site.gtsv(),
        _ => return None,
    })
}

fn function(target: &str) -> Option<Special> {
    match target {
        "cpu_lgamma_ffi" => Some(Special::Lgamma),
        "cpu_digamma_ffi" => Some(Special::Digamma),
        _ => None,
    }
}

/// Whether [`library_call`] knows this target.
pub(crate) fn is_library_call(target: &str) -> bool {
    rule(target).is_some() || function(target).is_some()
}

/// Adds what stands for a call, if it is one to a library. That has the shape that the call declares.
pub(crate) fn library_call(builder: &mut Builder, call: &CustomCall, operands: &[Id]) -> Result<Option<Id>> {
    if !is_library_call(&call.target) {
        return Ok(None);
    }
    let refuse = |builder: &Builder, reason: String| {
        invalid(builder, "custom-call", operands, format!("`{}`: {reason}", call.target))
    };
    let shapes = operands.iter().map(|&id| builder[id].shape.as_array().cloned()).collect::<Option<Vec<_>>>();
    let shapes = shapes.ok_or_else(|| refuse(builder, "it takes arrays".into()))?;
    if let (Some((_, element)), Some(first)) = (lapack_name(&call.target), shapes.first())
        && first.element != element
    {
        return Err(refuse(builder, format!("it takes {element}, not {first}")));
    }
    let results = match (function(&call.target), rule(&call.target)) {
        (Some(function), _) => vec![special(builder, function, operands)?],
        (None, Some(rule)) => compose(builder, |formula| {
            let operands = operands.iter().map(|&id| formula.term(id)).collect();
            let (settings, shapes) = (Settings::new(&call.config), shapes.iter().collect());
            let site = Site { formula, call, settings, operands, shapes };
            rule(&site).map(|results| results.iter().map(|result| result.id).collect())
        })?
        .map_err(|reason| refuse(builder, reason))?,
        (None, None) => return Ok(None),
    };
    let given: Vec<_> = results.iter().map(|&id| builder[id].array().clone()).collect();
    check_results(call, &given).map_err(|reason| refuse(builder, reason))?;
    if call.result.as_array().is_some() { Ok(Some(results[0])) } else { builder.add(Op::Tuple, &results).map(Some) }
}

/// An `info`: the first position, from 1, at which the last dimension of `flags` is true, or else 0.
fn first_true(flags: Term<'_>) -> Term<'_> {
    let (dims, none) = (flags.dims(), f64::from(i32::MAX));
    let positions = flags.formula.iota(S32, &dims, dims.len() - 1) + 1.0;
    let first = flags.select(positions, none).reduce(BinaryOp::Minimum, none, &[dims.len() - 1]);
    first.ne(none).select(first, 0.0)
}

impl<'f> Site<'f> {
    fn factor(&self, factorization: Factorization) -> Results<'f> {
        Ok(self.apply(factorization.op(&self.shapes)?, self.operands.len())?.unbundle())
    }

    /// An op on the first `count` operands, which hold matrices.
    fn apply(&self, op: Op, count: usize) -> Result<Term<'f>, String> {
        infer_arrays(&op, self.shapes.iter().take(count).map(|&shape| shape.clone()))?;
        Ok(self.formula.add(op, &self.operands[..count]))
    }

    /// Zeros for a result that the routine leaves unwritten.
    fn unwritten(&self, result: usize) -> Result<Term<'f>, String> {
        let shape = self.call.result.parts().get(result).and_then(Shape::as_array);
        let shape = shape.ok_or_else(|| format!("it needs an array as result {result}"))?;
        Ok(self.formula.filled(shape.element, &shape.dims, 0.0))
    }

    /// The `info` of a routine that cannot fail, once its operands have been checked.
    fn success(&self) -> Term<'f> {
        let dims = &self.shapes[0].dims;
        self.formula.filled(S32, &dims[..dims.len() - 2], 0.0)
    }

    fn is_lower(&self) -> Result<bool, String> {
        Ok(self.settings.letter("uplo", "LU")? == 'L')
    }

    fn potrf(&self) -> Results<'f> {
        let lower = self.is_lower()?;
        let factor = self.apply(Op::Cholesky { lower }, self.operands.len())?;
        let dims = factor.dims();
        let [row, column] = [2, 1].map(|from_end| self.formula.iota(S32, &dims, dims.len() - from_end));
        let is_written = if lower { row.ge(column) } else { row.le(column) };
        Ok(vec![is_written.select(factor, self.operands[0]), first_true(factor.diagonal(0, 0).is_nan())])
    }

    fn trsm(&self) -> Results<'f> {
        let solve = TriangularSolve {
            left_side: self.settings.letter("side", "LR")? == 'L',
            lower: self.is_lower()?,
            unit_diagonal: self.settings.letter("diag", "UN")? == 'U',
            transposition: match self.settings.letter("trans_x", "NTC")? {
                'N' => Transposition::None,
                'T' => Transposition::Transpose,
                _ => Transposition::Adjoint,
            },
        };
        let x = self.apply(Op::TriangularSolve(solve), 2)?;
        match self.operands[2..] {
            [] => Ok(vec![x]),
            // Older exports pass a scale.
            [scale] => Ok(vec![x * scale.broadcast(&x.dims(), &[])]),
            _ => Err("it takes 2 or 3 operands".into()),
        }
    }

    fn getrf(&self) -> Results<'f> {
        let results = self.factor(Factorization::Lu)?;
        Ok(vec![results[0], results[1] + 1.0, first_true(results[0].diagonal(0, 0).eq(0.0))])
    }

    fn ormqr(&self) -> Results<'f> {
        let (left, adjoint) = (self.settings.flag("left")?, self.settings.flag("transpose")?);
        self.factor(Factorization::ApplyQ { left, adjoint })
    }

    fn gehrd(&self) -> Results<'f> {
        let results = self.factor(Factorization::Hessenberg)?;
        self.settings.require("low", 1)?;
        self.settings.require("high", results[0].sizes::<1>()[0])?;
        Ok([results, vec![self.success()]].concat())
    }

    fn sytrd(&self) -> Results<'f> {
        Ok([self.factor(Factorization::Tridiagonal { lower: self.is_lower()? })?, vec![self.success()]].concat())
    }

    fn syevd(&self) -> Results<'f> {
        let results = self.factor(Factorization::Eigh { lower: self.is_lower()? })?;
        Ok(vec![results[0], results[1], first_true(results[1].is_nan())])
    }

    fn gesdd(&self) -> Results<'f> {
        let mode = self.settings.letter("mode", "ASN")?;
        let found = self.factor(Factorization::Svd { vectors: mode != 'N', full: mode == 'A' })?;
        let [u, vh] = if mode == 'N' { [self.unwritten(2)?, self.unwritten(3)?] } else { [found[1], found[2]] };
        Ok(vec![self.operands[0], found[0], u, vh, first_true(found[0].is_nan())])
    }

    fn geev(&self) -> Results<'f> {
        let is_wanted = |name| self.settings.letter(name, "NV").map(|letter| letter == 'V');
        let (left, right) = (is_wanted("compute_left")?, is_wanted("compute_right")?);
        let found = self.factor(Factorization::Eig { left, right })?;
        let mut results = if self.shapes[0].element.is_complex() { vec![found[0]] } else { found[0].parts().into() };
        for (is_wanted, position) in [(left, 1), (right, found.len() - 1)] {
            results.push(if is_wanted { found[position] } else { self.unwritten(results.len())? });
        }
        results.push(first_true(found[0].is_nan()));
        Ok(results)
    }

    fn gees(&self) -> Results<'f> {
        self.settings.letter("sort", "N")?;
        let vectors = self.settings.letter("mode", "NV")? == 'V';
        let found = self.factor(Factorization::Schur { vectors })?;
        let (form, diagonal) = (found[0], found[0].diagonal(0, 0));
        let mut results = vec![form, if vectors { found[1] } else { self.unwritten(1)? }, diagonal];
        if !form.element().is_complex() {
            // A 2 x 2 block holds a conjugate pair.
            let roots = form.diagonal(1, 0).abs().sqrt() * form.diagonal(0, 1).abs().sqrt();
            let (roots, last) = (roots.resized(&diagonal.dims()), diagonal.dims().len() - 1);
            results.push(roots - roots.shifted(last, 1));
        }
        results.extend([self.success(), first_true(diagonal.is_nan())]);
        Ok(results)
    }

    fn solve_tridiagonal(&self, perturb: bool) -> Result<Solution<'f>, String> {
        let (b, batch, [order, columns]) = matrices(self.shapes.get(3).copied())?;
        let array = |sizes: &[usize]| ArrayShape::new(b.element, &[batch, sizes].concat());
        check_operands(&self.shapes, &[array(&[order]), array(&[order]), array(&[order]), array(&[order, columns])])?;
        Ok(tridiagonal::solve([0, 1, 2].map(|index| self.operands[index]), self.operands[3], perturb))
    }

    fn gtsv(&self) -> Results<'f> {
        let Solution { u: [diagonal, above, farther], x } = self.solve_tridiagonal(false)?;
        Ok(vec![farther.shifted(farther.dims().len() - 1, 1), diagonal, above, x, first_true(diagonal.eq(0.0))])
    }

    fn tridiagonal_solve(&self) -> Results<'f> {
        let Solution { u: [diagonal, ..], x } = self.solve_tridiagonal(self.settings.flag("perturb")?)?;
        let (dims, is_regular) = (x.dims(), first_true(diagonal.eq(0.0)).eq(0.0));
        let is_regular = is_regular.broadcast(&dims, &Vec::from_iter(0..dims.len() - 2));
        Ok(vec![x.on_parts(|part| is_regular.select(part, f64::NAN))])
    }
}
