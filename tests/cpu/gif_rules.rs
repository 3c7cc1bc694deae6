//! Every rule of `docs/formats.md` for reading GIFs.

use common::*;

fn pixels(gif: &Gif) -> Vec<Pixel> {
    Image::decode(&gif.bytes()).pixels
}

/// The frames of a damaged file, which must warn with `cause` and be refused when strict.
fn salvaged(file: &[u8], cause: &str) -> Vec<Pixel> {
    let job = || cpu().composite(file, &Composite::new());
    let (outcome, refusal) = (job().frames().unwrap(), job().strict(true).frames().unwrap_err());
    assert_eq!(outcome.warnings[0].kind(), WarningKind::Damaged);
    assert_eq!(refusal.kind(), ErrorKind::BadInput);
    assert!(outcome.warnings[0].to_string().contains(cause), "{}", outcome.warnings[0]);
    Image::of(&outcome.value).pixels
}

#[test]
fn random_gifs_match_the_model() {
    for seed in 0..600 {
        let gif = Gif::random(&mut Rng::with_seed(seed), if seed % 10 == 0 { 200 } else { 20 });
        assert_eq!(Image::decode(&gif.bytes()), gif.model(), "seed {seed}");
    }
}

#[test]
fn disposal_applies_to_its_own_rectangle_after_the_frame() {
    for (disposals, left) in [(&[0, 1, 5, 6, 7][..], GREEN), (&[2], CLEAR), (&[3, 4], RED)] {
        for &disposal in disposals {
            let gif = Gif::strip([
                Patch::row(0, &[0; 3]),
                Patch::row(1, &[1]).dispose(disposal),
                Patch::row(2, &[2]),
            ]);
            let expected = [RED, GREEN, RED, CLEAR, RED, left, BLUE, CLEAR];
            assert_eq!(pixels(&gif)[4..], expected, "disposal {disposal}");
        }
    }
}

#[test]
fn transparency_is_by_index_and_for_one_frame() {
    let hole = Patch { transparent: Some(9), ..Patch::row(0, &[9, 1, 8]) };
    let gif = Gif::strip([Patch::row(0, &[3; 4]), hole, Patch::row(0, &[9])]);
    assert_eq!(pixels(&gif)[4..], [WHITE, GREEN, BLACK, WHITE, BLACK, GREEN, BLACK, WHITE]);
    assert_eq!(pixels(&Gif { palette: None, ..Gif::strip([Patch::row(0, &[1; 4])]) }), [BLACK; 4]);
}

#[test]
fn only_the_first_frame_grows_the_canvas() {
    let patches = [Patch::row(1, &[0, 1]), Patch::row(2, &[2; 9]), Patch::row(0, &[])];
    let gif = Gif { size: (0, 0), ..Gif::strip(patches) };
    assert_eq!(pixels(&gif), [CLEAR, RED, GREEN, CLEAR, RED, BLUE, CLEAR, RED, BLUE]);
}

#[test]
fn a_full_table_freezes() {
    let mut rng = Rng::with_seed(1);
    let indices = (0..90_000).map(|_| rng.u8(..4)).collect();
    let gif = Gif::strip([Patch {
        size: (300, 300),
        indices,
        clears: Clears::Never,
        no_end_code: true,
        ..Patch::default()
    }]);
    assert_eq!(Image::decode(&gif.bytes()), gif.model());
}

#[test]
fn surplus_data_and_a_missing_trailer_are_sound() {
    let file = Gif::strip([Patch {
        size: (4, 1),
        extra_code: Some(15),
        ..Patch::row(0, &[0, 1, 2, 3, 0, 0])
    }])
    .bytes();
    assert_eq!(Image::decode(&file[..file.len() - 1]).pixels, [RED, GREEN, BLUE, WHITE]);
}

#[test]
fn damaged_frames_give_what_decoded() {
    let short = Patch { size: (4, 1), ..Patch::row(0, &[1, 2]) };
    let gif =
        |middle: Patch| Gif::strip([Patch::row(0, &[0; 4]), middle, Patch::row(3, &[3])]).bytes();
    let expected = [RED, RED, RED, RED, GREEN, BLUE, RED, RED, GREEN, BLUE, RED, WHITE];
    assert_eq!(salvaged(&gif(short.clone()), "frame 1: its data ends early"), expected);
    let bad = Patch { indices: vec![1], extra_code: Some(7), ..short };
    let with_clears = gif(Patch { clears: Clears::Every(1), ..bad });
    let saved = salvaged(&with_clears, "frame 1: it has a bad LZW code");
    assert_eq!(saved[4..8], [GREEN, RED, RED, RED]);
    let whole = Gif::strip([Patch::row(0, &[0, 1, 2, 3])]).bytes();
    let actual = salvaged(&whole[..whole.len() - 4], "frame 0: the file is cut off");
    assert_eq!(actual, [RED, CLEAR, CLEAR, CLEAR]);
}

#[test]
fn a_stray_byte_ends_the_file() {
    let mut file = Gif::strip([Patch::row(0, &[1; 4])]).bytes();
    file.pop();
    file.push(0x42);
    file.extend(Patch::row(0, &[2]).bytes());
    assert_eq!(salvaged(&file, "stray byte 0x42"), [GREEN; 4]);
}

#[test]
fn no_frame_or_no_area_is_refused() {
    for gif in [Gif::strip([]), Gif { size: (0, 0), ..Gif::strip([Patch::default()]) }] {
        assert_eq!(cpu().info(&gif.bytes()).unwrap_err().kind(), ErrorKind::BadInput);
    }
}

#[test]
fn the_last_control_block_counts_and_other_extensions_are_skipped() {
    let preamble =
        [&[0x21, 0xf9, 4, 1, 50, 0, 0, 0][..], &[0x21, 0x01, 2, 7, 7, 0], &[0x21, 0x77, 0]]
            .concat();
    assert_eq!(pixels(&Gif { preamble, ..Gif::strip([Patch::row(0, &[0; 4])]) }), [RED; 4]);
}

#[test]
fn plays_and_delays_are_a_browsers() {
    let patches = [0, 1, 2].map(|delay| Patch { delay, ..Patch::row(0, &[0]) });
    let info =
        |preamble| cpu().info(&Gif { preamble, ..Gif::strip(patches.clone()) }.bytes()).unwrap();
    let (netscape, animexts) = (|n| loop_block(b"NETSCAPE2.0", n), loop_block(b"ANIMEXTS1.0", 5));
    let loops = [vec![], netscape(0), netscape(3), [netscape(0), animexts].concat()];
    assert_eq!(loops.map(|blocks| info(blocks).plays), [1, 0, 4, 6]);
    let actual = info(vec![]).delays.iter().map(|delay| delay.as_millis()).collect::<Vec<_>>();
    assert_eq!(actual, [100, 100, 20]);
}

#[test]
fn long_animations_cross_batches_and_windows() {
    let patch = |i: u16| Patch::row(i % 4, &[(i / 5 % 4) as u8]).dispose((i % 7 % 4) as u8);
    let gif = Gif::strip((0..4500).map(patch).collect::<Vec<_>>());
    let (file, model) = (gif.bytes(), gif.model());
    assert_eq!(Image::decode(&file), model);
    let some =
        cpu().composite(&file, &Composite::new()).range(2100..).step(1100).frames().unwrap().value;
    let made = Image::of(&some).frames();
    assert_eq!(made, [2100, 3200, 4300].map(|frame| model.frames()[frame].clone()));
}
