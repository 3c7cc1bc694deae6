//! Text on frames.

use common::*;

const INK: Color = Color::rgba(0, 0, 0, 255);

fn write(width: u32, height: u32, text: Text) -> Outcome<Vec<Frame>> {
    cpu().job(Image::new(width, height, |_, _| CLEAR).input()).then(text).frames().unwrap()
}

/// On a transparent 300x200, with no warning.
#[track_caller]
fn drawn(text: Text) -> Image {
    let outcome = write(300, 200, text);
    assert_eq!(outcome.warnings, []);
    Image::of(&outcome.value)
}

fn ink(image: &Image) -> [u32; 4] {
    image.bounds(|pixel| pixel[3] > 0)
}

/// The left and the right of each line's ink.
fn lines(image: &Image) -> Vec<[u32; 2]> {
    let rows = image.pixels.chunks(image.width as usize);
    let rows =
        Vec::from_iter(rows.map(|row| ink(&Image { height: 1, pixels: row.to_vec(), ..*image })));
    let runs = rows.split(|bounds| bounds[2] == 0).filter(|run| !run.is_empty());
    runs.map(|run| {
        run.iter().fold([u32::MAX, 0], |[left, right], row| [left.min(row[0]), right.max(row[2])])
    })
    .collect()
}

#[test]
fn by_default_it_is_white_with_a_black_outline_in_the_middle() {
    let image = drawn(Text::new("HIH"));
    let [left, top, right, bottom] = ink(&image);
    assert!((left + right).abs_diff(300) <= 1 && (top + bottom).abs_diff(200) <= 2);
    assert!(image.count(WHITE) > 100 && image.count(BLACK) > 50);
    let red = drawn(Text::new("HIH").color(Color::rgba(255, 0, 0, 255)));
    assert!(red.pixels.iter().all(|pixel| pixel[3] == 0 || pixel[..3] == RED[..3]));
    // The font's capitals are 0.729 of its size.
    let [_, top, _, bottom] = ink(&drawn(Text::new("H").color(INK).size(Length::Percent(50.0))));
    assert_eq!(bottom - top, 73);
}

#[test]
fn lines_wrap_and_are_aligned_to_their_side() {
    let text = Text::new("HHHHHHHH HH HHHHHHHHHHHH\nH").color(INK).size(24);
    let at = |gravity| lines(&drawn(text.clone().gravity(gravity)));
    assert_eq!(at(Gravity::West).len(), 3);
    assert!(at(Gravity::West).iter().all(|[left, _]| (8..12).contains(left)));
    assert!(at(Gravity::East).iter().all(|[_, right]| (289..293).contains(right)));
    assert!(at(Gravity::Center).iter().all(|[left, right]| (left + right).abs_diff(300) <= 1));
}

#[test]
fn text_is_made_to_fit_its_box() {
    for (seed, mut rng) in seeded(60) {
        let words = Vec::from_iter((0..rng.u32(1..12)).map(|_| "Hg".repeat(rng.usize(1..9))));
        let (width, height) = (rng.u32(90..250), rng.u32(60..150));
        let text = Text::new(words.join(" ")).at(Gravity::Northwest, 20, 30).within(width, height);
        let [left, top, right, bottom] = ink(&drawn(text));
        assert!(
            left >= 20 && top >= 30 && right <= 20 + width && bottom <= 30 + height,
            "seed {seed}"
        );
        assert!(right - left > width * 3 / 4 || bottom - top > height / 2, "seed {seed}");
    }
    let long = "word ".repeat(40);
    assert!(ink(&drawn(Text::new(&long).gravity(Gravity::North)))[3] <= 100);
    assert!(ink(&drawn(Text::new(&long).gravity(Gravity::South)))[1] >= 100);
    assert!(warning(&write(40, 30, Text::new(long))).contains("does not fit"));
    assert!(warning(&write(40, 30, Text::new("a").at(Gravity::West, -99, 0))).contains("outside"));
}

#[test]
fn right_to_left_scripts_are_ordered_and_joined() {
    let set = |text: &str| drawn(Text::new(text).size(40).color(INK));
    // U+202D draws what follows it from left to right, as it stands.
    assert!(set("אבג 12").distance(&set("\u{202D}12 גבא")) <= 1);
    // These are the word's joined letters, each as a character of its own.
    assert_eq!(set("سلم"), set("\u{FEB3}\u{FEE0}\u{FEE2}"));
    assert_ne!(set("سلم"), set("س\u{200C}ل\u{200C}م"));
}

