use super::*;
use crate::error::Code;
use crate::table::{Api, CORE_ARGUMENTS, LAYOUTS_ARGUMENTS, SHARDINGS_ARGUMENTS, call};
use crate::{executable, execute, layout};

#[test]
fn tables_and_structs_are_laid_out_as_in_the_header() {
    let first: &[(&str, &[&[usize]])] =
        &[("Error_Destroy", &[Destroy::<Error>::BOUNDS]), ("Error_Message", &[Query::<Error, Text>::BOUNDS])];
    let nested: &[(&str, &[&[usize]])] = &[
        ("NamedValue", &[NamedValue::BOUNDS]),
        ("Program", &[executable::Program::BOUNDS]),
        ("ExecuteOptions", &[execute::Options::BOUNDS]),
        ("Buffer_MemoryLayout", &[layout::Request::BOUNDS]),
        ("Api", &[&[size_of::<Api>()]]),
    ];
    let ours = [first, CORE_ARGUMENTS, LAYOUTS_ARGUMENTS, SHARDINGS_ARGUMENTS, nested].concat();
    let recorded: Vec<_> = include_str!("layouts.txt").lines().filter(|line| !line.starts_with('#')).collect();
    assert_eq!(ours.len(), recorded.len());
    for ((name, bounds), line) in ours.into_iter().zip(recorded) {
        let (recorded_name, offsets) = line.split_once(' ').unwrap();
        let offsets: Vec<usize> = offsets.split(' ').map(|offset| offset.parse().unwrap()).collect();
        assert_eq!(name, recorded_name);
        // One field of ours may span several of C's, and the last of C's may be left out.
        assert!(bounds.concat().iter().all(|bound| offsets.contains(bound)), "{name}: {bounds:?} against {offsets:?}");
    }
}

fn check(size: usize, function: fn(&mut Action<u8>) -> Result) -> Option<(Code, String)> {
    let mut args = Action::<u8> { header: Header::new(size, Ref::NULL), subject: Ref::NULL };
    // SAFETY: these are the function's arguments.
    unsafe { call("Test", (&raw mut args).cast(), function) }.take().map(|error| (error.code, error.message))
}

#[test]
fn a_larger_struct_is_accepted_and_a_smaller_one_refused() {
    assert_eq!([24, 160].map(|size| check(size, |_| Ok(()))), [None, None]);
    let refusal = "a struct_size is 16, but xlift needs 24 or more";
    assert_eq!(check(16, |_| Ok(())), Some((Code::INVALID_ARGUMENT, refusal.into())));
}

#[test]
fn panics_and_null_pointers_become_errors() {
    assert_eq!(check(24, |_| panic!("lost")), Some((Code::INTERNAL, "xlift panicked in PJRT_Test: lost".into())));
    let null = check(24, |args| args.subject.get().map(drop));
    assert_eq!(null, Some((Code::INVALID_ARGUMENT, "a pointer to u8 is null".into())));
}
