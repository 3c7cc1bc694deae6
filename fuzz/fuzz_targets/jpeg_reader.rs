//! Any bytes after a JPEG's signature give a picture or an honest error. If there is a GPU, or the
//! stand-in driver, it gives the same one. The file's length chooses the scale, and a crop for a tensor.

#![no_main]

use std::sync::LazyLock;

use frameseam::{Backend, Composite, Engine, Format, Images, Length, Limits};
use frameseam_fuzz::{assert_honest, read_with_labels};

static ENGINES: LazyLock<Vec<Engine>> = LazyLock::new(|| {
    let mut limits = Limits::default();
    limits.frame_pixels = 50_000;
    let build = |backend: Backend| Engine::builder().backend(backend).limits(limits).build().ok();
    [Backend::Cpu, Backend::Cuda].into_iter().filter_map(build).collect()
});

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if !file.starts_with(b"\xff\xd8\xff") {
        return;
    }
    let percent = [100.0, 24.0, 12.0, 6.0][file.len() % 4];
    let options = Composite::new().width(Length::Percent(percent));
    let read = |engine: &Engine| match engine.composite(file, &options).encode(Format::Rgba) {
        Ok(outcome) => Ok((outcome.value, outcome.warnings)),
        Err(error) => {
            assert_honest(&error);
            Err(error.to_string())
        }
    };
    let results: Vec<_> = ENGINES.iter().map(read).collect();
    assert!(results.iter().all(|result| *result == results[0]));
    let form = Images::new(9, 7).random_crop(true).seed(file.len() as u64);
    let load = |engine: &Engine| {
        let mut image = vec![0; form.bytes()];
        let result = engine.images([engine.job(file)], &form, &mut image).unwrap().remove(0);
        (image, result.map(|outcome| outcome.warnings).inspect_err(assert_honest).ok())
    };
    let images: Vec<_> = ENGINES.iter().map(load).collect();
    assert!(images.iter().all(|image| *image == images[0]));
    read_with_labels(file);
});