#[test]
fn text_is_never_markup() {
    let width = |text: &str| {
        lines(&drawn(Text::new(text).size(12)))[0].into_iter().reduce(|a, b| b - a).unwrap()
    };
    for text in ["<b>H</b>", "&#72;", "%[width]", "@/etc/passwd", "{\\b1}H", "H\\nH"] {
        assert!(width(text) > 6 * text.len() as u32, "{text}");
    }
}

#[test]
fn a_character_that_no_font_has_is_named_once() {
    let said = warning(&write(300, 200, Text::new("a 你 b 你\u{200D}\u{FE0F}\0")));
    assert!(said.contains("'你' (U+4F60) in the text"), "{said}");
}

#[test]
fn fonts_are_tried_in_their_order_and_the_built_in_one_last() {
    let text = Text::new("H").color(INK).size(100);
    let height =
        |text: Text| ink(&drawn(text)).map(i64::from).chunks(2).fold(0, |sum, it| it[1] - sum);
    assert_eq!(height(text.clone().font(font::halved()).font(font::BUILT_IN)), 37);
    assert_eq!(height(text.clone().font(font::BUILT_IN).font(font::halved())), 73);
    assert_eq!(height(text.clone().font(font::with_no_characters()).font(font::halved())), 37);
    assert_eq!(height(text.font(font::with_no_characters())), 73);
}

#[test]
fn a_wrong_font_or_too_much_text_is_refused() {
    let error = |text: Text| cpu().job(ORBIT).then(text).frames().unwrap_err();
    for (font, cause) in
        [(ROCKET, "not a TrueType"), (b"wOF2....", "WOFF"), (&font::BUILT_IN[..999], "cut short")]
    {
        assert_error(&error(Text::new("a").font(font)), ErrorKind::BadInput, cause);
    }
    assert_error(&error(Text::new("é".repeat(2001))), ErrorKind::BadOptions, "2001 characters");
    assert_eq!(drawn(Text::new(" \n")).count(CLEAR), 300 * 200);
}

#[test]
fn no_text_and_no_damaged_font_makes_it_fail_in_itself() {
    const PIECES: [&str; 20] = [
        "a",
        "Wg ",
        "אב",
        "سلام",
        "\n",
        "\r",
        "\u{2029}",
        "\u{1c}",
        "\u{85}",
        "\u{202E}",
        "\u{2067}",
        "\u{2069}",
        "\u{301}",
        "\u{200D}",
        "😀",
        "你",
        "\t",
        "\u{ad}",
        "(1)",
        "\u{10FFFF}",
    ];
    for (seed, mut rng) in seeded(400) {
        let words =
            String::from_iter((0..rng.u32(..40)).map(|_| PIECES[rng.usize(..PIECES.len())]));
        let far = [i32::MIN, -5, 7, i32::MAX][rng.usize(..4)];
        let mut text = Text::new(words).at(Gravity::Southeast, 0, far).size(rng.u32(1..500));
        if seed % 2 == 0 {
            let mut font = font::BUILT_IN.to_vec();
            (0..rng.u32(..3000))
                .for_each(|_| font[rng.usize(400..font::BUILT_IN.len())] = rng.u8(..));
            text = text.font(font);
        }
        let image = Image::new(rng.u32(1..90), rng.u32(1..90), |_, _| RED);
        if let Err(error) = cpu().job(image.input()).then(text).frames() {
            assert!(seed % 2 == 0, "seed {seed}: {error}");
            assert_blames_the_input(&error, seed);
        }
    }
}

#[test]
fn every_frame_gets_it_in_its_own_colour() {
    let text = Text::new("HH").color(Color::rgba(250, 30, 30, 255)).size(40);
    let made =
        Image::decode(&cpu().job(ORBIT).then(text.clone()).encode(Format::Gif).unwrap().value);
    let counts = Vec::from_iter(made.frames().iter().map(|frame| frame.count([250, 30, 30, 255])));
    assert!(counts.len() == 24 && counts.iter().all(|&count| count > 500), "{counts:?}");

    let wide = with_profile(&Image::new(99, 60, |_, _| WHITE).encode(Format::Png), &adobe_rgb());
    let file = cpu().job(&wide).then(text).encode(Format::Png).unwrap().value;
    let reddest = in_srgb(&file).pixels.into_iter().min_by_key(|pixel| pixel[1]).unwrap();
    assert_near(reddest, [250, 30, 30, 255], 2);
    assert_eq!(profile_in(&file), Some(adobe_rgb()));
}
