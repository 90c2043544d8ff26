//! The type in which a product of different types is taken.

use crate::ElementType;

/// The widest of the types, with complex numbers above floats, and floats above integers. Where it takes both of two
/// narrow floats, neither of which holds the other, `f32` holds both.
pub(crate) fn common_type(types: [ElementType; 3]) -> ElementType {
    let width = |ty: &ElementType| (ty.is_float(), *ty != ElementType::Pred, ty.bits());
    let parts = types.map(ElementType::real);
    let widest = parts.into_iter().fold(parts[0], |widest, ty| std::cmp::max_by_key(widest, ty, width));
    let has_rival = parts.iter().any(|ty| ty.is_float() && *ty != widest && ty.bits() == widest.bits());
    let real = if has_rival { ElementType::F32 } else { widest };
    real.complex().filter(|_| types.iter().any(|ty| ty.is_complex())).unwrap_or(real)
}
