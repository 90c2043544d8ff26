//! The `xlift` executable.

fn main() -> std::process::ExitCode {
    xlift_cli::main(std::env::args_os()).into()
}
