//! ThumbHash, BlurHash and the dominant colour.

use base64::Engine as _;
use common::*;

fn of(image: &Image) -> Placeholders {
    cpu().job(image.input()).placeholders().unwrap().value
}

#[test]
fn both_hashes_decode_to_the_pictures_colours_and_proportions() {
    let sky_and_sand =
        Image::new(
            900,
            450,
            |_, y| if y < 225 { [40, 120, 220, 255] } else { [220, 180, 90, 255] },
        );
    let made = of(&sky_and_sand);
    let hash = base64::engine::general_purpose::STANDARD.decode(made.thumbhash).unwrap();
    let (width, height, pixels) = thumbhash::thumb_hash_to_rgba(&hash).unwrap();
    assert!((1.7..2.4).contains(&(width as f64 / height as f64)));
    for pixels in
        [pixels, blurhash::decode(&made.blurhash, width as u32, height as u32, 1.0).unwrap()]
    {
        let at = |y: usize| pixels.as_chunks().0[y * width + width / 2];
        assert_near(at(height / 4), [40, 120, 220, 255], 45);
        assert_near(at(3 * height / 4), [220, 180, 90, 255], 45);
    }
}

#[test]
fn the_dominant_colour_is_the_commonest_that_shows() {
    // The green lies on both sides of a bin's edge, and each half is rarer than the red.
    let image = Image::new(100, 10, |x, _| match x {
        ..40 => [0, 0, 255, 0],
        40..64 => RED,
        64..84 => [10, 127, 10, 255],
        _ => [10, 128, 10, 255],
    });
    assert_eq!(of(&image).dominant_color.as_deref(), Some("#0a7f0a"));
    let nothing = of(&Image::new(3, 3, |_, _| CLEAR));
    assert_eq!(
        (nothing.dominant_color, nothing.blurhash),
        (None, of(&Image::new(3, 3, |_, _| WHITE)).blurhash)
    );
}

#[test]
fn they_are_of_the_first_frame_in_srgb_at_any_size() {
    let of_file = |file: &[u8]| cpu().job(file).placeholders().unwrap().value;
    assert_eq!(of_file(ORBIT), of(&Image::decode(ORBIT).frames()[0]));
    let tagged = with_profile(
        &Image::new(8, 8, |_, _| [60, 160, 90, 255]).encode(Format::Png),
        &adobe_rgb(),
    );
    assert_eq!(of_file(&tagged), of(&in_srgb(&tagged)));
    for (width, height) in [(1, 1), (5000, 1), (1, 5000)] {
        assert_eq!(of(&Image::new(width, height, |_, _| RED)).dominant_color.unwrap(), "#ff0000");
    }
}
