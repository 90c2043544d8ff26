//! The command on a disk that fills up. A limit on the size of files stands in for one.

#![cfg(unix)]

use std::fs;
use std::process::Command;

/// Its result, its item for the outfeed and its text are each larger than the limit.
fn program() -> String {
    let table = Vec::from_iter((0..1 << 15).map(|number| number.to_string())).join(", ");
    format!(
        "HloModule table ENTRY main {{
           ROOT x = s32[32768] constant({{{table}}})
           start = token[] after-all()
           sent = token[] outfeed(x, start)
         }}"
    )
}

#[test]
fn a_file_that_does_not_fit_leaves_the_old_one() {
    let lines = [
        "run p.hlo --output old.npy",
        "run p.hlo --output old.npz",
        "run p.hlo --output old.safetensors",
        "run p.hlo --outfeed old.npz",
        "dump p.hlo --html old.html",
    ];
    for line in lines {
        let (folder, name) = (tempfile::tempdir().unwrap(), line.rsplit(' ').next().unwrap());
        fs::write(folder.path().join("p.hlo"), program()).unwrap();
        fs::write(folder.path().join(name), "old").unwrap();
        let script = format!("trap '' XFSZ; ulimit -f 64; exec \"$0\" {line}");
        let mut command = Command::new("sh");
        command.args(["-ec", &script, env!("CARGO_BIN_EXE_xlift")]).current_dir(&folder).env_remove("XLIFT_DUMP_TO");
        let output = command.output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        let is_clear = error.lines().count() == 1 && error.contains(name) && error.contains("File too large");
        assert!(output.status.code() == Some(1) && is_clear, "{line}: {error}");
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), b"old", "{line}");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "{line}");
    }
}
