//! Cards that lack something.

use common::*;

use crate::builder;
use crate::stand_in::{count, fail_nothing};

const METHODS: [Method; 2] = [Method::Exact, Method::Ncsc];

fn on(cards: &str, test: impl FnOnce()) {
    alone(&[("STAND_IN_CARDS", cards), ("FRAMESEAM_POOLING", "off")], test);
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_card_that_is_too_old_is_refused_and_its_neighbour_works() {
    on("pascal,t4", || {
        let cards = devices().unwrap();
        let cards: Vec<_> =
            cards.iter().map(|card| (card.capability, card.multiprocessors)).collect();
        assert_eq!(cards, [((6, 1), 40), ((7, 5), 40)]);
        let refusal = builder().build().unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::NoDevice);
        assert!(refusal.to_string().contains("compute capability 6.1"), "{refusal}");
        let frames = builder().device(1).build().unwrap().job(ORBIT).frames().unwrap().value;
        assert_eq!(Image::of(&frames), Image::decode(ORBIT));
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_card_without_cooperative_launch_carves_alike() {
    on("uncooperative", || {
        let (engine, image) =
            (builder().build().unwrap(), Image::random(&mut Rng::with_seed(2), 900, 300, 1));
        for method in METHODS {
            let options = Seamcarve::new().width(896).method(method);
            assert!(image.carve(&engine, &options) == image.carve(&cpu(), &options));
        }
        assert_eq!((count("carve_seams"), count("cuLaunchCooperativeKernel")), (2, 0));
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn under_a_watchdog_a_carve_takes_short_launches() {
    on("watchdog", || {
        let mut rng = Rng::with_seed(2);
        // A team on one tall picture, and many pictures that take turns on one block.
        for (multiprocessors, height, frames) in [(6, 3000, 1), (1, 20, 20)] {
            let engine = builder().multiprocessors(multiprocessors).build().unwrap();
            let image =
                Image::film(40, height, frames, |_, _, _| [rng.u8(..), rng.u8(..9), 0, 255]);
            let energies = [Energy::Forward, Energy::Backward];
            for (method, energy) in METHODS.into_iter().flat_map(|m| energies.map(|e| (m, e))) {
                let narrow = Seamcarve::new().width(7).temporal(Temporal::PerFrame);
                let mut options = narrow.method(method).energy(energy);
                if (method == Method::Exact) == (energy == Energy::Forward) {
                    options = options.protect(Area::new(10, 5, 9, 9));
                }
                fail_nothing();
                let [got, want] = [&engine, &cpu()].map(|engine| {
                    let outcome = engine.seamcarve(image.input(), &options).frames().unwrap();
                    (outcome.value, outcome.warnings)
                });
                assert!(got == want && count("carve_seams") > 1, "{options:?}");
            }
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn under_a_watchdog_a_long_lzw_stream_is_decoded_on_the_host() {
    on("watchdog,t4", || {
        let mut rng = Rng::with_seed(1);
        let long = Image::new(900, 900, |_, _| [rng.u8(..), 0, 0, 255]).encode(Format::Gif);
        for (device, file, launches) in [(0, ORBIT, 1), (0, &long, 0), (1, &long, 1)] {
            let engine = builder().device(device).lzw(Lzw::Device).build().unwrap();
            fail_nothing();
            assert!(Image::of(&engine.job(file).frames().unwrap().value) == Image::decode(file));
            assert_eq!(count("lzw_decode"), launches);
        }
    });
}
