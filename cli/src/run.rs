//! Running a program once.

use xlift::inspect::{Checks, difference};
use xlift::{Buffer, Client, Error, Location, Result};

use crate::arguments::{EVALUATOR, Run};
use crate::feeds::{self, Infeed};
use crate::job::Job;
use crate::source::SourceFile;
use crate::summary;

/// Saves the files that are asked for, and returns what is to be printed.
pub fn run(options: &Run, file: &mut SourceFile) -> Result<String> {
    let mut client = options.program.backend.client()?;
    let mut reference = options.compare.as_deref().map(Client::named).transpose()?;
    if let Some(other) = reference.as_mut().filter(|_| client.backend_name() == EVALUATOR) {
        std::mem::swap(&mut client, other);
    }
    let mut job = Job::load(file, &options.program)?;
    file.release_if_large();
    job.makes_up_inputs = options.random_inputs;
    let checks = Checks { nans: options.check_nans, reference: reference.clone(), tolerance: options.tolerance };
    let executable = client.compile_checked(&job.module, checks)?;
    if let Some(output) = &options.output {
        output.check_room(executable.results().len())?;
    }
    let mut arguments = job.arguments(&client)?;
    let infeed = Infeed::attach(&client, &options.infeed.files, false);
    let work = || Ok((executable.run_donating(arguments.iter_mut().map(Buffer::donate))?, infeed.report()?));
    let ((results, unread), written) = feeds::draining(&client, options.outfeed.as_ref(), work)?;
    let agreed =
        reference.map(|reference| compare(&client, &results, &reference, &job, options.tolerance)).transpose()?;

    let results = results.iter().map(Buffer::to_literal);
    let shown = match &options.output {
        Some(output) => output.write(results).map(|()| String::new()),
        None => results
            .enumerate()
            .map(|(number, it)| Ok(format!("result {number}: {}\n", summary::describe(&it?))))
            .collect(),
    };
    Ok(unread + &written + &shown? + &agreed.unwrap_or_default())
}

/// Kernels are compared after the passes, so only a whole run of the reference can show a fault in those.
fn compare(
    client: &Client,
    results: &[Buffer],
    reference: &Client,
    job: &Job,
    tolerance: Option<f64>,
) -> Result<String> {
    let (first, second, module) = (client.backend_name(), reference.backend_name(), &job.module);
    let kernels = format!("{first} and {second} agree on every kernel");
    if module.entry.has_effects() {
        return Ok(format!("{kernels}; the program has effects, so it was not run twice to compare its results\n"));
    }
    let expected = reference.compile(module)?.run(&job.arguments(reference)?)?;
    for (number, (found, expected)) in results.iter().zip(expected).enumerate() {
        let sides = [(first, &found.to_literal()?), (second, &expected.to_literal()?)];
        if let Some(difference) = difference(module, sides, tolerance) {
            let cause = "Either small differences have grown from step to step, or a pass is at fault";
            let finding = format!("{kernels}, but not on result {number}: {difference}. {cause}");
            return Err(Error::Check { location: Location::default(), finding });
        }
    }
    Ok(format!("{kernels}, and on the results\n"))
}
