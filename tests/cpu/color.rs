//! What a viewer sees does not change. The sRGB values are those that Little CMS or a formula gives.

use common::*;

const ADOBE_RED: Pixel = [200, 60, 50, 255];
const ITS_SRGB: Pixel = [231, 57, 46, 255];

fn flat(pixel: Pixel) -> Vec<u8> {
    Image::new(16, 16, |_, _| pixel).encode(Format::Png)
}

fn grey(level: u8) -> Vec<u8> {
    png_of(&image::GrayImage::from_pixel(16, 16, [level].into()).into())
}

fn samples(file: &[u8]) -> Pixel {
    Image::decode(file).at(2, 2)
}

fn shown(file: &[u8]) -> Pixel {
    in_srgb(file).at(2, 2)
}

#[test]
fn a_profile_is_kept_where_there_is_room_and_applied_where_not() {
    let profile = adobe_rgb();
    let file = with_profile(&flat(ADOBE_RED), &profile);
    for format in [Format::Png, Format::Apng, Format::Jpeg, Format::WebP, Format::Tiff] {
        let kept = convert(&file, format);
        assert_eq!(profile_in(&kept).as_ref(), Some(&profile), "{format}");
        assert_near(samples(&kept), ADOBE_RED, 1);
        assert_near(shown(&kept), ITS_SRGB, 2);

        let converted = cpu().job(&file).color(ColorMode::Srgb).encode(format).unwrap().value;
        assert_eq!(profile_in(&converted), None, "{format}");
        assert_near(samples(&converted), ITS_SRGB, 2);
    }
    for format in [Format::Gif, Format::Bmp, Format::Y4m] {
        assert_near(samples(&convert(&file, format)), ITS_SRGB, 2);
    }
    assert_eq!(convert(&file, Format::Rgba)[..4], ADOBE_RED);
}

#[test]
fn srgbs_own_profile_changes_no_pixel_and_alpha_is_never_touched() {
    let image = Image::new(256, 2, |x, y| [x as u8, (x * 7) as u8, (y * 255) as u8, !x as u8]);
    let srgb = moxcms::ColorProfile::new_srgb().encode().unwrap();
    assert_eq!(in_srgb(&with_profile(&image.encode(Format::Png), &srgb)), image);
    let wide = in_srgb(&with_profile(&image.encode(Format::Png), &adobe_rgb()));
    assert!(wide.pixels.iter().zip(&image.pixels).all(|(a, b)| a[3] == b[3]));
}

#[test]
fn a_grey_profile_stays_only_with_grey_samples() {
    let profile = linear_grey();
    let file = with_profile(&grey(64), &profile);
    for format in [Format::Png, Format::Jpeg, Format::Tiff] {
        assert_eq!(profile_in(&convert(&file, format)).as_ref(), Some(&profile), "{format}");
    }
    for format in [Format::WebP, Format::Apng] {
        let written = convert(&file, format);
        assert_eq!((profile_in(&written), samples(&written)), (None, [137, 137, 137, 255]));
    }
}

#[test]
fn pngs_own_chunks_are_kept_in_png_and_applied_elsewhere() {
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>();
    let p3 = words(&[31_270, 32_900, 68_000, 32_000, 26_500, 69_000, 15_000, 6_000]);
    let cases = [
        (b"gAMA", words(&[100_000]), [64, 64, 64, 255], [137, 137, 137, 255]),
        (b"gAMA", words(&[45_455]), [9, 64, 200, 255], [9, 64, 200, 255]),
        (b"cHRM", p3, ADOBE_RED, [217, 42, 40, 255]),
        (b"cICP", vec![12, 13, 0, 1], ADOBE_RED, [217, 42, 40, 255]),
        (b"cICP", vec![1, 13, 0, 0], [16, 235, 126, 255], [0, 255, 128, 255]),
        // PQ's level 110 is 45 cd/m², and HLG's 128 is 51. A page's white is 203.
        (b"cICP", vec![9, 16, 0, 1], [110, 110, 110, 255], [130, 130, 130, 255]),
        (b"cICP", vec![9, 18, 0, 1], [128, 128, 128, 255], [137, 137, 137, 255]),
    ];
    for (name, data, stored, wanted) in cases {
        let file = with_chunk(&flat(stored), name, &data);
        let half =
            cpu().composite(&file, &Composite::new().width(8)).encode(Format::Png).unwrap().value;
        assert!(find(&half, &png_chunk(name, &data)).is_some() && samples(&half) == stored);
        for format in [Format::Bmp, Format::WebP, Format::Tiff] {
            assert_near(shown(&convert(&file, format)), wanted, 2);
        }
    }
    let overruled = with_chunk(&with_chunk(&grey(64), b"gAMA", &words(&[100_000])), b"sRGB", &[0]);
    assert_eq!(shown(&overruled), [64, 64, 64, 255]);
}

