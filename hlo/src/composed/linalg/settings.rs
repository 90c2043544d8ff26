//! Reading the settings of a custom call, which are a flat dictionary in MLIR's syntax.

pub struct Settings<'a>(&'a str);

impl<'a> Settings<'a> {
    pub fn new(config: &'a [u8]) -> Self {
        Self(str::from_utf8(config).unwrap_or_default().trim().trim_start_matches('{').trim_end_matches('}'))
    }

    /// The value that `read` makes of a setting's text, without its type.
    fn read<T>(&self, name: &str, expected: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T, String> {
        let mut entries = self.0.split(',').filter_map(|entry| entry.split_once('='));
        let value = entries.find(|(key, _)| key.trim() == name).and_then(|(_, value)| value.split(':').next());
        value.and_then(|value| read(value.trim())).ok_or_else(|| format!("its setting `{name}` must be {expected}"))
    }

    pub fn flag(&self, name: &str) -> Result<bool, String> {
        self.read(name, "true or false", |text| text.parse().ok())
    }

    /// One of the `allowed` letters, given by its code.
    pub fn letter(&self, name: &str, allowed: &str) -> Result<char, String> {
        let read = |text: &str| text.parse::<u8>().ok().map(char::from).filter(|&letter| allowed.contains(letter));
        self.read(name, &format!("the code of a letter of \"{allowed}\""), read)
    }

    /// Refuses any value but this one.
    pub fn require(&self, name: &str, value: usize) -> Result<(), String> {
        self.read(name, &value.to_string(), |text| (text.parse() == Ok(value)).then_some(()))
    }
}
