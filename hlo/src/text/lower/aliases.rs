//! `input_output_alias` and `buffer_donor`.

use rustc_hash::FxHashMap;

use crate::text::parse::{Attributes, Scanner};
use crate::verify::verify_aliases;
use crate::{Alias, Dims, Module, Result, Shape};

/// The arrays in a shape, by the tuple indices that lead to them.
struct Arrays {
    shape: Shape,
    positions: FxHashMap<Dims, usize>,
}

impl Arrays {
    fn new(shape: Shape, paths: Vec<Dims>) -> Self {
        Self { shape, positions: paths.into_iter().zip(0..).collect() }
    }

    /// The position of the array at a path. A token or a tuple has no buffer to give.
    fn find(&self, path: &Dims, what: &str, at: Scanner) -> Result<Option<usize>> {
        let exists = path.iter().try_fold(&self.shape, |shape, &index| match shape {
            Shape::Tuple(parts) => parts.get(index),
            Shape::Array(_) | Shape::Token => None,
        });
        exists.map(|_| self.positions.get(path).copied()).ok_or_else(|| at.error(format!("there is no such {what}")))
    }

    /// `(number, {path})`, which may end with a kind of alias.
    fn parameter(&self, scanner: &mut Scanner) -> Result<Option<usize>> {
        let start = *scanner;
        scanner.expect("(")?;
        let mut path = Dims::from_slice(&[scanner.integer()?]);
        scanner.expect(",")?;
        path.extend(scanner.numbers::<Dims>()?);
        if scanner.eat(",") {
            scanner.choice(&["may-alias", "must-alias"], |kind| kind)?;
        }
        scanner.expect(")")?;
        self.find(&path, "parameter", start)
    }
}

pub fn add(module: &mut Module, attributes: &Attributes) -> Result<()> {
    let parameters = Arrays::new(module.parameter_tuple(), module.parameter_paths());
    let results = Arrays::new(module.entry.result_shape().clone(), module.result_paths());
    attributes.optional("input_output_alias", |scanner| {
        let start = *scanner;
        scanner.each(["{", "}"], |scanner| {
            let start = *scanner;
            let result = results.find(&scanner.numbers()?, "result", start)?;
            scanner.expect(":")?;
            let pair = parameters.parameter(scanner)?.zip(result);
            module.aliases.extend(pair.map(|(parameter, result)| Alias { parameter, result }));
            Ok(())
        })?;
        verify_aliases(module).map_err(|error| start.error(error.to_string()))
    })?;
    let donors = |scanner: &mut Scanner| scanner.list(["{", "}"], |scanner| parameters.parameter(scanner));
    let donors: Vec<_> = attributes.optional("buffer_donor", donors)?.unwrap_or_default();
    module.donate(&donors.into_iter().flatten().collect::<Vec<_>>());
    Ok(())
}
