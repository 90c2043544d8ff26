//! Donated arguments, as aliases.

use std::collections::VecDeque;
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::site::Site;
use crate::stablehlo::tree::Attribute;
use crate::{Alias, ArrayShape, Computation, Result, Shape};

/// The aliases that the arguments of the entry function ask for, in order of parameters.
pub fn aliases(function: Site, entry: &Computation) -> Result<Vec<Alias>> {
    let Some(Attribute::Array(arguments)) = function.optional("arg_attrs", Site::required)? else {
        return Ok(Vec::new());
    };
    let (parameters, parameter_runs) = flatten(entry.parameters().iter().map(|&id| &entry[id].shape));
    let (results, result_runs) = flatten(entry.result_shape().parts().iter());
    let mut pairing = Pairing { donor_of: vec![None; results.len()], parameters, results, donors: Vec::new() };

    for (number, (attributes, run)) in arguments.iter().zip(parameter_runs).enumerate() {
        let argument = function.within("arg_attrs", attributes)?;
        if let Some(output) = argument.optional("tf.aliasing_output", Site::natural)? {
            let paired =
                result_runs.get(output).ok_or("does not exist").and_then(|outputs| pairing.pair(run, outputs.clone()));
            paired.map_err(|fault| {
                function.invalid(format!("argument {number} is aliased to result {output}, which {fault}"))
            })?;
        } else if argument.flag("jax.buffer_donor")? {
            pairing.donors.extend(run);
        }
    }
    // An update in place is likeliest where the shapes agree.
    pairing.pair_donors_by(|shape| shape);
    pairing.pair_donors_by(ArrayShape::device_bytes);

    let alias = |(result, donor): (usize, &Option<usize>)| donor.map(|parameter| Alias { parameter, result });
    let mut aliases: Vec<_> = pairing.donor_of.iter().enumerate().filter_map(alias).collect();
    aliases.sort_unstable_by_key(|alias| alias.parameter);
    Ok(aliases)
}

/// The arrays in some shapes, and the run of them that belongs to each shape.
fn flatten<'a>(shapes: impl Iterator<Item = &'a Shape>) -> (Vec<&'a ArrayShape>, Vec<Range<usize>>) {
    let (mut arrays, mut runs) = (Vec::new(), Vec::new());
    for shape in shapes {
        let start = arrays.len();
        arrays.extend(shape.arrays());
        runs.push(start..arrays.len());
    }
    (arrays, runs)
}

struct Pairing<'a> {
    parameters: Vec<&'a ArrayShape>,
    results: Vec<&'a ArrayShape>,
    /// The parameter whose buffer each result takes.
    donor_of: Vec<Option<usize>>,
    /// Parameters that may go to any result.
    donors: Vec<usize>,
}

impl<'a> Pairing<'a> {
    /// Pairs two runs of arrays, or says what is wrong with the results.
    fn pair(&mut self, parameters: Range<usize>, results: Range<usize>) -> Result<(), &'static str> {
        let size = |shape: &&ArrayShape| shape.device_bytes();
        if !self.parameters[parameters.clone()].iter().map(size).eq(self.results[results.clone()].iter().map(size)) {
            return Err("has another size");
        }
        let were_free =
            parameters.zip(results).all(|(parameter, result)| self.donor_of[result].replace(parameter).is_none());
        if were_free { Ok(()) } else { Err("already has an alias") }
    }

    /// Gives each donor the first free result with the same key.
    fn pair_donors_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a ArrayShape) -> K) {
        let mut free = FxHashMap::<K, VecDeque<usize>>::default();
        for result in (0..self.results.len()).filter(|&result| self.donor_of[result].is_none()) {
            free.entry(key(self.results[result])).or_default().push_back(result);
        }
        self.donors.retain(|&parameter| {
            let result = free.get_mut(&key(self.parameters[parameter])).and_then(VecDeque::pop_front);
            result.inspect(|&result| self.donor_of[result] = Some(parameter)).is_none()
        });
    }
}
