//! Animated AVIF. `tests/data/make` has libavif write the files.

use common::heif::MOVIES;
use common::*;

const DELAYS: [u64; 5] = [40, 250, 40, 40, 1000];

/// A red square moves to the right over blue. With alpha, the bottom half has half of it.
fn assert_shows(frame: &Image, number: u32, bottom_alpha: u8) {
    assert_near(frame.at(8 + 8 * number, 8), [200, 40, 40, 255], 8);
    assert_near(frame.at((40 + 8 * number) % 64, 8), [40, 40, 200, 255], 8);
    assert_near(frame.at(30, 40), [40, 40, 200, bottom_alpha], 8);
}

#[test]
fn frames_come_with_their_timing_and_alpha() {
    for (file, alpha) in MOVIES.into_iter().zip([255, 128, 255]) {
        let info = cpu().info(file).unwrap();
        assert_eq!((info.format.as_str(), info.plays, info.has_alpha), ("avif", 0, alpha < 255));
        let frames = Image::decode(file).frames();
        assert_eq!(frames.len(), 5);
        (0..).zip(&frames).for_each(|(number, frame)| assert_shows(frame, number, alpha));
    }
    assert_eq!(delays_of(MOVIES[0]), DELAYS);
    assert_eq!(delays_of(&convert(MOVIES[1], Format::WebP)), DELAYS);
}

#[test]
fn frames_can_be_picked_and_reversed() {
    let all = Image::decode(MOVIES[1]).frames();
    let picked = cpu().job(MOVIES[1]).range(3..).frames().unwrap().value;
    assert!(Image::of(&picked).frames() == all[3..]);
    let reversed = cpu().job(MOVIES[1]).then(Retime::new().reverse(true)).frames().unwrap().value;
    assert!(Image::of(&reversed).frames().iter().eq(all.iter().rev()));
}

#[test]
fn the_edit_list_says_how_often_it_plays() {
    let mut file = MOVIES[0].to_vec();
    let edits = find(&file, b"elst").unwrap();
    let once = u64::from_be_bytes(*file[edits + 12..].first_chunk().unwrap());
    let in_all = find(&file, b"tkhd").unwrap() + 32;
    file[in_all..][..8].copy_from_slice(&(3 * once).to_be_bytes());
    assert_eq!(cpu().info(&file).unwrap().plays, 3);
    file[edits + 7] = 0;
    assert_eq!(cpu().info(&file).unwrap().plays, 1);
}

#[test]
fn damage_costs_only_the_frames_from_there_on() {
    let whole = Image::decode(MOVIES[0]).frames();
    let cut = salvage(&MOVIES[0][..MOVIES[0].len() - 3], "cut off before frame 4");
    assert!(cut.frames() == whole[..4]);

    let mut file = MOVIES[0].to_vec();
    let last_size = find(&file, b"stsz").unwrap() + 16 + 4 * 4;
    let start = file.len() - u32::from_be_bytes(*file[last_size..].first_chunk().unwrap()) as usize;
    file[start..].fill(0xff);
    let frames = salvage(&file, "frame 4").frames();
    assert!(frames[..4] == whole[..4] && frames[4] == whole[3]);
}

#[test]
fn mutated_files_give_frames_or_an_honest_error() {
    let engine = limited(|limits| *limits = tight_limits());
    for (seed, mut rng) in seeded(1500) {
        if let Err(error) = engine.job(&mutate(&mut rng, MOVIES[seed as usize % 3])).frames() {
            assert_blames_the_input(&error, seed);
        }
    }
}