#[test]
fn black_and_white_stay_at_any_gamma() {
    let both = Image::new(2, 1, |x, _| [BLACK, WHITE][x as usize]);
    for gamma in (20_000u32..200_000).step_by(3_333) {
        let actual = in_srgb(&with_chunk(&both.encode(Format::Png), b"gAMA", &gamma.to_be_bytes()));
        assert_eq!(actual, both);
    }
}

#[test]
fn hdr_highlights_are_squeezed_and_not_clipped() {
    let ramp = Image::new(256, 1, |x, _| [x as u8, x as u8, x as u8, 255]).encode(Format::Png);
    let seen = in_srgb(&with_chunk(&ramp, b"cICP", &[9, 16, 0, 1]));
    // About 200, 400 and 1,000 cd/m².
    let levels = [148, 166, 192].map(|x| seen.at(x, 0)[1]);
    assert!(levels[0] > 215 && levels[0] < levels[1] && levels[1] < levels[2] && levels[2] < 255);
}

#[test]
fn deep_samples_are_converted_before_they_lose_bits() {
    let dark = image::ImageBuffer::from_pixel(4, 4, image::Luma([100u16]));
    let file = with_chunk(&png_of(&dark.into()), b"gAMA", &100_000u32.to_be_bytes());
    assert_eq!(samples(&convert(&file, Format::Bmp)), [5, 5, 5, 255]);
}

#[test]
fn inks_go_through_their_profile_and_full_ink_is_black() {
    let press = odd_press();
    let inks = [[0, 0, 0, 0], [255, 0, 0, 0], [0, 255, 0, 0], [255; 4], [55, 215, 215, 0]];
    let page = Page::new((5, 1), 5, &[8; 4], inks.as_flattened());
    assert_eq!(Image::decode(&page.file()).pixels[..2], [WHITE, [0, 255, 255, 255]]);

    let written = convert(&page.bytes(34675, &press).file(), Format::Png);
    assert_eq!(profile_in(&written), None);
    let printed = Image::decode(&written).pixels;
    (0..4).for_each(|at| assert_near(printed[at], [WHITE, BLUE, RED, BLACK][at], 3));

    let jpeg =
        with_segment(include_bytes!("../data/cmyk.jpg"), 0xe2, &[b"ICC_PROFILE\0\x01\x01", &press]);
    assert_near(samples(&jpeg), printed[4], 3);

    let with_alpha = Page::new((1, 1), 5, &[8; 5], &[255, 0, 0, 0, 77]).tag(338, &[2]);
    let printed = Image::decode(&with_alpha.bytes(34675, &press).file());
    assert_near(printed.at(0, 0), [0, 0, 255, 77], 3);
}

#[test]
fn a_profile_that_is_a_grid_is_applied() {
    let scanner = grid_profile(b"RGB ", |levels| match levels {
        [true, false, false] => [60, -20, -20],
        [true, true, true] => [100, 0, 0],
        _ => [0, 0, 0],
    });
    assert_near(shown(&with_profile(&flat(RED), &scanner)), [77, 156, 179, 255], 3);
}

