//! Every input format against the limits and the budget, with the process's real memory measured.

#![cfg(all(target_os = "linux", feature = "avif", feature = "heic"))]

mod child;
mod inputs;
mod nested;

use common::*;
use serde_json::json;

use child::{MIB, Task};
use inputs::{KINDS, Made};

type SetLimit = fn(&mut Limits, u64);

#[test]
fn every_format_passes_at_each_limit_and_is_refused_just_over_it() {
    let mut rng = Rng::with_seed(1);
    for &kind in KINDS {
        let Made { file, width, height, frames } = kind.make(&mut rng, 150);
        let (pixels, carved) = (width * height, (width - 1) * height);
        let bounds: [(u64, SetLimit); 7] = [
            (file.len() as u64, |limits, bound| limits.input_bytes = bound),
            (pixels, |limits, bound| limits.frame_pixels = bound),
            (frames, |limits, bound| limits.frames = bound),
            (pixels * frames, |limits, bound| limits.total_pixels = bound),
            // The picture that is being carved counts too.
            (pixels, |limits, bound| limits.output_pixels = bound),
            (4 * carved * frames, |limits, bound| limits.output_bytes = bound),
            (carved, |limits, bound| limits.carve_work = bound),
        ];
        for (number, (bound, set)) in bounds.into_iter().enumerate() {
            let run = |bound| {
                let mut limits = Limits::default();
                set(&mut limits, bound);
                let builder = Engine::builder().backend(Backend::Cpu).host_memory(64 * MIB);
                let engine = builder.limits(limits).build().unwrap();
                let job = engine.seamcarve(&file, &Seamcarve::new().width(width as u32 - 1));
                job.encode(Format::Rgba).map(drop).map_err(|error| error.kind())
            };
            let expected = [Ok(()), Err(ErrorKind::Limit)];
            assert_eq!([run(bound), run(bound - 1)], expected, "{kind:?}, limit {number}");
        }
    }
}

#[test]
fn a_header_that_claims_nearly_too_much_or_too_much_is_refused_at_once() {
    let mut rng = Rng::with_seed(2);
    let most = Limits::default().frame_pixels;
    for &kind in KINDS {
        let file = kind.make(&mut rng, 40).file;
        let width = rng.u64(9000..14_000);
        let longest = 1 << 18;
        let mut claims =
            vec![(width, most / width, "OutOfMemory"), (width, most / width + 1, "Limit")];
        if kind.has_long_sides() {
            claims.extend([(longest, 500, "OutOfMemory"), (longest + 1, 1, "Limit")]);
        }
        for (width, height, error) in claims {
            let file = kind.claim(&file, width as u32, height as u32);
            // A still WebP gives its size twice, and only the first can be this large.
            let error = if matches!(kind, inputs::Kind::WebP | inputs::Kind::LossyWebP) {
                "BadInput"
            } else {
                error
            };
            Task::new(&file)
                .budget(32 * MIB)
                .is_refused(error, &format!("{kind:?} {width}x{height}"));
        }
    }
}

#[test]
fn noise_in_every_format_stays_within_what_its_job_reserves() {
    let mut rng = Rng::with_seed(3);
    for &kind in KINDS {
        let file = kind.make(&mut rng, 2000).file;
        let task = Task::new(&file).operations(json!([{"composite": {"width": 100}}]));
        let reserved = task.succeeds(&format!("{kind:?}")).reserved;
        // A still cannot make do with less. An animation can, in smaller batches.
        let less = task.budget(reserved - 1).run(&format!("{kind:?} with less"));
        assert!(less.error.is_none() || less.error.unwrap() == "OutOfMemory", "{kind:?}");
    }
}

