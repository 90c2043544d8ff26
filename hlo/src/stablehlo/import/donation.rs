//! Donated arguments, as aliases.

use std::ops::Range;

use super::site::Site;
use crate::{Alias, ArrayShape, Module, Result, Shape};

/// Adds the aliases that the arguments of the entry function ask for, in order of parameters.
pub fn add_aliases(function: Site, module: &mut Module) -> Result<()> {
    let entry = module.entry.clone();
    let (parameters, parameter_runs) = flatten(entry.parameters().iter().map(|&id| &entry[id].shape));
    let (results, result_runs) = flatten(entry.result_shape().parts().iter());
    let (mut is_taken, mut donors) = (vec![false; result_runs.len()], Vec::new());

    for (number, (attributes, run)) in function.items("arg_attrs")?.iter().zip(parameter_runs).enumerate() {
        let argument = function.within("arg_attrs", attributes)?;
        if let Some(output) = argument.optional("tf.aliasing_output", Site::natural)? {
            let refuse =
                |fault| function.invalid(format!("argument {number} is aliased to result {output}, which {fault}"));
            let outputs = result_runs.get(output).ok_or_else(|| refuse("does not exist"))?.clone();
            let size = |shape: &&ArrayShape| shape.device_bytes();
            if !parameters[run.clone()].iter().map(size).eq(results[outputs.clone()].iter().map(size)) {
                return Err(refuse("has another size"));
            }
            if std::mem::replace(&mut is_taken[output], true) {
                return Err(refuse("already has an alias"));
            }
            module.aliases.extend(run.zip(outputs).map(|(parameter, result)| Alias { parameter, result }));
        } else if argument.flag("jax.buffer_donor")? {
            donors.extend(run);
        }
    }
    module.donate(&donors);
    module.aliases.sort_unstable_by_key(|alias| alias.parameter);
    Ok(())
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
