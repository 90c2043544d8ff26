//! The text of a plan, for people.

use std::fmt::{self, Formatter};

use xlift_hlo::{MemorySpace, Module, Position};

use super::{Buffer, BufferId, Entry, Home, Plan};

impl fmt::Display for BufferId {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl Plan {
    /// Whose memory each buffer is, in words. `module` is the one that was planned.
    pub fn homes(&self, module: &Module) -> Vec<String> {
        let mut donated = vec![String::new(); module.entry.parameters().len()];
        for alias in &module.aliases {
            donated[alias.parameter] = format!(", donated to result {}", alias.result);
        }
        let home = |buffer: &Buffer| match buffer.home {
            Home::Parameter(number) => {
                let name = module.entry[module.entry.parameters()[number]].location.name.as_ref();
                format!(
                    "parameter {number}{}{}",
                    name.map(|name| format!(" `{name}`")).unwrap_or_default(),
                    donated[number]
                )
            }
            Home::Result(number) => format!("result {number}"),
            Home::Constant(_) => "constant".to_owned(),
            Home::Arena(offset) if buffer.shape.memory == MemorySpace::Host => format!("host arena + {offset}"),
            Home::Arena(offset) => format!("arena + {offset}"),
        };
        self.buffers.iter().map(home).collect()
    }

    /// The buffers and the steps, with the reason for each. `module` is the one that was planned.
    pub fn describe<'a>(&'a self, module: &'a Module) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            let (lifetimes, (peak_step, peak_bytes)) = (self.lifetimes(), self.peak());
            let outside = self.ids().filter(|&id| !self.is_temporary(id));
            let outside = outside.filter(|id| self.buffers[id.0].shape.memory == MemorySpace::Device);
            let outside = outside.map(|id| self.bytes(id)).fold(0, usize::saturating_add);
            writeln!(f, "arena: {} bytes", self.arena_bytes)?;
            if let bytes @ 1.. = self.host_arena_bytes() {
                writeln!(f, "host arena: {bytes} bytes")?;
            }
            let when = if peak_bytes > 0 { format!(" at step {peak_step}") } else { String::new() };
            writeln!(
                f,
                "peak: {peak_bytes} bytes live in it{when}, besides {outside} of parameters, results and constants"
            )?;
            for ((id, home), lifetime) in self.ids().zip(self.homes(module)).zip(lifetimes) {
                let (shape, bytes) = (&self.buffers[id.0].shape, self.bytes(id));
                let live = match (&self.buffers[id.0].home, lifetime) {
                    (Home::Arena(_), Some((first, last))) => format!(", live in steps {first} to {last}"),
                    _ => String::new(),
                };
                writeln!(f, "{id}: {shape}, {bytes} bytes, {}{live}", one_line(&home))?;
            }
            writeln!(f)?;
            write_steps(f, &self.outline(), module)
        })
    }
}

fn write_steps(f: &mut Formatter<'_>, entries: &[Entry], module: &Module) -> fmt::Result {
    let width = entries.len().saturating_sub(1).to_string().len();
    let (mut indents, mut cases) = (vec![0; entries.len()], vec![None; entries.len()]);
    for (number, entry) in entries.iter().enumerate() {
        if let Some((parent, case)) = entry.within {
            let is_case = entries[parent].kind == "branch";
            indents[number] = indents[parent] + if is_case { 4 } else { 2 };
            if is_case && cases[parent].replace(case) != Some(case) {
                writeln!(f, "{:1$}case {case}:", "", width + indents[number])?;
            }
        }
        let (indent, name, inputs) = (indents[number], &entry.name, list(&entry.inputs));
        write!(f, "{number:width$}  {:indent$}", "")?;
        match entry.kind {
            "loop" => writeln!(f, "{name}:"),
            "branch" => writeln!(f, "{name} {inputs}:"),
            "test" => writeln!(f, "{name} {inputs}"),
            _ if entry.outputs.is_empty() => writeln!(f, "{name}({inputs})"),
            _ => writeln!(f, "{} = {name}({inputs})", list(&entry.outputs)),
        }?;
        let sources = entry.sources().filter(|_| !matches!(entry.kind, "copy" | "test"));
        for comment in sources.into_iter().chain(entry.notes(module)) {
            writeln!(f, "{:2$}// {}", "", one_line(&comment), width + indent + 4)?;
        }
    }
    Ok(())
}

impl Entry<'_> {
    /// The lines that it came from, as `from model.py:3, 4; layers.py:9`, if any are known.
    pub fn sources(&self) -> Option<String> {
        let own = || Vec::from_iter(self.location().and_then(|location| location.position()));
        let positions = self.origin().map_or_else(own, |origin| origin.sources());
        let file = |lines: &[&Position]| {
            let numbers: Vec<_> = lines.iter().map(|at| at.line.to_string()).collect();
            format!("{}:{}", lines[0].file, numbers.join(", "))
        };
        let files: Vec<_> = positions.chunk_by(|a, b| a.file == b.file).map(file).collect();
        (!files.is_empty()).then(|| format!("from {}", files.join("; ")))
    }
}

/// Text from a program, with nothing in it that could end a line or steer a terminal.
pub fn one_line(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

fn list(buffers: &[BufferId]) -> String {
    buffers.iter().map(BufferId::to_string).collect::<Vec<_>>().join(", ")
}
