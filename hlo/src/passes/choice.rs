//! Running some of the passes, for people who want to see what each does.

use std::time::{Duration, Instant};

use super::{PASSES, Pass, Target, canonical, flatten, fusion, run};
use crate::{Error, Module, Result};

const FUSE: &str = "fuse";

/// The names of the passes, in the order that they run.
pub fn pass_names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|&(name, _)| name)
}

/// Which passes run. They keep their order, and by default all do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// If given, the only ones.
    pub only: Option<Vec<String>>,
    /// Those that are left out.
    pub skip: Vec<String>,
    /// If given, the last.
    pub last: Option<String>,
}

/// What one pass made.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The pass.
    pub name: &'static str,
    /// How long it took.
    pub time: Duration,
    /// The module after it.
    pub module: Module,
}

/// A module after each of the chosen passes. Its fusions have [notes](crate::op::Notes).
#[derive(Clone, Debug)]
pub struct Trail {
    /// The module before any.
    pub start: Module,
    /// The passes that ran.
    pub outcomes: Vec<Outcome>,
}

impl Trail {
    /// Runs the chosen passes on a verified module. Fails if one needs a pass that was left out, for this module.
    pub fn new(module: &Module, target: &Target, choice: &Choice) -> Result<Self> {
        let mut named = choice.only.iter().flatten().chain(&choice.skip).chain(&choice.last);
        if let Some(unknown) = named.find(|name| !pass_names().any(|known| known == *name)) {
            let known = pass_names().collect::<Vec<_>>().join(", ");
            return Err(Error::InvalidArgument(format!("there is no pass `{unknown}`: choose among {known}")));
        }
        let end = pass_names().position(|name| Some(name) == choice.last.as_deref());
        let passes = &PASSES[..end.map_or(PASSES.len(), |last| last + 1)];
        let is_in = |names: &[String], name| names.iter().any(|listed| listed == name);
        let is_chosen = |name| choice.only.as_ref().is_none_or(|only| is_in(only, name)) && !is_in(&choice.skip, name);

        let mut trail = Self { start: module.clone(), outcomes: Vec::new() };
        for (position, &(name, pass)) in passes.iter().enumerate() {
            if is_chosen(name) {
                trail.apply(name, pass, target)?;
                continue;
            }
            let mut later = passes[position..].iter().map(|&(later, _)| later);
            if let Some(later) = later.find(|&later| is_chosen(later) && relies_on(later, name))
                && pass(&trail.end().entry, target)? != trail.end().entry
            {
                return Err(missing(&format!("the `{later}` pass"), name, "it would change this program"));
            }
        }
        Ok(trail)
    }

    /// A verified module with its calls inlined and its tuples taken apart.
    pub fn flattened(module: &Module) -> Result<Module> {
        Ok(Module { entry: flatten::flatten(&module.entry)?, ..module.clone() })
    }

    /// The module after the last.
    pub fn end(&self) -> &Module {
        self.outcomes.last().map_or(&self.start, |outcome| &outcome.module)
    }

    /// The module after the last, if a backend can plan it. `user` is who wants to, for the error.
    pub fn optimized(&self, user: &str) -> Result<&Module> {
        let is_fused = self.outcomes.iter().any(|outcome| outcome.name == FUSE);
        is_fused.then(|| self.end()).ok_or_else(|| missing(user, FUSE, "kernels are made from fusions"))
    }

    fn apply(&mut self, name: &'static str, mut pass: Pass, target: &Target) -> Result<()> {
        let has_run = |pass| self.outcomes.iter().any(|outcome| outcome.name == pass);
        let takes_canonical = pass_names().skip_while(|&earlier| earlier != "prune").skip(1).any(|later| later == name);
        if takes_canonical && !(has_run("simplify") && has_run("prune")) {
            let refuse = |flaw: canonical::Flaw| missing(&format!("the `{name}` pass"), flaw.pass, &flaw.text);
            canonical::check(&self.end().entry).map_err(refuse)?;
        }
        if name == FUSE {
            pass = |entry, target| fusion::fuse(entry, target, true);
        }
        let start = Instant::now();
        let module = run(&[(name, pass)], self.end(), target)?;
        self.outcomes.push(Outcome { name, time: start.elapsed(), module });
        Ok(())
    }
}

/// Whether a pass cannot take what an earlier one removes. Those after `prune` also check their input.
fn relies_on(later: &str, earlier: &str) -> bool {
    earlier == "flatten" || (matches!(earlier, "pad" | "expand") && !later.ends_with("prune"))
}

fn missing(user: &str, pass: &str, why: &str) -> Error {
    Error::InvalidArgument(format!("{user} needs the `{pass}` pass, which was left out: {why}"))
}
