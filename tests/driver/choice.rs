//! When `Backend::Auto` starts the GPU.

use common::*;

use crate::stand_in::count;

#[test]
#[ignore = "needs the stand-in driver"]
fn cmyk_photos_are_no_reason_to_start_it() {
    alone(&[], || {
        // Only the header says how much work a file is.
        let mut file = include_bytes!("../data/cmyk.jpg").to_vec();
        let frame = file.windows(2).position(|marker| marker == b"\xff\xc0").unwrap();
        file[frame + 5..frame + 9].copy_from_slice(&[2, 0, 2, 0]);
        let engine = Engine::builder().threads(16).expected_jobs(400, 1).build().unwrap();
        assert_eq!(engine.job(&file).encode(Format::Jpeg).unwrap().backend, Backend::Cpu);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn an_animation_that_changes_little_is_no_reason_to_start_it() {
    alone(&[], || {
        let film =
            Image::film(300, 300, 60, |x, y, frame| if (x, y) == (frame, 0) { RED } else { WHITE });
        let file = film.encode(Format::Apng);
        let engine = Engine::builder().threads(2).expected_jobs(400, 1).build().unwrap();
        let job = engine.composite(&file, &Composite::new().width(30));
        assert_eq!(job.encode(Format::Gif).unwrap().backend, Backend::Cpu);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn the_first_of_the_announced_photos_decides_for_all() {
    alone(&[], || {
        let first_backend = |count, at_once| {
            let engine =
                Engine::builder().threads(16).expected_jobs(count, at_once).build().unwrap();
            let job = engine.composite(ROCKET, &Composite::new().width(64));
            job.encode(Format::Jpeg).unwrap().backend
        };
        assert_eq!([first_backend(1, 1), first_backend(400, 16)], [Backend::Cpu; 2]);
        assert_eq!(count("cuInit"), 0);
        assert_eq!([first_backend(400, 1), first_backend(100_000, 16)], [Backend::Cuda; 2]);
    });
}
