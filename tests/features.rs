//! What the optional features bring, and what a build without them says. `.ci/run` tries both.

use common::*;

fn names_feature(warnings: &[Warning], feature: &str) -> bool {
    warnings.iter().any(|warning| warning.to_string().contains(&format!("`{feature}` feature")))
}

#[test]
fn webp_is_written_with_or_without_libwebp() {
    for file in [ROCKET, ORBIT] {
        let original = Image::decode(file);
        let lossless = cpu().job(file).encode(Encoding::new(Format::WebP).lossless(true)).unwrap();
        assert!(Image::decode(&lossless.value) == original && lossless.warnings.is_empty());
        let lossy = cpu().job(file).encode(Encoding::new(Format::WebP).quality(20)).unwrap();
        assert!(Image::decode(&lossy.value) != original && lossy.warnings.is_empty());
    }
    let fade = Image::new(64, 64, |x, y| [9, 99, 199, (2 * x + y) as u8]);
    let decoded = Image::decode(&fade.encode(Encoding::new(Format::WebP).quality(80)));
    assert!(decoded.pixels.iter().zip(&fade.pixels).all(|(got, wanted)| got[3] == wanted[3]));
}

#[test]
fn automatic_protection_warns_if_it_cannot_look_for_faces() {
    let options = Seamcarve::new().width(630).protect_auto(true);
    let outcome = cpu().seamcarve(ROCKET, &options).frames().unwrap();
    assert_eq!(names_feature(&outcome.warnings, "faces"), !cfg!(feature = "faces"));
}

#[test]
fn only_a_build_with_dinov2_looks_for_its_model() {
    let engine = Engine::builder().model_dir("samples").build().unwrap();
    let options = Seamcarve::new().subjects(Subjects::Dinov2);
    let error = engine.seamcarve(ROCKET, &options).importance().unwrap_err().to_string();
    assert_eq!(error.contains("`dinov2` feature"), !cfg!(feature = "dinov2"));
    assert_eq!(error.contains("samples/model.safetensors"), cfg!(feature = "dinov2"));
}

#[test]
fn heic_and_avif_are_read_only_with_their_decoders() {
    for (file, format, _) in heif::SAMPLES {
        let is_built = [("heic", cfg!(feature = "heic")), ("avif", cfg!(feature = "avif"))]
            .contains(&(format, true));
        match cpu().job(file).frames() {
            Ok(outcome) => assert!(is_built && outcome.width == 64),
            Err(error) => {
                assert!(!is_built && error.to_string().contains(&format!("`{format}` feature")))
            }
        }
    }
}

#[test]
fn a_hosts_json_maps_stay_sorted() {
    assert_eq!(serde_json::json!({ "b": 1, "a": 2 }).to_string(), r#"{"a":2,"b":1}"#);
}
