//! The dotted words after an opcode.

use super::Type;

/// The modifiers that decoding has not yet given a meaning. Any that is left at the end is an error.
pub struct Modifiers<'a>(Vec<&'a str>);

impl<'a> Modifiers<'a> {
    /// Splits `ld.global.f32` into `ld` and the rest.
    pub fn split(word: &'a str) -> (&'a str, Self) {
        let mut parts = word.split('.');
        (parts.next().unwrap_or_default(), Self(parts.collect()))
    }

    /// Takes the first modifier that has a meaning.
    pub fn take<T>(&mut self, meaning: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (index, value) = self.0.iter().enumerate().find_map(|(index, name)| Some((index, meaning(name)?)))?;
        self.0.remove(index);
        Some(value)
    }

    pub fn one_of(&mut self, names: &[&str]) -> Option<&'a str> {
        self.take(|name| names.contains(&name).then_some(name))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(&[name]).is_some()
    }

    pub fn require(&mut self, names: &[&str]) -> Result<&'a str, String> {
        self.one_of(names).ok_or_else(|| format!("expected the modifier .{}", names.join(" or .")))
    }

    pub fn ty(&mut self) -> Result<Type, String> {
        self.take(Type::named).ok_or_else(|| "unknown instruction, or a missing type".into())
    }

    pub fn finish(self) -> Result<(), String> {
        self.0.first().map_or(Ok(()), |name| Err(format!("unknown modifier .{name}")))
    }
}
