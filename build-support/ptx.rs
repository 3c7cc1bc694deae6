//! Puts a PTX file for each `kernels/*.cu` in `OUT_DIR`: the shipped one, or nvcc's.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::Result;

/// Compute capability 7.5 is the T4. Fused multiply-adds would round unlike the CPU backend.
const FLAGS: [&str; 4] = ["-ptx", "-std=c++17", "-arch=compute_75", "-fmad=false"];

pub fn supply(kernels: &Path, out: &Path) -> Result<()> {
    println!("cargo::rerun-if-env-changed=NVCC");
    let shipped = kernels.join("ptx");
    let sources = sources(kernels)?;
    let digest = digest(&sources)?;
    let current = fs::read_to_string(shipped.join("DIGEST")).is_ok_and(|d| d.trim() == digest);
    let nvcc = env::var_os("NVCC").map(PathBuf::from);
    let out = out.join("ptx");
    // It may still hold the PTX of a file that is gone.
    if out.exists() {
        fs::remove_dir_all(&out)?;
    }
    fs::create_dir_all(&out)?;
    for source in sources.iter().filter(|s| has_extension(s, "cu")) {
        let name = source.strip_prefix(kernels)?.with_extension("ptx");
        if current && nvcc.is_none() {
            fs::write(out.join(&name), fs::read(shipped.join(&name))?)?;
        } else {
            compile(nvcc.as_deref().unwrap_or(Path::new("nvcc")), source, &out.join(&name))?;
        }
    }
    Ok(fs::write(out.join("DIGEST"), digest + "\n")?)
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|e| e == extension)
}

pub fn sources(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(sources(&path)?);
        } else if has_extension(&path, "cu") || has_extension(&path, "cuh") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

fn digest(sources: &[PathBuf]) -> Result<String> {
    let mut hash = Sha256::new_with_prefix(FLAGS.concat());
    for source in sources {
        // A checkout may have changed the line ends.
        hash.update(fs::read_to_string(source)?.replace('\r', ""));
    }
    Ok(hex::encode(hash.finalize()))
}

fn compile(nvcc: &Path, source: &Path, ptx: &Path) -> Result<()> {
    let mut command = Command::new(nvcc);
    command.args(FLAGS).arg(source).arg("-o").arg(ptx);
    // conda's nvcc does not find its own headers.
    let headers = nvcc.with_file_name("../targets/x86_64-linux/include");
    if headers.is_dir() {
        command.arg("-I").arg(headers);
    }
    let status = command.status().map_err(|error| {
        format!(
            "the kernels need compiling, but `{}` did not run: {error}. Set NVCC to the path of \
             nvcc, or run `.ci/ptx --write` to refresh kernels/ptx",
            nvcc.display()
        )
    })?;
    if !status.success() {
        return Err(format!("nvcc failed on {}", source.display()).into());
    }
    Ok(())
}
