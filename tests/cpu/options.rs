//! Options as serde types.

use common::*;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json, to_value};

/// `written` means `built`, and so does what `built` is written as.
fn assert_means<T>(written: Value, built: T)
where
    T: serde::Serialize + DeserializeOwned + PartialEq + std::fmt::Debug,
{
    assert_eq!(from_value::<T>(written).unwrap(), built);
    assert_eq!(from_value::<T>(to_value(&built).unwrap()).unwrap(), built);
}

fn refusal<T: DeserializeOwned + std::fmt::Debug>(written: Value) -> String {
    from_value::<T>(written).unwrap_err().to_string()
}

#[test]
fn every_option_has_its_flags_name_and_text() {
    let importance = Importance::from_levels(2, 1, &[0, 9]).unwrap();
    let sized = Composite::new().width(64).height(Length::Percent(12.5)).aspect(2.0, 1.0);
    let fitted = sized.fit(Fit::Cover).enlarge(false).filter(Filter::Lanczos).edge(Edge::Border);
    let cropped = fitted.crop(Area::new(1, 2, 3, 4)).background(Color::rgba(255, 165, 0, 255));
    let smart = cropped.gravity(Gravity::Smart).subjects(Subjects::Dinov2);
    let following = smart.importance(&importance).temporal(Temporal::Follow);
    assert_means(
        json!({
            "width": 64, "height": "12.5%", "fit": "cover", "filter": "LANCZOS", "edge": "border",
            "aspect": 2, "gravity": "smart", "subjects": "dinov2",
            "importance": { "width": 2, "height": 1, "levels": [0, 9] },
            "crop": "1,2,3,4", "background": "orange",
            "rotate": 90, "flip": "vertical", "no_enlarge": true, "temporal": "follow",
        }),
        following.rotate(Rotation::Right).flip(Flip::Vertical),
    );
    let image = Image::new(2, 1, |_, _| RED);
    let map = cpu().seamcarve(image.input(), &Seamcarve::new().width(1)).seam_map().unwrap().value;
    let mask = Mask::from_levels(2, 1, &[0, 255]).unwrap();
    let sized = Seamcarve::new().width(7).aspect(16.0, 9.0).amount(0.25).scale_first(true);
    let searched = sized.method(Method::Ncsc).energy(Energy::Backward);
    let masked = searched.protect(mask).protect_auto(true).remove(Area::new(1, 2, 3, 4));
    assert_means(
        json!({
            "width": "7", "aspect": "16:9", "method": "ncsc", "energy": "backward",
            "protect": [{ "width": 2, "height": 1, "levels": [0, 255] }, "auto"],
            "remove": "3x4+1+2", "restore_size": true, "amount": "25%", "scale_first": true,
            "temporal": "per-frame", "view": "seams",
            "use_map": { "width": 2, "height": 1, "numbers": [1, 0] },
        }),
        masked.restore_size(true).temporal(Temporal::PerFrame).view(View::Seams).reuse(&map),
    );
    let jpeg = Encoding::new(Format::Jpeg).quality(80).subsampling(Subsampling::Full);
    assert_means(
        json!({ "format": "jpg", "quality": 80, "subsampling": 444, "lossy": 9, "no_dither": true, "fps": 12, "background": "#0008" }),
        jpeg.lossy(9).dither(false).fps(12.0).background(Color::rgba(0, 0, 0, 0x88)),
    );
    assert_means(
        json!({ "overlay": [1, 2], "overlay_at": "southeast+4-5", "overlay_width": "20%", "overlay_opacity": 0.5 }),
        Overlay::new([1, 2])
            .at(Gravity::Southeast, 4, -5)
            .width(Length::Percent(20.0))
            .opacity(0.5),
    );
    assert_means(
        json!({ "retime": { "speed": 1.5, "reverse": true, "sample": 8, "plays": 2 } }),
        Operation::from(Retime::new().speed(1.5).reverse(true).sample(8).plays(2)),
    );
    assert_means(json!({ "columns": 3, "padding": 1 }), Sheet::new().columns(3).padding(1));
    assert_means(json!({ "seamcarve": {} }), Operation::from(Seamcarve::new()));
}

#[test]
fn decoding_picks_frames() {
    let count = |written: Value| {
        let decoding: Decoding = from_value(written.clone()).unwrap();
        assert_means(written, decoding.clone());
        cpu().job(ORBIT).decoding(decoding).frames().map(|done| done.frames).map_err(|e| e.kind())
    };
    assert_eq!(count(json!({ "frames": "2..=9", "step": 2, "strict": true })), Ok(4));
    assert_eq!(count(json!({ "frames": "20.." })), Ok(4));
    assert_eq!(count(json!({ "frame": 3 })), Ok(1));
    assert_eq!(count(json!({ "frame": 3, "frames": "..9" })), Err(ErrorKind::BadOptions));
}

#[test]
fn an_unknown_option_is_refused_by_name() {
    let refusals = [
        refusal::<Operation>(json!({ "composite": { "wdith": 9 } })),
        refusal::<Operation>(json!({ "seamcarve": { "wdith": 9 } })),
        refusal::<Operation>(json!({ "wdith": {} })),
        refusal::<Encoding>(json!({ "format": "gif", "wdith": 9 })),
        refusal::<Decoding>(json!({ "wdith": 9 })),
        refusal::<Sheet>(json!({ "wdith": 9 })),
    ];
    for refusal in refusals {
        assert!(refusal.starts_with("unknown") && refusal.contains("`wdith`"), "{refusal}");
    }
}

#[test]
fn a_bad_value_is_refused_with_what_was_expected() {
    for (written, expected) in [
        (json!({ "width": -3 }), "pixels or a percentage"),
        (json!({ "width": 0 }), "more than 0"),
        (json!({ "amount": 2 }), "0 to 1"),
        (json!({ "aspect": "wide" }), "like 16:9"),
        (json!({ "method": "quick" }), "\"quick\" is not one of exact, ncsc"),
        (json!({ "remove": "auto" }), "a rectangle"),
        (json!({ "protect": 7 }), "expected masks"),
        (json!({ "protect": { "width": 2, "height": 2, "levels": [0] } }), "needs 4 bytes"),
        (json!({ "use_map": { "width": 2, "height": 2, "numbers": [0] } }), "2x2 seam map"),
    ] {
        let refusal = refusal::<Seamcarve>(written);
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn the_schema_describes_every_option_and_no_other() {
    fn check<T: schemars::JsonSchema + serde::Serialize>(options: T) {
        let schema = schemars::schema_for!(T).to_value();
        let described = schema["properties"].as_object().unwrap();
        assert!(described.keys().eq(to_value(options).unwrap().as_object().unwrap().keys()));
        assert!(described.values().all(|option| option["description"].is_string()));
        assert_eq!(schema["additionalProperties"], false);
    }
    check(Composite::new());
    check(Seamcarve::new());
    check(Encoding::new(Format::Gif));
    check(Decoding::default());
    check(Sheet::new());
    check(Overlay::new([]));
    check(Retime::new());
}

#[test]
fn a_size_may_have_a_unit() {
    for (text, bytes) in [
        ("999", 999),
        ("256K", 262_144),
        ("256KiB", 262_144),
        ("256kB", 256_000),
        ("1.5 MB", 1_500_000),
    ] {
        let encoding: Encoding =
            serde_json::from_value(json!({ "format": "gif", "max_bytes": text })).unwrap();
        assert_eq!(encoding, Encoding::new(Format::Gif).max_bytes(bytes));
    }
}
