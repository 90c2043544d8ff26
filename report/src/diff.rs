//! What changed between two HLO texts.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, ChangeTag, DiffOp, capture_diff_slices_deadline, group_diff_ops};

const CONTEXT_LINES: usize = 2;
/// A longer line is nearly always a large constant.
const LINE_BYTES: usize = 400;
/// Texts of more lines get only so long to find a short diff, and after that a longer one is made.
const PATIENT_LINES: usize = 12_000;
const PATIENCE: Duration = Duration::from_secs(2);

/// The hunks of a unified diff. Removing one instruction renumbers all later ones, so lines that differ only in the
/// numbers of their names count as unchanged, unless nothing else differs. They are shown as they are afterwards.
pub fn diff(before: &str, after: &str) -> String {
    let [old, new] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let hunks = |key: fn(&str) -> String| {
        let [old, new] = [&old, &new].map(|lines| lines.iter().map(|line| key(line)).collect::<Vec<_>>());
        let deadline = (old.len() + new.len() > PATIENT_LINES).then(|| Instant::now() + PATIENCE);
        group_diff_ops(capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline), CONTEXT_LINES)
    };
    let hunks = Some(hunks(without_numbers)).filter(|hunks| !hunks.is_empty()).unwrap_or_else(|| hunks(str::to_owned));
    let mut text = String::new();
    for hunk in hunks {
        let span = |range: fn(&DiffOp) -> std::ops::Range<usize>| {
            let (start, end) = (range(&hunk[0]).start, range(&hunk[hunk.len() - 1]).end);
            format!("{},{}", start + 1, end.saturating_sub(start))
        };
        _ = writeln!(text, "@@ -{} +{} @@", span(DiffOp::old_range), span(DiffOp::new_range));
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            let line =
                change.new_index().filter(|_| change.tag() == ChangeTag::Equal).map_or(change.value(), |at| new[at]);
            text += &format!("{}{}", change.tag(), shorten(&format!("{line}\n")));
        }
    }
    text
}

/// The text, with its long lines cut.
pub fn shorten(text: &str) -> String {
    let cut = |line: &str| match line.len() {
        ..=LINE_BYTES => format!("{line}\n"),
        _ => format!("{} ...\n", &line[..line.floor_char_boundary(LINE_BYTES)]),
    };
    text.lines().map(cut).collect()
}

/// A line with `add` for each name such as `add.12`.
fn without_numbers(line: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let mut plain = String::with_capacity(line.len());
    for piece in line.split_inclusive(|c| !is_in_name(c)) {
        let word = piece.trim_end_matches(|c| !is_in_name(c));
        let stem = word.rsplit_once('.').filter(|_| word.starts_with(char::is_alphabetic));
        plain += stem.filter(|(_, number)| number.parse::<u64>().is_ok()).map_or(word, |(stem, _)| stem);
        plain += &piece[word.len()..];
    }
    plain
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    #[test]
    fn renumbering_is_no_change_unless_it_is_the_only_one() {
        let before = "x.0 = in\ndead.1 = abs(x.0)\nc.2 = 0.5\nadd.3 = add(x.0, c.2)\nneg.4 = neg(add.3)\nout.5 = neg.4";
        let after = "x.0 = in\nc.1 = 0.5\nadd.2 = add(x.0, c.1)\nneg.3 = neg(add.2)\nout.4 = neg.3";
        assert_snapshot!(diff(before, after), @r"
        @@ -1,4 +1,3 @@
         x.0 = in
        -dead.1 = abs(x.0)
         c.1 = 0.5
         add.2 = add(x.0, c.1)
        ");
        assert_eq!(diff("a = 0.5\nb.1", "a = 0.25\nb.2"), "@@ -1,2 +1,2 @@\n-a = 0.5\n+a = 0.25\n b.2\n");
        assert_eq!(diff("f(a.1)", "f(a.2)"), "@@ -1,1 +1,1 @@\n-f(a.1)\n+f(a.2)\n");
        assert_eq!(diff(before, before), "");
    }
}
