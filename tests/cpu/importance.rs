//! What is found to matter, what users say does, and how it steers seams.

use common::*;

fn warnings(input: Input<'_>, operation: impl Into<Operation>) -> Vec<String> {
    let outcome = cpu().job(input).then(operation).frames().unwrap();
    outcome.warnings.iter().map(ToString::to_string).collect()
}

/// Each face's centre and size, in shares of the picture.
#[cfg(feature = "faces")]
fn faces(image: &Image) -> Vec<[f64; 4]> {
    let importance = serde_json::json!(cpu().job(image.input()).importance().unwrap().value);
    let values = |face: &serde_json::Value| {
        [("centre", 0), ("centre", 1), ("size", 0), ("size", 1)]
            .map(|(name, axis)| face[name][axis].as_f64().unwrap())
    };
    importance["faces"].as_array().unwrap().iter().map(values).collect()
}

#[test]
#[cfg(feature = "faces")]
fn a_real_face_is_found_where_it_is() {
    let portrait = Image::decode(ASTRONAUT);
    let is_near =
        |found: [f64; 4], expected: [f64; 4]| (0..4).all(|i| (found[i] - expected[i]).abs() < 0.03);
    let found = faces(&portrait);
    assert!(found.len() == 1 && is_near(found[0], [0.44, 0.25, 0.2, 0.2]), "{found:?}");

    // Two small ones, in a wide picture that has none.
    let rocket = Image::decode(ROCKET);
    assert_eq!(faces(&rocket).len(), 0);
    let small = portrait.resize(&cpu(), &Composite::new().width(200));
    let mut found = faces(&rocket.with(&small, 0, 200).with(&small, 420, 20));
    found.sort_by(|a, b| a[0].total_cmp(&b[0]));
    assert!(found.len() == 2 && is_near(found[0], [0.14, 0.59, 0.06, 0.09]), "{found:?}");
    assert!(is_near(found[1], [0.79, 0.16, 0.06, 0.09]), "{found:?}");
}

#[test]
fn a_kept_importance_gives_what_the_job_would_have_found() {
    let smart = Seamcarve::new().method(Method::Smart).width(200).height(300);
    let found = cpu().seamcarve(ASTRONAUT, &smart).importance().unwrap().value;
    let stored: Importance = serde_json::from_str(&serde_json::to_string(&found).unwrap()).unwrap();
    assert_eq!(stored.levels().len() as u32, found.width() * found.height());
    let made = |options: &Seamcarve| cpu().seamcarve(ASTRONAUT, options).frames().unwrap().value;
    assert!(made(&smart.clone().importance(&stored)) == made(&smart));
}

#[test]
fn a_users_weights_steer_every_method() {
    // Seams would take the flat red first, and the built-in importance would keep the noise.
    let mut rng = Rng::with_seed(5);
    let image =
        Image::new(240, 60, |x, _| if x < 40 { RED } else { [0, rng.u8(..), rng.u8(..), 255] });
    // The highest level counts in full, and the map need not have the picture's size.
    let map = Input::pixels(4, 1, PixelFormat::Gray, 4, &[1, 0, 0, 0]);
    let weights = cpu().job(map).weights().unwrap().value;
    assert_eq!(weights, Importance::from_levels(4, 1, &[1, 0, 0, 0]).unwrap());

    let red = |image: Image| image.pixels.iter().filter(|pixel| pixel[0] > 200).count();
    let crop = Composite::new().aspect(1.0, 1.0).gravity(Gravity::Smart);
    assert_eq!(red(image.resize(&cpu(), &crop)), 0);
    assert_eq!(red(image.resize(&cpu(), &crop.importance(&weights))), 2400);
    let smooth =
        Image::new(240, 60, |x, y| if x < 40 { RED } else { [0, image.at(x, y)[1] / 8, 99, 255] });
    for method in Method::NAMES {
        let options = Seamcarve::new().width(120).method(method.parse().unwrap());
        assert!(red(smooth.carve(&cpu(), &options)) < 1500, "{method}");
        assert!(red(smooth.carve(&cpu(), &options.importance(&weights))) > 2200, "{method}");
    }
}

#[test]
fn importance_that_cannot_work_says_why() {
    let error = Importance::from_levels(3, 2, &[0; 5]).unwrap_err();
    assert_eq!(error.to_string(), "5 levels are not a 3x2 importance map");
    let flat = r#"{"width": 1, "height": 1, "levels": [1], "faces": [{"centre": [0, 0], "size": [0, 1]}]}"#;
    let message = serde_json::from_str::<Importance>(flat).unwrap_err().to_string();
    assert!(message.contains("a size over 0"), "{message}");

    let black = Importance::from_levels(1, 1, &[0]).unwrap();
    let smart = Seamcarve::new().method(Method::Smart).width(99).importance(&black);
    assert!(warnings(ORBIT.into(), smart)[0].contains("all black"));
    assert!(warnings(ORBIT.into(), Composite::new().importance(&black))[0].contains("no effect"));
    let message = &warnings(ORBIT.into(), Seamcarve::new().subjects(Subjects::Dinov2))[0];
    assert!(message.contains("no effect"), "{message}");
}

/// A smooth subject, which plain seams take first, on a busy ground.
fn scene(left: u32) -> Image {
    let mut rng = Rng::with_seed(1);
    Image::new(400, 200, |x, y| match (left..left + 40).contains(&x) && (20..180).contains(&y) {
        true => RED,
        false => [20, rng.u8(100..140), rng.u8(180..220), 255],
    })
}

