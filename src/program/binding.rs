//! Matching the arrays of files to a program's parameters, by name.

use std::collections::{HashMap, HashSet};

use crate::arrays::some_of;
use crate::{Port, Result, Signature, StoredArray};

/// Which parameter of a program takes which array. Nothing has been read yet.
///
/// Names are compared as lists of words, between dots, slashes, brackets and quotes. An array's name is that of its
/// parameter, with or without the name of the argument: `params['dense'][0]` takes `dense.0` or `params/dense/0`.
#[derive(Clone, Debug)]
pub struct Binding {
    /// For each parameter, its array if it has one, [fitted](StoredArray::fitted) to it.
    pub parameters: Vec<Option<StoredArray>>,
    /// The arrays that name no parameter.
    pub unused: Vec<StoredArray>,
}

impl Binding {
    /// Fails if an array could be meant for two parameters, if two name the same one, or if one does not fit.
    pub fn new(signature: &Signature, arrays: impl IntoIterator<Item: AsRef<StoredArray>>) -> Result<Self> {
        let (ports, arrays) = (&signature.parameters, Vec::from_iter(arrays));
        let mut binding = Self { parameters: vec![None; ports.len()], unused: Vec::new() };
        let Some(first) = arrays.first() else { return Ok(binding) };
        if !ports.is_empty() && ports.iter().all(|port| port.name.is_none()) {
            return Err(first.as_ref().error(
                "the program has no names to bind arrays by: lower it with `debug_info=True`, or pass them in order",
            ));
        }
        let index = Index::new(ports, arrays.iter().map(|array| words(array.as_ref().name())).collect());
        for array in arrays.iter().map(AsRef::as_ref) {
            match index.candidates(array.name())[..] {
                [] => binding.unused.push(array.clone()),
                [number] => {
                    let role = ports[number].mention(number);
                    if let Some(rival) = binding.parameters[number].replace(array.fitted(&ports[number], &role)?) {
                        return Err(array.error(format!("{role} already has an array, from {rival}")));
                    }
                }
                ref several => {
                    let names = some_of(several.iter().map(|&number| ports[number].mention(number)));
                    return Err(array.error(format!("the name fits each of {names}: use their full names as keys")));
                }
            }
        }
        Ok(binding)
    }

    /// The numbers of the parameters that have no array.
    pub fn unbound(&self) -> impl Iterator<Item = usize> {
        (0..self.parameters.len()).filter(|&number| self.parameters[number].is_none())
    }

    /// Fails if an array is unused, as happens with the weights of another model.
    pub fn check_all_used(&self, signature: &Signature) -> Result<()> {
        let Some((first, others)) = self.unused.split_first() else { return Ok(()) };
        let others = match others {
            [] => String::new(),
            _ => format!(", nor {}", some_of(others.iter().map(|array| format!("`{}`", array.name())))),
        };
        let (name, free) = (first.name(), mention_all(signature, self.unbound()));
        Err(first.error(format!("no parameter takes `{name}`{others}; those without an array are {free}")))
    }
}

/// Some parameters by their names, or else by their numbers.
pub(crate) fn mention_all(signature: &Signature, numbers: impl IntoIterator<Item = usize>) -> String {
    let name = |number: usize| signature.parameters[number].name.as_ref().map(|name| format!("`{name}`"));
    some_of(numbers.into_iter().map(|number| name(number).unwrap_or_else(|| format!("parameter {number}"))))
}

type Words<'a> = Vec<&'a str>;

fn words(name: &str) -> Words<'_> {
    name.split(['.', '/', '[', ']', '\'', '"']).filter(|word| !word.is_empty()).collect()
}

/// The parameters that each name could stand for.
struct Index<'a> {
    by_words: HashMap<Words<'a>, Vec<usize>>,
    /// Names with subscripts, which tell `p['a.b']` from `p['a']['b']`.
    by_spelling: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Index<'a> {
    /// A parameter whose full name is among the `keys` answers to no shorter one.
    fn new(ports: &'a [Port], keys: HashSet<Words>) -> Self {
        let mut index = Self { by_words: HashMap::new(), by_spelling: HashMap::new() };
        for (number, name) in ports.iter().enumerate().filter_map(|(at, port)| Some((at, port.name.as_deref()?))) {
            let all = words(name);
            let most_skipped = match all.first() {
                _ if keys.contains(&all) => 0,
                // `*args` and `**kwargs` take two words to name an argument.
                Some(&"args" | &"kwargs") => 2,
                _ => 1,
            };
            for skipped in (0..all.len()).take(most_skipped + 1) {
                index.by_words.entry(all[skipped..].to_vec()).or_default().push(number);
            }
            if name.contains('[') {
                index.by_spelling.entry(name).or_default().push(number);
            }
        }
        index
    }

    fn candidates(&self, key: &'a str) -> &[usize] {
        self.by_spelling.get(key).or_else(|| self.by_words.get(&words(key))).map_or(&[], Vec::as_slice)
    }
}
