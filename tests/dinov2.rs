//! The real DINOv2, which the first run downloads.

#![cfg(feature = "dinov2")]

use common::*;

#[test]
#[ignore = "downloads 88 MB"]
fn it_finds_a_smooth_subject_before_a_busy_ground() {
    let folder = download_dinov2(|done, all| assert!(done <= all)).unwrap();
    assert!(folder.join("model.safetensors").is_file());
    download_dinov2(|_, _| panic!("it is in the cache")).unwrap();

    let mut rng = Rng::with_seed(1);
    let gravel = Image::new(160, 106, |_, _| [rng.u8(..), rng.u8(90..), rng.u8(..99), 255]);
    let gravel = gravel.resize(&cpu(), &Composite::new().width(640));
    let rocket =
        Image::decode(ROCKET).resize(&cpu(), &Composite::new().crop(Area::new(270, 100, 110, 300)));
    let scene = gravel.with(&rocket, 480, 60);
    let options = Composite::new().subjects(Subjects::Dinov2);
    let found = cpu().composite(scene.input(), &options).importance().unwrap().value;
    let level = |x: u32, y: u32| {
        found.levels()
            [(y * found.height() / 424 * found.width() + x * found.width() / 640) as usize]
    };
    assert!(level(533, 210) > 200, "{}", level(533, 210));
    assert!((1..8).all(|step| level(50 * step, 50 * step) < 90));
}