#[test]
fn automatic_protection_spares_a_smooth_subject_on_a_busy_ground() {
    for (image, options) in [
        (scene(130), Seamcarve::new().width(240)),
        (scene(130).transposed(), Seamcarve::new().height(240)),
    ] {
        assert!(image.carve(&cpu(), &options).count(RED) < 3000);
        assert_eq!(image.carve(&cpu(), &options.protect_auto(true)).count(RED), 6400);
    }
}

#[test]
fn automatic_protection_keeps_plain_seams_that_do_no_harm() {
    let mut rng = Rng::with_seed(1);
    let subject = Image::new(60, 120, |_, _| [rng.u8(..), 0, 0, 255]);
    let image =
        Image::new(300, 160, |_, _| [200, 200, rng.u8(200..206), 255]).with(&subject, 90, 20);
    let plain = Seamcarve::new().width(200);
    assert!(image.carve(&cpu(), &plain.clone().protect_auto(true)) == image.carve(&cpu(), &plain));
}

#[test]
fn automatic_protection_follows_a_subject_from_frame_to_frame() {
    let pixels = [60, 180, 300].into_iter().flat_map(|left| scene(left).pixels).collect();
    let film = Image { pixels, ..scene(0) };
    for temporal in [Temporal::PerFrame, Temporal::Shared] {
        let made =
            film.carve(&cpu(), &Seamcarve::new().width(280).temporal(temporal).protect_auto(true));
        assert!(made.frames().iter().all(|frame| frame.count(RED) == 6400), "{temporal}");
    }
}

#[test]
fn seams_that_must_cut_what_matters_name_the_smart_method() {
    let auto = |width: u32| Seamcarve::new().width(width).protect_auto(true);
    let said = warnings(scene(130).input(), auto(20));
    let message = said.last().unwrap();
    assert!(message.contains("cut through the main subject; `method=smart`"), "{message}");
    let kinds = |width: u32| {
        let outcome = cpu().seamcarve(ASTRONAUT, &auto(width)).frames().unwrap();
        let is_damage = |warning: &Warning| warning.kind() == WarningKind::SubjectDamaged;
        Vec::from_iter(outcome.warnings.into_iter().filter(is_damage))
    };
    assert_eq!(kinds(330), []);
    assert_eq!(kinds(50)[0].to_string().contains("a face"), cfg!(feature = "faces"));
}

#[test]
#[cfg(feature = "dinov2")]
fn a_model_is_read_from_a_folder_and_a_wrong_one_is_refused() {
    let folder = model::tiny_model();
    let find = || {
        let engine = Engine::builder().backend(Backend::Cpu).model_dir(folder.path());
        let job =
            engine.build().unwrap().composite(ROCKET, &Composite::new().subjects(Subjects::Dinov2));
        job.importance().map(|outcome| outcome.value).map_err(|error| error.to_string())
    };
    let found = find().unwrap();
    assert!(found.levels().contains(&0) && found.levels().contains(&255));
    assert_ne!(found, cpu().job(ROCKET).importance().unwrap().value);

    let path = folder.path().join("model.safetensors");
    let whole = std::fs::read(&path).unwrap();
    let with_nan = [&whole[..whole.len() - 4], &f32::NAN.to_le_bytes()].concat();
    for file in [&whole[..whole.len() / 2], b"{}", &with_nan] {
        std::fs::write(&path, file).unwrap();
        let message = find().unwrap_err();
        assert!(message.contains("model.safetensors is not the model facebook/dinov2-small"));
    }
    std::fs::remove_file(&path).unwrap();
    assert!(find().unwrap_err().starts_with("cannot read"));
}

#[test]
#[cfg(feature = "dinov2")]
fn a_job_never_downloads_the_model() {
    let empty = tempfile::tempdir().unwrap();
    alone(&[("HF_HUB_CACHE", empty.path().to_str().unwrap())], || {
        let options = Seamcarve::new().method(Method::Smart).width(9).subjects(Subjects::Dinov2);
        let error = cpu().seamcarve(ROCKET, &options).frames().unwrap_err().to_string();
        assert!(error.contains("download_dinov2") && error.contains("model_dir"), "{error}");
    });
    assert_eq!(empty.path().read_dir().unwrap().count(), 0);
}

#[test]
#[cfg(feature = "dinov2")]
fn the_cache_is_where_huggingface_hub_has_it() {
    const SNAPSHOT: &str =
        "models--facebook--dinov2-small/snapshots/ed25f3a31f01632728cabb09d1542f84ab7b0056";
    let home = tempfile::tempdir().unwrap();
    let cases = [
        ("HF_HUB_CACHE", "~/a", "a"),
        ("HUGGINGFACE_HUB_CACHE", "$HOME/b", "b"),
        ("HF_HOME", "~/c", "c/hub"),
        ("XDG_CACHE_HOME", "${HOME}/d", "d/huggingface/hub"),
    ];
    for (variable, value, folder) in cases {
        let wanted = home.path().join(folder).join(SNAPSHOT);
        std::fs::create_dir_all(&wanted).unwrap();
        std::fs::write(wanted.join("model.safetensors"), "").unwrap();
        let mut variables =
            cases.map(|(name, ..)| (name, if name == variable { value } else { "" })).to_vec();
        variables.extend([("HOME", home.path().to_str().unwrap()), ("HF_HUB_OFFLINE", "1")]);
        alone(&variables, || assert!(download_dinov2(|_, _| {}).unwrap().ends_with(SNAPSHOT)));
        std::fs::remove_file(wanted.join("model.safetensors")).unwrap();
    }
}
