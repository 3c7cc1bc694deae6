//! The code reads in one direction: see `docs/architecture.md`.

use std::path::Path;

/// A module may use only those before it. The program is a crate of its own.
const LAYERS: [&str; 13] = [
    "runtime", "pixels", "options", "save", "backend", "cpu", "cuda", "stream", "decode", "ops",
    "encode", "engine", "video",
];

/// Every line of code under `folder`, with its file's name.
fn lines(folder: &Path) -> Vec<(String, String)> {
    let of_entry = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.unwrap().path();
        if path.is_dir() {
            return lines(&path);
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        code.map(|line| (path.display().to_string(), line.to_owned())).collect()
    };
    std::fs::read_dir(folder).unwrap().flat_map(of_entry).collect()
}

#[test]
fn each_layer_uses_only_those_before_it() {
    for (place, layer) in LAYERS.iter().enumerate() {
        for (file, line) in lines(&Path::new("src").join(layer)) {
            for path in line.split("crate::").skip(1) {
                // The engine may use the crate's public names too.
                let allowed = LAYERS[..=place].iter().any(|earlier| path.starts_with(earlier));
                let is_allowed = allowed
                    || *layer == "engine"
                        && !path.starts_with("serve")
                        && !path.starts_with("video");
                assert!(is_allowed, "{file}: {line}");
            }
            let asks_for_cuda = line.contains("feature = \"cuda\"") || line.contains("crate::cuda");
            let may_ask = ["cuda", "engine"].contains(layer);
            assert!(may_ask || !asks_for_cuda, "{file}: {line}");
        }
    }
}

#[test]
fn the_service_names_only_public_items() {
    for (file, line) in lines(Path::new("src/serve")) {
        let reaches_in = LAYERS.iter().any(|layer| line.contains(&format!("crate::{layer}")));
        assert!(!reaches_in, "{file}: {line}");
    }
}
