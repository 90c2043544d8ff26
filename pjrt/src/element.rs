//! `PJRT_Buffer_Type`.

use xlift::ElementType::{self, *};

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct BufferType(u32);

/// The types in the order of their codes. The gaps are the invalid type, the token and the two 1-bit integers.
#[rustfmt::skip]
const BY_CODE: &[Option<ElementType>] = &[
    None, Some(Pred), Some(S8), Some(S16), Some(S32), Some(S64), Some(U8), Some(U16), Some(U32), Some(U64),
    Some(F16), Some(F32), Some(F64), Some(BF16), Some(C64), Some(C128),
    Some(F8E5M2), Some(F8E4M3FN), Some(F8E4M3B11FNUZ), Some(F8E5M2FNUZ), Some(F8E4M3FNUZ), Some(S4), Some(U4), None,
    Some(S2), Some(U2), Some(F8E4M3), Some(F8E3M4), Some(F8E8M0FNU), Some(F4E2M1FN), None, None,
    Some(F6E2M3FN), Some(F6E3M2FN),
];

impl BufferType {
    pub const TOKEN: Self = Self(23);

    pub fn of(element: ElementType) -> Self {
        Self(BY_CODE.iter().position(|&known| known == Some(element)).unwrap_or(0) as u32)
    }

    pub fn element(self) -> Result<ElementType> {
        let known = BY_CODE.get(self.0 as usize).copied().flatten();
        known.ok_or_else(|| Error::unimplemented(format!("xlift has no arrays of PJRT_Buffer_Type {}", self.0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_has_a_code_of_its_own() {
        for &element in ElementType::ALL {
            assert_eq!(BufferType::of(element).element().unwrap(), element);
        }
        assert_eq!([F32, S4, F4E2M1FN, F6E3M2FN].map(|element| BufferType::of(element).0), [11, 21, 29, 33]);
        assert!(BufferType::TOKEN.element().is_err() && BufferType(34).element().is_err());
    }
}
