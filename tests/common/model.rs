//! A model with DINOv2's layers, but narrow, shallow and untrained.

use serde_json::json;

/// A folder with its `model.safetensors`.
pub fn tiny_model() -> tempfile::TempDir {
    let (width, inner) = (128, 72);
    let mut tensors = vec![
        ("embeddings.cls_token".to_owned(), width),
        ("embeddings.position_embeddings".to_owned(), 26 * width),
    ];
    let mut add = |name: &str, columns: usize, depth: usize| {
        tensors.extend([
            (format!("{name}.weight"), columns * depth),
            (format!("{name}.bias"), columns),
        ]);
    };
    add("embeddings.patch_embeddings.projection", width, 3 * 14 * 14);
    add("layernorm", width, 1);
    for (part, columns, depth) in [
        ("norm1", width, 1),
        ("norm2", width, 1),
        ("attention.attention.query", width, width),
        ("attention.attention.key", width, width),
        ("attention.attention.value", width, width),
        ("attention.output.dense", width, width),
        ("mlp.fc1", inner, width),
        ("mlp.fc2", width, inner),
    ] {
        (0..2).for_each(|layer| add(&format!("encoder.layer.{layer}.{part}"), columns, depth));
    }
    tensors.extend(
        (0..4)
            .map(|n| (format!("encoder.layer.{}.layer_scale{}.lambda1", n / 2, 1 + n % 2), width)),
    );

    let mut rng = fastrand::Rng::with_seed(1);
    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, length) in tensors {
        let offsets = [data.len(), data.len() + 4 * length];
        header[name] = json!({ "dtype": "F32", "shape": [length], "data_offsets": offsets });
        data.extend((0..length).flat_map(|_| (rng.f32() - 0.5).to_le_bytes()));
    }
    let header = header.to_string().into_bytes();
    let file = [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("model.safetensors"), file).unwrap();
    folder
}