#[test]
fn every_operation_and_ending_stays_within_what_it_reserves() {
    let mut rng = Rng::with_seed(4);
    let still = inputs::Kind::DeepPng.make(&mut rng, 1500).file;
    let film = inputs::Kind::Apng.make(&mut rng, 1200).file;
    let carve = |mut options: serde_json::Value| {
        options["width"] = "99.8%".into();
        json!([{"seamcarve": options}])
    };
    let operations = [
        json!([{"composite": {"width": "150%", "background": "red"}}]),
        json!([{"composite": {"width": 20, "height": 4000, "fit": "fill"}}]),
        json!([{"composite": {"width": 4000, "height": 20, "fit": "fill", "filter": "bicubic"}}]),
        json!([{"composite": {"width": 2, "height": 100_000, "fit": "contain"}}]),
        carve(json!({"height": "100.2%", "protect": "9x9+0+0"})),
        carve(json!({"method": "ncsc", "temporal": "per-frame"})),
        carve(json!({"method": "smart"})),
        carve(json!({"method": "smart", "height": "160%", "no_crop": true, "background": "blur"})),
        json!([{"composite": {"aspect": "3:1", "fit": "contain", "background": "blur"}}]),
        carve(json!({"protect": "auto"})),
        carve(json!({"remove": "2x30+9+9", "view": "seams"})),
        carve(json!({"view": "energy"})),
        carve(json!({"view": "carving"})),
        carve(json!({"ramp": true, "rigidity": 9})),
        carve(json!({"method": "smart", "temporal": "follow"})),
        json!([{"composite": {"rotate": 90, "flip": "vertical"}}]),
        json!([{"overlay": {"overlay": ORBIT, "overlay_width": "150%"}}]),
        json!([{"retime": {"reverse": true, "sample": 20}}]),
        json!([{"effects": {"blur": 9}}]),
        json!([{"effects": {"sharpen": 3, "pixelate": 2, "hue": 90}}]),
        json!([{"composite": {"trim": 9, "radius": "50%", "pad": 400, "background": "blur"}}]),
        json!([{"composite": {"width": "90%", "linear_light": true}}]),
        json!([{"text": {"text": "Large", "text_box": "100%x100%"}}]),
    ];
    for (name, file) in [("still", &still), ("film", &film)] {
        for operations in &operations {
            let task = Task::new(file).operations(operations.clone()).format("rgba");
            task.succeeds(&format!("{name} {operations}"));
        }
        for format in Format::NAMES {
            Task::new(file).ending("stills").format(format).succeeds(&format!("{name}: {format}s"));
        }
        for format in ["gif", "apng", "webp", "y4m"] {
            Task::new(file).ending("encode").format(format).succeeds(&format!("{name}: {format}"));
        }
        let best = json!({"format": "avif", "quality": 100});
        Task::new(file)
            .ending("stills")
            .encoding(best)
            .succeeds(&format!("{name}: the best AVIFs"));
        let thin = json!([{"composite": {"width": 1, "height": 32_768, "fit": "fill"}}]);
        let task = Task::new(file).operations(thin).ending("stills").format("avif");
        task.succeeds(&format!("{name}: thin AVIFs"));
        for (format, most) in [("gif", 650_000), ("webp", 4_000_000)] {
            let task = Task::new(file).encoding(json!({"format": format, "max_bytes": most}));
            task.succeeds(&format!("{name}: {format} in a budget"));
        }
        for ending in ["frames", "pull", "sheet", "uv", "seam_map"] {
            let task = Task::new(file).operations(carve(json!({}))).ending(ending);
            task.succeeds(&format!("{name}: {ending}"));
        }
    }
}

#[test]
fn a_video_that_outweighs_the_budget_is_reversed_followed_and_fitted_within_it() {
    // Its frames take 276 MB.
    let file = Video::noise(&mut Rng::with_seed(6), 320, 180, "420jpeg", 1200).bytes();
    let task = Task::new(&file).budget(96 * MIB).format("rgba");
    let follow = json!({"aspect": "9:16", "gravity": "smart", "temporal": "follow"});
    task.clone().operations(json!([{"retime": {"reverse": true}}])).succeeds("reversed");
    task.clone().operations(json!([{"composite": follow}])).succeeds("followed");
    task.encoding(json!({"format": "gif", "colors": 4})).succeeds("in four colours");
}

#[test]
fn jobs_that_together_exceed_the_budget_take_turns_within_it() {
    let file = inputs::Kind::WebP.make(&mut Rng::with_seed(5), 1500).file;
    let task = Task::new(&file).operations(json!([{"composite": {"width": 100}}]));
    task.budget(96 * MIB).at_once(16).succeeds("16 at once");
}
