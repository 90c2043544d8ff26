//! Saving to a disk that fills up. A limit on the size of files stands in for one.

use std::fs;
use std::path::Path;

use xlift::{Client, Error, Graph};

use crate::{filled, in_own_process, sole_value};

/// Makes a write past 32 KiB or so fail, with an error and not a signal.
const LITTLE_ROOM: &str = "trap '' XFSZ; ulimit -f 64";

fn names(folder: &Path) -> Vec<String> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn a_checkpoint_that_does_not_fit_leaves_the_old_one() {
    in_own_process(LITTLE_ROOM, || {
        let (client, folder) = (Client::cpu().unwrap(), tempfile::tempdir().unwrap());
        let (path, small) = (folder.path().join("state"), filled(&client, "small", &[4], 1));
        client.container("").save(&path).unwrap();
        let (old, large) = (fs::read(&path).unwrap(), filled(&client, "large", &[1 << 16], 2));
        filled(&client, "small", &[4], 3);
        assert!(matches!(client.container("").save(&path), Err(Error::File { path: named, .. }) if named == path));
        assert_eq!((fs::read(&path).unwrap(), names(folder.path())), (old, vec!["state".to_owned()]));
        assert_eq!([&small, &large].map(sole_value::<i32>), [3, 2]);
    });
}

#[test]
fn a_dump_that_does_not_fit_leaves_no_part_of_a_file() {
    let folder = tempfile::tempdir().unwrap();
    in_own_process(&format!("{LITTLE_ROOM}; export XLIFT_DUMP_TO='{}'", folder.path().display()), || {
        let table = Vec::from_iter(0..1 << 15);
        let module = Graph::build("table", &[], |graph, _| vec![graph.array(&[table.len()], &table)]).unwrap();
        let Err(Error::File { path, .. }) = Client::cpu().unwrap().compile(&module) else { panic!("it was saved") };
        assert!(path.ends_with("program.hlo") && names(path.parent().unwrap()).is_empty());
    });
}