#[test]
fn radiance_is_linear_light() {
    // 184 / 1024 is a grey of 18%.
    let file =
        [&b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n"[..], &[184, 184, 184, 126]].concat();
    assert_near(Image::decode(&file).at(0, 0), [118, 118, 118, 255], 1);
}

#[test]
fn a_background_is_the_colour_asked_for_in_any_space() {
    let clear =
        Image::new(16, 16, |x, _| if x < 8 { CLEAR } else { ADOBE_RED }).encode(Format::Png);
    let clear_grey =
        image::GrayAlphaImage::from_fn(16, 16, |x, _| [64, 255 * u8::from(x >= 8)].into());
    let files = [
        (with_profile(&clear, &adobe_rgb()), ITS_SRGB),
        (with_profile(&png_of(&clear_grey.into()), &linear_grey()), [137, 137, 137, 255]),
    ];
    for (file, picture) in files {
        for wanted @ [red, green, blue, _] in [[60, 160, 90, 255], [128, 128, 128, 255]] {
            let color = Color::rgba(red, green, blue, 255);
            let laid = |format| {
                let job = cpu().composite(&file, &Composite::new().background(color));
                job.encode(format).unwrap().value
            };
            let jpeg = convert(&file, Encoding::new(Format::Jpeg).quality(100).background(color));
            for written in [laid(Format::Png), laid(Format::Gif), laid(Format::WebP), jpeg] {
                assert_near(in_srgb(&written).at(2, 2), wanted, 4);
                assert_near(in_srgb(&written).at(13, 2), picture, 2);
            }
        }
    }
}

#[test]
fn views_of_a_picture_with_a_grey_profile_are_srgb() {
    let file = with_profile(&grey(64), &linear_grey());
    for view in [View::Seams, View::Energy, View::Carving] {
        let options = Seamcarve::new().width(15).view(view);
        let written = cpu().seamcarve(&file, &options).encode(Format::Png).unwrap().value;
        assert_eq!(profile_in(&written), None);
        assert_eq!(Image::decode(&written).count([137, 137, 137, 255]) > 0, view != View::Energy);
    }
}

#[test]
fn a_broken_profile_is_a_warning_even_in_a_strict_job() {
    let whole = adobe_rgb();
    let mut no_curve = whole.clone();
    no_curve[find(&whole, b"rTRC").unwrap()] = b'x';
    for profile in [&b"nonsense"[..], &whole[..200], &odd_press(), &linear_grey(), &no_curve] {
        let file = with_profile(&flat(ADOBE_RED), profile);
        let outcome = cpu().job(&file).strict(true).encode(Format::Gif).unwrap();
        assert!(warning(&outcome).contains("colour profile"));
        assert_eq!(outcome.warnings[0].kind(), WarningKind::Ignored);
        assert_eq!(samples(&outcome.value), ADOBE_RED);
    }
}

/// ITU-R BT.2100's signal for this light on a display of 1,000 cd/m², where 1 is 203 cd/m².
fn hlg_of(light: [f64; 3]) -> [u16; 3] {
    let light = light.map(|part| part * 0.203);
    let luminance = 0.2627 * light[0] + 0.6780 * light[1] + 0.0593 * light[2];
    let signal = |scene: f64| match scene {
        ..=0.083_333 => (3.0 * scene).sqrt(),
        _ => 0.178_832_77 * (12.0 * scene - 0.284_668_92).ln() + 0.559_910_73,
    };
    light.map(|part| (signal(part / luminance.powf(0.2 / 1.2)) * 65_535.0).round() as u16)
}

#[test]
fn hlg_keeps_its_saturation() {
    const TO_BT_2020: [[f64; 3]; 3] =
        [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]];
    // All lie below the knee, so they come back as they were.
    for wanted in [
        [180, 60, 50, 255],
        [60, 170, 80, 255],
        [20, 30, 180, 255],
        [118, 118, 118, 255],
        [4, 4, 30, 255],
    ] {
        let light = [0, 1, 2]
            .map(|c| moxcms::TransferCharacteristics::Srgb.linearize(f64::from(wanted[c]) / 255.0));
        let wide = TO_BT_2020.map(|row| (0..3).map(|c| row[c] * light[c]).sum());
        let picture = image::ImageBuffer::from_pixel(4, 4, image::Rgb(hlg_of(wide)));
        let tagged = with_chunk(&png_of(&picture.into()), b"cICP", &[9, 18, 0, 1]);
        assert_near(shown(&tagged), wanted, 1);
    }
    let clear = with_chunk(&flat(CLEAR), b"cICP", &[9, 18, 0, 1]);
    let laid = cpu().composite(&clear, &Composite::new().background(Color::rgba(180, 60, 50, 255)));
    assert_near(shown(&laid.encode(Format::Png).unwrap().value), [180, 60, 50, 255], 3);
}

#[test]
fn an_overlay_is_converted_to_the_space_of_the_picture_below() {
    let p3 = |pixel: Pixel| with_chunk(&flat(pixel), b"cICP", &[12, 13, 0, 1]);
    let adobe = |pixel: Pixel| with_profile(&flat(pixel), &adobe_rgb());
    for below in [p3(RED), adobe(GREEN)] {
        for logo in [
            flat([30, 144, 200, 255]),
            flat([3, 3, 3, 255]),
            adobe(ADOBE_RED),
            p3([90, 140, 90, 255]),
        ] {
            let overlay = Overlay::new(&logo[..]).width(4);
            let laid = cpu().job(&below).then(overlay).encode(Format::Png).unwrap().value;
            assert_eq!((samples(&laid), profile_in(&laid).is_some()), (samples(&below), true));
            assert_near(in_srgb(&laid).at(8, 8), shown(&logo), 3);
        }
    }
}
