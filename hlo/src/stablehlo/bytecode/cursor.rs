//! The numbers, lists and sections that bytecode is made of.

/// Why bytes cannot be read, as a sentence. It is boxed to keep the result of each number small.
pub type Fault = Box<str>;
pub type Read<T = ()> = Result<T, Fault>;

/// A stretch of the input, which is consumed from the front.
#[derive(Clone, Copy, Default)]
pub struct Cursor<'s> {
    rest: &'s [u8],
    /// The offset in the file at which the stretch ends.
    end: usize,
}

impl<'s> Cursor<'s> {
    /// A cursor over bytes that start at this offset in their file.
    pub fn new(bytes: &'s [u8], offset: usize) -> Self {
        Self { rest: bytes, end: offset + bytes.len() }
    }

    pub fn rest(self) -> &'s [u8] {
        self.rest
    }

    pub fn offset(self) -> usize {
        self.end - self.rest.len()
    }

    pub fn is_empty(self) -> bool {
        self.rest.is_empty()
    }

    #[cold]
    pub fn fault(self, reason: impl AsRef<str>) -> Fault {
        format!("invalid bytecode at byte {}: {}", self.offset(), reason.as_ref()).into()
    }

    /// Splits off the next `length` bytes.
    #[inline]
    pub fn take(&mut self, length: usize) -> Read<Self> {
        let Some((taken, rest)) = self.rest.split_at_checked(length) else { return Err(self.cut_short(length)) };
        self.rest = rest;
        Ok(Self { rest: taken, end: self.offset() })
    }

    #[cold]
    fn cut_short(self, length: usize) -> Fault {
        self.fault(format!("it is cut short (bytes needed: {length}, left: {})", self.rest.len()))
    }

    #[inline]
    pub fn byte(&mut self) -> Read<u8> {
        Ok(self.take(1)?.rest[0])
    }

    /// An integer whose first byte has a trailing zero for each byte that follows.
    #[inline]
    pub fn unsigned(&mut self) -> Read<u64> {
        let first = self.byte()?;
        if first & 1 == 1 {
            return Ok(u64::from(first >> 1));
        }
        let more = first.trailing_zeros();
        let high = self.take(more as usize)?.rest.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        Ok(if first == 0 { high } else { (high << 8 | u64::from(first)) >> (more + 1) })
    }

    /// An integer whose low bit is its sign.
    pub fn signed(&mut self) -> Read<i64> {
        let bits = self.unsigned()?;
        Ok((bits >> 1) as i64 ^ -((bits & 1) as i64))
    }

    pub fn float(&mut self) -> Read<f64> {
        Ok(f64::from_bits(self.signed()? as u64))
    }

    /// An index or a length.
    #[inline]
    pub fn natural(&mut self) -> Read<usize> {
        Ok(self.unsigned()?.try_into().unwrap_or(usize::MAX))
    }

    /// An index or a length, above a flag in the low bit.
    pub fn flagged(&mut self) -> Read<(usize, bool)> {
        let bits = self.natural()?;
        Ok((bits >> 1, bits & 1 == 1))
    }

    /// A length, and that many bytes.
    pub fn blob(&mut self) -> Read<Self> {
        let length = self.natural()?;
        self.take(length)
    }

    /// A count, and that many items. Each takes a byte at least, so a false count fails before it costs memory.
    pub fn list<T, L: Default + Extend<T>>(&mut self, mut item: impl FnMut(&mut Self) -> Read<T>) -> Read<L> {
        // Lists nest, and in a debug build `collect` would put twenty more frames on the stack at each level.
        let mut items = L::default();
        for _ in 0..self.natural()? {
            items.extend([item(self)?]);
        }
        Ok(items)
    }

    /// The id and the contents of a section. It may be padded to an alignment, which counts from the offset `origin`.
    pub fn section(&mut self, origin: usize) -> Read<(u8, Self)> {
        const IS_ALIGNED: u8 = 0x80;
        let (id, length) = (self.byte()?, self.natural()?);
        if id & IS_ALIGNED != 0 {
            let alignment = self.natural()?;
            if !alignment.is_power_of_two() {
                return Err(self.fault(format!("a section's alignment is {alignment}")));
            }
            self.take((self.offset() - origin).wrapping_neg() & (alignment - 1))?;
        }
        Ok((id & !IS_ALIGNED, self.take(length)?))
    }

    /// The entry of a table that an index, just read, refers to.
    #[inline]
    pub fn entry<'t, T>(self, table: &'t [T], index: usize, kind: &str) -> Read<&'t T> {
        table.get(index).ok_or_else(|| self.fault(format!("there is no {kind} number {index}")))
    }

    /// A name that was just read.
    pub fn name(self, bytes: &'s [u8]) -> Read<&'s str> {
        str::from_utf8(bytes).map_err(|_| self.fault("a name is not UTF-8"))
    }
}
