//! Damaged text must be refused, or else be a valid module that survives a round trip.

use fastrand::Rng;

use super::stored::EVERY_OP;
use super::*;
use crate::{Error, verify};

/// The forms that xlift reads and never prints.
const OTHER_FORMS: &str = include_str!("other_forms.hlo");

const ODDITIES: [&str; 16] = [
    "0",
    "1",
    "2",
    "-1",
    "65",
    "4294967296",
    "18446744073709551615",
    "é",
    "\"",
    "\\",
    "/*",
    "//",
    "<=",
    "ROOT ",
    "...",
    "()",
];

/// Names, numbers and single marks.
fn tokens(line: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let runs = line.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
    runs.map(|run| str::from_utf8(run).expect("the seeds are ASCII")).collect()
}

fn mutate(rng: &mut Rng, lines: &[Vec<&'static str>]) -> String {
    let mut lines = lines.to_vec();
    let target = rng.usize(..lines.len());
    for _ in 0..rng.usize(1..4) {
        let other = rng.usize(..lines.len());
        let (donor, line) = (lines[other].clone(), &mut lines[target]);
        let (at, from) = (rng.usize(..line.len().max(1)), rng.usize(..=donor.len()));
        let is_like = |token: &&str, like: &str| {
            token.chars().next().map(char::is_alphabetic) == like.chars().next().map(char::is_alphabetic)
        };
        match (rng.usize(..8), line.get(at).copied()) {
            (0, Some(_)) => drop(line.remove(at)),
            (1, _) => line.insert(at, rng.choice(ODDITIES).unwrap()),
            (2, _) => drop(line.splice(at.., donor[from..].iter().copied())),
            (3, _) => lines.swap(target, other),
            (4, Some(_)) => {
                let numbers: Vec<_> = (0..line.len()).filter(|&at| line[at].parse::<i64>().is_ok()).collect();
                line[rng.choice(numbers).unwrap_or(at)] = rng.choice(&ODDITIES[..7]).unwrap();
            }
            // Another instruction's opcode, or its name as an operand.
            (5 | 6, Some(_)) => {
                let opening = |line: &[&str]| (2..line.len()).rfind(|&at| line[at] == "(" && line[at - 2] == " ");
                if let Some((ours, theirs)) = opening(line).zip(opening(&donor)) {
                    match line.len() > ours + 1 && rng.bool() {
                        true => line[ours + 1] = donor.iter().find(|token| token.len() > 1).unwrap_or(&""),
                        false => line[ours - 1] = donor[theirs - 1],
                    }
                }
            }
            (_, Some(old)) => line[at] = donor[from..].iter().copied().find(|token| is_like(token, old)).unwrap_or(old),
            (_, None) => {}
        }
    }
    lines.iter().map(|line| line.concat() + "\n").collect()
}

/// `XLIFT_FUZZ_ROUNDS` makes the run longer.
#[test]
fn mutations() {
    let rounds = std::env::var("XLIFT_FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let mut rng = Rng::with_seed(rounds);
    for seed in [EVERY_OP, OTHER_FORMS] {
        round_trip(&read(seed, "seed.hlo").unwrap());
        let (lines, mut accepted): (Vec<_>, u64) = (seed.lines().map(tokens).collect(), 0);
        for _ in 0..rounds {
            let text = mutate(&mut rng, &lines);
            let outcome = std::panic::catch_unwind(|| match read(&text, "fuzz.hlo") {
                Ok(module) => verify(&module).map(|()| round_trip(&module)).is_ok().then_some(1),
                Err(Error::Syntax { .. } | Error::InvalidOp { .. } | Error::Unsupported { .. }) => Some(0),
                Err(_) => None,
            });
            let changed = || text.lines().filter(|line| !seed.contains(line)).collect::<Vec<_>>();
            accepted += outcome.ok().flatten().unwrap_or_else(|| panic!("fails on {:#?}", changed()));
        }
        assert!((rounds / 20..rounds * 19 / 20).contains(&accepted), "{accepted} of {rounds} were accepted");
    }
}
