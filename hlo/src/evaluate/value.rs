//! The results of instructions.

use std::rc::Rc;

use crate::{Literal, Shape};

/// A value of any [`Shape`]. Cloning is cheap.
#[derive(Clone)]
pub(super) enum Value {
    Array(Literal),
    Tuple(Rc<[Value]>),
    Token,
}

impl Value {
    /// The array that inference has shown this to be.
    pub fn into_array(self) -> Literal {
        let Self::Array(array) = self else { unreachable!("the value is an array") };
        array
    }

    /// The parts of a tuple, or else this value alone.
    pub fn parts(&self) -> &[Value] {
        match self {
            Self::Tuple(parts) => parts,
            Self::Array(_) | Self::Token => std::slice::from_ref(self),
        }
    }

    /// Every array in the values, depth first.
    pub fn flatten(values: Vec<Value>) -> Vec<Literal> {
        let mut arrays = Vec::with_capacity(values.len());
        for value in values {
            match value {
                Self::Array(array) => arrays.push(array),
                Self::Tuple(parts) => arrays.extend(Self::flatten(parts.to_vec())),
                Self::Token => {}
            }
        }
        arrays
    }

    /// Values of these shapes from arrays that come from outside, or a sentence on the `role` that does not fit.
    pub fn unflatten(shapes: &[Shape], arrays: &[Literal], role: &str) -> Result<Vec<Value>, String> {
        let expected: Vec<_> = shapes.iter().flat_map(Shape::arrays).collect();
        if expected.len() != arrays.len() {
            return Err(format!("the number of {role}s must be {}, not {}", expected.len(), arrays.len()));
        }
        for (number, (expected, given)) in expected.into_iter().zip(arrays.iter().map(Literal::shape)).enumerate() {
            if !expected.admits(given) {
                return Err(format!("{role} {number} must be {expected}, not {given}"));
            }
        }
        let mut arrays = arrays.iter();
        Ok(shapes.iter().map(|shape| Self::assemble(shape, &mut arrays)).collect())
    }

    fn assemble(shape: &Shape, arrays: &mut std::slice::Iter<Literal>) -> Self {
        match shape {
            Shape::Array(shape) => {
                let array = arrays.next().expect("the arrays were counted");
                Self::Array(if shape.bounded == 0 { array.reinterpret(shape) } else { array.clone() })
            }
            Shape::Tuple(parts) => Self::Tuple(parts.iter().map(|part| Self::assemble(part, arrays)).collect()),
            Shape::Token => Self::Token,
        }
    }
}
