//! Declares every kernel to Rust, with the parameter struct that its source gives it.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::{Result, ptx};

/// A Rust module for each `kernels/*.cu`, with a constant for each entry of its PTX in `out`,
/// and a list of them all.
pub fn declare(kernels: &Path, out: &Path) -> Result<String> {
    let sources = ptx::sources(kernels)?;
    let code: String = sources.iter().map(fs::read_to_string).collect::<std::io::Result<_>>()?;
    let mut rust = String::new();
    let mut all = String::new();
    for source in sources.iter().filter(|source| ptx::has_extension(source, "cu")) {
        let module = source.file_stem().unwrap_or_default().to_string_lossy();
        let file = out.join("ptx").join(&*module).with_extension("ptx");
        writeln!(rust, "pub(crate) mod {module} {{\n    use super::*;")?;
        // The stand-in driver knows a module by this line.
        let title = format!("// kernels/{module}.cu\n");
        writeln!(rust, "    static PTX: &str = concat!({title:?}, include_str!({file:?}));")?;
        for entry in fs::read_to_string(&file)?.split(".entry ").skip(1) {
            let name = entry.split('(').next().unwrap_or_default();
            let params = params_of(name, &code).ok_or_else(|| {
                format!("the kernel `{name}` must take one struct of params.cuh, named `p`")
            })?;
            let constant = name.to_uppercase();
            let kernel = format!("Kernel::new({module:?}, PTX, {name:?})");
            writeln!(rust, "    pub static {constant}: Kernel<params::{params}> = {kernel};")?;
            writeln!(all, "    &{module}::{constant}.entry,")?;
        }
        rust += "}\n";
    }
    writeln!(rust, "pub(super) static ALL: &[&Entry] = &[\n{all}];")?;
    Ok(rust)
}

/// The type in `name(… Type p) {`.
fn params_of<'a>(name: &str, code: &'a str) -> Option<&'a str> {
    code.split(&format!(" {name}(")).skip(1).find_map(|rest| {
        let (parameter, _) = rest.lines().next()?.split_once(" p) {")?;
        parameter.rsplit(' ').next().filter(|kind| kind.ends_with("Params"))
    })
}
