//! Bytecode that no writer of today makes: from the future, or built to exhaust the reader.

use insta::assert_snapshot;

use crate::{errors, read};

const BUILTIN: u64 = 0;
const VHLO: u64 = 1;
/// The indices of the first of a [`Forgery`]'s own attributes, and of its own types.
const NOTE: u64 = 5;
const ARGUMENT: u64 = 2;

/// The dialect of an attribute or a type, and its code and fields.
type Entry = (u64, Vec<u64>);

/// A file with one function, `main`, which takes a value of the first type, and has the first attribute as a note.
struct Forgery {
    attributes: Vec<Entry>,
    types: Vec<Entry>,
    location: u64,
    values: u64,
    /// The body has this many `case` ops within each other.
    depth: usize,
}

impl Default for Forgery {
    fn default() -> Self {
        let (unit, scalar) = ((BUILTIN, vec![7]), (VHLO, vec![20, 0, 1]));
        Self { attributes: vec![unit], types: vec![scalar], location: 0, values: 1, depth: 0 }
    }
}

fn numbers(numbers: &[u64]) -> Vec<u8> {
    let encode = |&n: &u64| if n < 128 { vec![2 * n as u8 + 1] } else { [&[0][..], &n.to_le_bytes()].concat() };
    numbers.iter().flat_map(encode).collect()
}

impl Forgery {
    fn operations(&self) -> Vec<u8> {
        let op = |name, parts, rest: &[u64]| [numbers(&[name]), vec![parts], numbers(rest)].concat();
        let function = op(0, 0x51, &[self.location, 4, 0, 2, 1, self.values, 3, 1, 2 * ARGUMENT]);
        let cases = op(2, 0x10, &[0, 2, 1, 0, 2]).repeat(self.depth);
        [numbers(&[2]), function, vec![0], cases, op(1, 0, &[0])].concat()
    }

    fn bytes(self) -> Vec<u8> {
        let names = ["builtin\0", "vhlo\0", "func_v1\0", "return_v1\0", "case_v1\0", "main\0"];
        let lengths: Vec<_> = names.iter().rev().map(|name| name.len() as u64).collect();
        let strings = [numbers(&[6]), numbers(&lengths), names.concat().into()].concat();
        let dialects = numbers(&[2, 0, 2, 3, VHLO, 3, 5, 7, 9]);

        let (unknown, empty, signature) = ((BUILTIN, vec![15]), (VHLO, vec![1, 0]), (VHLO, vec![17, 0]));
        let given = [unknown, empty, signature, (BUILTIN, vec![2, 5]), (BUILTIN, vec![1, 1, 3, NOTE])];
        let attributes = [&given, &self.attributes[..]].concat();
        let types = [&[(VHLO, vec![8, 1, ARGUMENT, 0]), (VHLO, vec![4])], &self.types[..]].concat();
        let (mut sizes, mut entries) = (numbers(&[attributes.len() as u64, types.len() as u64]), Vec::new());
        for (dialect, fields) in attributes.iter().chain(&types) {
            let fields = numbers(fields);
            sizes.extend(numbers(&[*dialect, 1, 2 * fields.len() as u64 + 1]));
            entries.extend(fields);
        }

        let properties = numbers(&[1, 5, 1, 2, 1, 3, 3]);
        let sections = [(0, strings), (1, dialects), (2, entries), (3, sizes), (4, self.operations()), (8, properties)];
        let sections = sections.map(|(id, contents)| [vec![id], numbers(&[contents.len() as u64]), contents].concat());
        [&b"ML\xEFR\x0DStableHLO_v9.0.0\0"[..], &sections.concat()].concat()
    }
}

fn with_note(attributes: Vec<Entry>) -> Vec<u8> {
    Forgery { attributes, ..Forgery::default() }.bytes()
}

fn with_argument(types: Vec<Entry>) -> Vec<u8> {
    Forgery { types, ..Forgery::default() }.bytes()
}

/// Entries that each have this code and hold the next one twice, and then a last one.
fn doubling(first: u64, count: u64, (dialect, start): Entry, last: Entry) -> Vec<Entry> {
    (first + 1..=first + count).map(|next| (dialect, [&start[..], &[next, next]].concat())).chain([last]).collect()
}

#[test]
fn an_unknown_attribute_is_stepped_over() {
    let plain = read(&Forgery::default().bytes()).unwrap();
    assert_eq!(plain.parameters()[0].to_string(), "f32[]");
    for dialect in [BUILTIN, VHLO] {
        assert_eq!(read(&with_note(vec![(dialect, vec![99, u64::MAX])])).unwrap(), plain);
    }
}

