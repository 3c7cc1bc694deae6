//! Translates the `params.cuh` files of `kernels/` into Rust.

use std::fmt::Write;

use crate::Result;

pub fn translate(header: &str) -> Result<String> {
    let mut rust = String::new();
    let mut lines = header.lines().map(str::trim);
    while let Some(line) = lines.next() {
        if line.is_empty() || ["//", "#", "using "].iter().any(|s| line.starts_with(s)) {
            continue;
        }
        let unknown = || format!("params.cuh: cannot translate `{line}`");
        if let Some(constant) = line.strip_prefix("constexpr ") {
            let (kind, rest) = constant.split_once(' ').ok_or_else(unknown)?;
            let (name, value) = rest.split_once(" = ").ok_or_else(unknown)?;
            writeln!(rust, "pub const {name}: {kind} = {value}")?;
        } else if line == "struct Rect {" {
            // `pixels` has its own, which every layer uses.
            lines.find(|line| *line == "};");
        } else if let Some(name) = line.strip_prefix("struct ") {
            // Deriving `Pod` fails if the struct has padding.
            rust += "#[repr(C)]\n#[derive(Clone, Copy, Debug)]\n";
            writeln!(rust, "#[derive(Pod, Zeroable)]\npub(crate) struct {name}")?;
        } else if line == "};" {
            rust += "}\n";
        } else {
            let field = line.strip_suffix(';').and_then(|l| l.rsplit_once(' '));
            let (kind, name) = field.ok_or_else(unknown)?;
            let kind = match kind.trim_start_matches("const ").strip_suffix('*') {
                Some(item) => format!("Address<{item}>"),
                None => kind.to_owned(),
            };
            match name.trim_end_matches(']').split_once('[') {
                Some((name, length)) if length.parse::<usize>().is_ok() => {
                    writeln!(rust, "    pub {name}: [{kind}; {length}],")?
                }
                Some((name, length)) => {
                    writeln!(rust, "    pub {name}: [{kind}; {length} as usize],")?
                }
                None => writeln!(rust, "    pub {name}: {kind},")?,
            }
        }
    }
    Ok(rust)
}
