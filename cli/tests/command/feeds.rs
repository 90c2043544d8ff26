//! `--infeed` and `--outfeed`.

use insta::assert_snapshot;
use zip::{CompressionMethod, ZipArchive};

use crate::folder::*;

/// Reads a count, and then that many pairs. It writes the first array of each pair, negated.
const ECHO: &str = "HloModule echo
    more {
      state = (s8[], token[]) parameter(0)
      left = s8[] get-tuple-element(state), index=0
      zero = s8[] constant(0)
      ROOT more = pred[] compare(left, zero), direction=GT
    }
    step {
      state = (s8[], token[]) parameter(0)
      left = s8[] get-tuple-element(state), index=0
      start = token[] get-tuple-element(state), index=1
      read = ((s8[<=2], s4[1]), token[]) infeed(start)
      item = (s8[<=2], s4[1]) get-tuple-element(read), index=0
      after = token[] get-tuple-element(read), index=1
      x = s8[<=2] get-tuple-element(item), index=0
      y = s8[<=2] negate(x)
      end = token[] outfeed(y, after), outfeed_shape=s8[<=2]
      one = s8[] constant(1)
      next = s8[] subtract(left, one)
      ROOT result = (s8[], token[]) tuple(next, end)
    }
    ENTRY main {
      start = token[] after-all()
      count = (s8[], token[]) infeed(start)
      end = (s8[], token[]) while(count), condition=more, body=step
      ROOT left = s8[] get-tuple-element(end), index=0
    }";

fn folder() -> Folder {
    let (two, one, nibble) = (npy("|i1", "2,", &[1, 2]), npy("|i1", "1,", &[3]), npy("|V1", "1,", &[7]));
    let pairs = npz(CompressionMethod::Deflated, &[("d", &two), ("c", &nibble), ("b", &one), ("a", &nibble)]);
    let [first, second, third] = [1, 2, 3].map(|count| npy("|i1", "", &[count]));
    Folder::with(&[("p.hlo", ECHO.as_bytes()), ("pairs.npz", &pairs), ("1", &first), ("2", &second), ("3", &third)])
}

#[test]
fn arrays_are_dealt_as_the_ops_ask_and_saved_in_order() {
    let folder = folder();
    for backend in ["cpu", "interp"] {
        let line = format!("run p.hlo --backend {backend} --infeed 2 --infeed pairs.npz --outfeed out.npz");
        assert_eq!(folder.xlift(&line), "result 0: s8[] 0\n");
        let mut written = ZipArchive::new(folder.open("out.npz")).unwrap();
        let arrays: Vec<_> = (0..written.len()).map(|index| saved(written.by_index(index).unwrap())).collect();
        assert_eq!(arrays, ["'<i1' [2] [255, 254]", "'<i1' [1] [253]"]);
    }
}

#[test]
fn an_outfeed_with_no_file_and_unread_arrays_are_reported() {
    let lines = ["run p.hlo --infeed 2 --infeed pairs.npz", "run p.hlo --infeed 1 --infeed pairs.npz"];
    assert_snapshot!(lines.map(|line| folder().xlift(line)).concat(), @r"
    outfeed: 2 items, of which the last is
      s8[1] [-3]
    result 0: s8[] 0
    infeed: 3 of 5 arrays were read
    outfeed: 1 item
      s8[2] [-1, -2]
    result 0: s8[] 0
    ");
}

#[test]
fn bench_gives_each_run_the_same_arrays() {
    assert!(folder().xlift("bench p.hlo --infeed 2 --infeed pairs.npz").starts_with("backend    cpu\n"));
}

#[test]
fn a_wrong_feed_fails_the_run_and_leaves_no_file() {
    let folder = folder();
    let before = folder.names();
    for (line, expected) in [
        ("run p.hlo --outfeed out.npz", "the program wants s8[] from its infeed: add --infeed"),
        ("bench p.hlo", "the program wants s8[] from its infeed: add --infeed"),
        (
            "run p.hlo --infeed 3 --infeed pairs.npz --outfeed out.npz",
            "ran out after 5 arrays, and the program wants s8[<=2]",
        ),
        ("bench p.hlo --infeed 3 --infeed pairs.npz", "ran out after 5 arrays"),
        ("run p.hlo --infeed pairs.npz", "pairs.npz: d: array 0 of the infeed is s8[], but the array is s8[2]"),
        ("run p.hlo --infeed missing.npz", "missing.npz: No such file"),
        ("run p.hlo --infeed 2 --infeed pairs.npz --outfeed missing/out.npz", "missing/out.npz: No such file"),
    ] {
        let output = folder.xlift(line);
        assert!(output.starts_with("[1] error: ") && output.contains(expected), "{line}: {output}");
    }
    assert!(folder.xlift("run p.hlo --outfeed out.npy").starts_with("[2] error: "));
    assert_eq!(folder.names(), before);
}
