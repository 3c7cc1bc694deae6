//! The code reads in one direction: see `docs/architecture.md`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A module may use only those before it.
const LAYERS: &str = "runtime pixels options save backend cpu cuda stream decode ops encode engine video request serve cli";

/// The code of every file under `folder`, without its comments.
fn files(folder: &Path) -> Vec<(PathBuf, String)> {
    let of_entry = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.unwrap().path();
        if path.is_dir() {
            return files(&path);
        }
        let text = std::fs::read_to_string(&path).unwrap();
        vec![(path, text.lines().filter(|line| !line.trim_start().starts_with("//")).collect())]
    };
    std::fs::read_dir(folder).unwrap().flat_map(of_entry).collect()
}

/// The first name of each path that starts with `prefix`, or all names in its braces.
fn names_after<'c>(prefix: &'c str, code: &'c str) -> impl Iterator<Item = &'c str> {
    let is_mark = |letter: char| !letter.is_alphanumeric() && letter != '_';
    code.split(prefix).skip(1).flat_map(move |path| match path.strip_prefix('{') {
        Some(list) => {
            list.split(';').next().unwrap().split(is_mark).filter(|it| !it.is_empty()).collect()
        }
        None => Vec::from_iter(path.split(is_mark).next()),
    })
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let layers: Vec<&str> = LAYERS.split(' ').collect();
    let engine = layers.iter().position(|&layer| layer == "engine").unwrap();
    for (place, layer) in layers.iter().enumerate() {
        for (file, code) in files(&Path::new("src").join(layer)) {
            for name in names_after("crate::", &code) {
                // The crate's public names count as the engine's.
                let used = layers.iter().position(|&other| other == name).unwrap_or(engine);
                assert!(used <= place, "{file:?} uses {name}");
            }
            let asks_for_cuda = code.contains("feature = \"cuda\"") || code.contains("crate::cuda");
            assert!(["cuda", "engine"].contains(layer) || !asks_for_cuda, "{file:?}");
        }
    }
}

#[test]
fn the_files_of_the_program_form_no_circle() {
    let all = files(Path::new("src/cli"));
    let mut uses: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (file, code) in &all {
        uses.insert(
            file.file_stem().unwrap().to_str().unwrap(),
            names_after("super::", code).collect(),
        );
    }
    while let Some((&leaf, _)) =
        uses.iter().find(|(_, used)| used.iter().all(|it| !uses.contains_key(it)))
    {
        uses.remove(leaf);
    }
    assert_eq!(uses, BTreeMap::new());
}

#[test]
fn every_test_in_the_source_is_run() {
    for (file, _) in files(Path::new("src")).iter().filter(|(_, code)| code.contains("#[test]")) {
        assert!(include_str!("units.rs").contains(file.to_str().unwrap()), "{file:?}");
    }
}
