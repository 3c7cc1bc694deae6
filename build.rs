//! Generates the Rust side of the kernels and their parameters, supplies their PTX, and compiles
//! the shim round libjpeg.

#[path = "build-support/kernels.rs"]
mod kernels;
#[path = "build-support/params.rs"]
mod params;
#[path = "build-support/ptx.rs"]
mod ptx;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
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
    let mut header = String::new();
    for folder in ["", "av1", "effects", "images", "intra", "jpeg", "planes", "png", "vp8"] {
        header += &fs::read_to_string(Path::new("kernels").join(folder).join("params.cuh"))?;
    }
    fs::write(out.join("params.rs"), params::translate(&header)?)?;
    if env::var_os("CARGO_FEATURE_CUDA").is_some() {
        ptx::supply(Path::new("kernels"), &out)?;
        fs::write(out.join("kernels.rs"), kernels::declare(Path::new("kernels"), &out)?)?;
        satisfy_link_flag()?;
    }
    compile_shim()
}

fn compile_shim() -> Result<()> {
    let shim = "src/cpu/libjpeg/shim.c";
    println!("cargo::rerun-if-changed={shim}");
    let headers = env::var("DEP_JPEG_INCLUDE")?;
    let includes = env::split_paths(&headers);
    Ok(cc::Build::new().file(shim).includes(includes).try_compile("frameseam_jpeg")?)
}

/// Where `[patch]` does not apply, cust asks the linker for `-lcuda`. This crate defines cust's
/// symbols itself, so on a machine with no such library an empty archive will do.
///
/// The archive must never hide a real library from the rest of the program. So it is not offered if
/// one is known, and it lies outside `target/`, whose folders cargo has the linker search first.
fn satisfy_link_flag() -> Result<()> {
    if !linker_has_driver() && !toolkit_has_driver() {
        let folder = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("build-support/no-driver");
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}

/// Whether the library is in a folder that the linker searches unasked.
fn linker_has_driver() -> bool {
    println!("cargo::rerun-if-env-changed=LIBRARY_PATH");
    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    // The answer is a whole path only if it was found.
    let answer = Command::new(linker).arg("-print-file-name=libcuda.so").output();
    answer.is_ok_and(|answer| answer.stdout.starts_with(b"/"))
}

/// Whether it is in a folder that cust's build script names.
fn toolkit_has_driver() -> bool {
    println!("cargo::rerun-if-env-changed=CUDA_LIBRARY_PATH");
    let named = env::var_os("CUDA_LIBRARY_PATH").unwrap_or_default();
    let in_local = fs::read_dir("/usr/local").into_iter().flatten().flatten();
    let usual = in_local.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"cuda"));
    let usual = usual.map(|entry| entry.path()).chain([PathBuf::from("/opt/cuda")]);
    let folders = ["lib64", "lib64/stubs", "targets/x86_64-linux/lib/stubs"];
    env::split_paths(&named)
        .chain(usual)
        .any(|root| folders.iter().any(|folder| root.join(folder).join("libcuda.so").exists()))
}
