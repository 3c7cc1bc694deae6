//! The `frameseam` program.

fn main() -> std::process::ExitCode {
    frameseam::cli::run(std::env::args_os().collect()).into()
}
