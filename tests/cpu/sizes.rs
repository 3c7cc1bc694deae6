//! With default settings, a lossy input gives a lossy output.

use common::*;

fn is_lossy(file: &[u8]) -> bool {
    cpu().info(file).unwrap().is_lossy
}

fn small_photo(encoding: impl Into<Encoding>) -> Vec<u8> {
    cpu().composite(ROCKET, &Composite::new().width(200)).encode(encoding).unwrap().value
}

#[test]
fn a_webp_is_lossy_if_its_input_is_unless_it_is_told_otherwise() {
    let lossless = Encoding::new(Format::WebP).lossless(true);
    let video = Video::small(3).bytes();
    let animation = convert(ORBIT, Encoding::new(Format::WebP).quality(50));
    for file in [&small_photo(Format::Jpeg), &small_photo(Format::WebP), &video, &animation] {
        assert!(is_lossy(file) && is_lossy(&convert(file, Format::WebP)));
        assert_eq!(Image::decode(&convert(file, lossless)), Image::decode(file));

        let mut sheet = Vec::new();
        cpu().job(file).sheet(Sheet::new(), Format::WebP, &mut sheet).unwrap();
        assert!(is_lossy(&sheet));
        let each = cpu().job(file).for_each(Format::WebP, |_, still| {
            assert!(is_lossy(still));
            Ok(())
        });
        each.unwrap();
    }
    for file in [ORBIT, &small_photo(Format::Png), &small_photo(lossless)] {
        assert!(!is_lossy(file) && !is_lossy(&convert(file, Format::WebP)));
        assert!(is_lossy(&cpu().job(file).lossy_source().encode(Format::WebP).unwrap().value));
    }
    let both = cpu().job(ORBIT).encode(lossless.quality(80)).unwrap_err();
    assert_eq!(both.kind(), ErrorKind::BadOptions);
}

#[test]
fn a_lossy_webp_at_half_size_is_smaller() {
    let file = convert(ROCKET, Encoding::new(Format::WebP).quality(75));
    let half = cpu().composite(&file, &Composite::new().width(320)).encode(Format::WebP).unwrap();
    assert!(half.value.len() < file.len());
}