#[test]
fn locations_may_be_deep_or_cyclic() {
    let unknown = (BUILTIN, vec![15]);
    let calls = doubling(NOTE, 100_000, (BUILTIN, vec![10]), unknown);
    for attributes in [calls, vec![(BUILTIN, vec![10, NOTE, NOTE])]] {
        assert_eq!(read(&Forgery { attributes, location: NOTE, ..Forgery::default() }.bytes()).unwrap().name, "main");
    }
}

#[test]
fn cycles_of_every_kind_fit_on_the_stack() {
    let bounded = |encoding| (VHLO, vec![21, encoding, 0, 1]);
    let cycles = [
        with_note(vec![(VHLO, vec![1, 1, NOTE])]),
        with_note(vec![(BUILTIN, vec![1, 1, 3, NOTE])]),
        with_note(vec![(BUILTIN, vec![4, NOTE])]),
        with_argument(vec![(VHLO, vec![20, 0, ARGUMENT])]),
        with_argument(vec![(VHLO, vec![23, 1, ARGUMENT])]),
        with_argument(vec![(VHLO, vec![24, 1, ARGUMENT])]),
        Forgery { attributes: vec![(VHLO, vec![15, ARGUMENT])], types: vec![bounded(NOTE)], ..Forgery::default() }
            .bytes(),
    ];
    for error in errors(cycles).lines() {
        assert!(error.ends_with("it nests more than 200 levels deep"), "{error}");
    }
}

#[test]
fn a_long_list_cannot_be_copied_for_each_of_many_uses() {
    const COUNT: u64 = 20_000;
    let bounds = (VHLO, [18, COUNT].into_iter().chain(0..COUNT).collect());
    let tuple = (VHLO, [23, COUNT].into_iter().chain(ARGUMENT + 1..=ARGUMENT + COUNT).collect());
    let types = [vec![tuple], vec![(VHLO, vec![21, NOTE, 0, 1]); COUNT as usize]].concat();
    let error = errors([Forgery { attributes: vec![bounds], types, ..Forgery::default() }.bytes()]);
    assert!(error.ends_with("shared entries expand to more than 256 times the file's size"), "{error}");
}

#[test]
fn an_unknown_type_is_named() {
    assert_snapshot!(errors([with_argument(vec![(VHLO, vec![20, 0, ARGUMENT + 1]), (VHLO, vec![77])])]), @"unsupported type `!vhlo<code 77>` in `func.func` at p");
}

#[test]
fn false_counts_and_endless_trees_are_refused() {
    let (array, tuple) = ((VHLO, vec![1, 2]), (VHLO, vec![23, 2]));
    // The first lists all the others from the innermost, so that each is decoded after its part.
    let all = (VHLO, [1, 1000].into_iter().chain((NOTE + 1..=NOTE + 1000).rev()).collect());
    let links = (NOTE + 2..=NOTE + 1000).map(|next| (VHLO, vec![1, 1, next])).chain([(VHLO, vec![1, 0])]);
    assert_snapshot!(errors([
        with_note(vec![(VHLO, vec![1, u64::MAX, 1])]),
        with_note(vec![(VHLO, vec![15, ARGUMENT, 1 << 60])]),
        with_note([all].into_iter().chain(links).collect()),
        with_note(doubling(NOTE, 100, array, (VHLO, vec![1, 0]))),
        with_argument(vec![(VHLO, vec![20, 2, 1 << 41, 1 << 41, 1])]),
        with_argument(vec![(VHLO, vec![20, 1, 1, 1])]),
        with_argument(doubling(ARGUMENT, 100, tuple, (VHLO, vec![22]))),
        Forgery { values: 1 << 40, ..Forgery::default() }.bytes(),
        Forgery { values: 0, ..Forgery::default() }.bytes(),
        Forgery { values: 2, ..Forgery::default() }.bytes(),
        Forgery { depth: 100_000, ..Forgery::default() }.bytes(),
    ]), @"
    p: invalid bytecode at byte 110: it is cut short (bytes needed: 1, left: 0)
    p: invalid bytecode at byte 110: it is cut short (bytes needed: 1152921504606846976, left: 0)
    p: invalid bytecode at byte 1935: it nests more than 200 levels deep
    p: invalid bytecode at byte 423: shared entries expand to more than 256 times the file's size
    p: invalid bytecode at byte 126: this type is past the limit of 64 dimensions and 2^48 elements
    p: invalid bytecode at byte 108: a tensor has a negative size, or a bound on a fixed one
    p: invalid bytecode at byte 441: this type is past the limit of 32 levels of tuples and 262144 parts
    p: invalid bytecode at byte 158: a region declares 1099511627776 values, which is more than the file can hold
    p: invalid bytecode at byte 153: a region defines more values than it declares
    p: invalid bytecode at byte 157: a region defines fewer values than it declares
    p: invalid bytecode at byte 1561: it nests more than 200 levels deep
    ");
}
