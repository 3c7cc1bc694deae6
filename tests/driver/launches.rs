//! Small JPEGs share their launches, and lose nothing if one of those fails.

use common::jpeg::{Recipe, photo};
use common::*;

use crate::builder;
use crate::stand_in::{OUT_OF_MEMORY, count, fail_nothing, fail_once};

const FILES: usize = 64;

fn file() -> Vec<u8> {
    Recipe::USUAL.write(&photo(60, 45))
}

fn images(engine: &Engine, file: &[u8]) -> Vec<u8> {
    let form = Images::new(16, 16).random_crop(true).seed(1).keys(0..FILES as u64);
    let mut tensor = vec![0; FILES * form.bytes()];
    let results = engine.images((0..FILES).map(|_| engine.job(file)), &form, &mut tensor).unwrap();
    assert!(results.iter().all(Result::is_ok));
    tensor
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_batch_of_images_takes_a_handful_of_launches() {
    alone(&[], || {
        let engine = builder().threads(1).build().unwrap();
        fail_nothing();
        images(&engine, &file());
        let rounds = count("guess_groups");
        assert!((1..=4).contains(&rounds), "{rounds}");
        assert_eq!(count("cuLaunchKernel"), 8 * rounds);
        assert_eq!(count("cuMemcpyHtoDAsync_v2"), rounds);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn clips_and_other_batches_decode_their_jpegs_together() {
    alone(&[], || {
        let engine = builder().threads(1).build().unwrap();
        let file = file();
        let jobs = || (0..4 * FILES).map(|_| engine.job(&file));
        fail_nothing();
        assert!(engine.batch(jobs(), Job::frames).iter().all(Result::is_ok));
        assert!(count("guess_groups") < FILES as u64, "{}", count("guess_groups"));
        fail_nothing();
        engine.device_clips(jobs(), &Clips::new(1, 8, 8)).unwrap();
        assert!(count("guess_groups") < FILES as u64, "{}", count("guess_groups"));
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn images_whose_shared_launch_fails_are_made_one_by_one() {
    alone(&[], || {
        let engine = builder().build().unwrap();
        let file = file();
        let expected = images(&cpu(), &file);
        for earlier in [0, 4, 7] {
            fail_once("cuLaunchKernel", OUT_OF_MEMORY, earlier);
            assert!(images(&engine, &file) == expected, "after {earlier}");
            assert!(count("fixed_pass") > 0);
        }
    });
}
