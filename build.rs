//! Generates the Rust side of the kernels and their parameters, and supplies their PTX.

#[path = "build-support/kernels.rs"]
mod kernels;
#[path = "build-support/params.rs"]
mod params;
#[path = "build-support/ptx.rs"]
mod ptx;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<()> {
    println!("cargo::rerun-if-changed=kernels");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let header = fs::read_to_string("kernels/params.cuh")?;
    fs::write(out.join("params.rs"), params::translate(&header)?)?;
    if env::var_os("CARGO_FEATURE_CUDA").is_some() {
        ptx::supply(Path::new("kernels"), &out)?;
        fs::write(out.join("kernels.rs"), kernels::declare(Path::new("kernels"), &out)?)?;
        satisfy_link_flag(&out)?;
    }
    Ok(())
}

/// Where `[patch]` does not apply, cust asks the linker for `-lcuda`. This crate defines the
/// symbols itself, so with no toolkit an empty archive will do. With one, the real library stays
/// in reach of the rest of the program.
fn satisfy_link_flag(out: &Path) -> Result<()> {
    println!("cargo::rerun-if-env-changed=CUDA_LIBRARY_PATH");
    let roots = env::var_os("CUDA_LIBRARY_PATH").unwrap_or_default();
    let has_toolkit = env::split_paths(&roots)
        .chain(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from))
        .any(|root| root.join("lib64/stubs/libcuda.so").exists());
    if !has_toolkit {
        fs::write(out.join("libcuda.a"), "!<arch>\n")?;
        println!("cargo::rustc-link-search=native={}", out.display());
    }
    Ok(())
}
