//! Frames as tensors: back to back, and as clips.

use common::*;

fn clip(input: Input<'_>, form: &Clips) -> Result<Vec<u8>> {
    let mut tensor = vec![1; form.bytes()];
    let engine = cpu();
    engine.clips([engine.job(input)], form, &mut tensor)?.remove(0)?;
    Ok(tensor)
}

#[test]
fn packed_frames_are_the_frames_back_to_back() {
    for file in [ORBIT, ROCKET, &Video::small(21).bytes()] {
        let frames = cpu().job(file).frames().unwrap().value;
        let (pixels, delays) = cpu().job(file).packed_frames().unwrap().value;
        assert!(pixels == Image::of(&frames).pixels.concat());
        assert!(delays.iter().eq(frames.iter().map(|frame| &frame.delay)));

        let engine = limited(|limits| limits.output_bytes = pixels.len() as u64 - 1);
        assert_eq!(engine.job(file).packed_frames().unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn a_sample_has_the_same_frames_though_its_source_skips_the_rest() {
    let rng = &mut Rng::with_seed(3);
    let sprites = Image::sprites(rng, 40, 30, 19);
    let mut files =
        vec![ORBIT.to_vec(), sprites.encode(Format::Apng), sprites.encode(Format::WebP)];
    files.extend((0..30).map(|_| Gif::random(rng, 30).bytes()));
    for (file, count) in files.iter().flat_map(|file| [1, 3, 8, 50].map(|count| (file, count))) {
        for carves in [false, true] {
            let job = || {
                let job =
                    cpu().composite(file, &Composite::new().width(12).height(9).fit(Fit::Fill));
                if carves { job.then(Seamcarve::new().width(10)) } else { job }.step(1 + count % 2)
            };
            // A change of speed stands between the sample and its source.
            let sample = Retime::new().sample(count);
            let expected = job().then(sample.speed(0.5)).frames().unwrap().value;
            let made = Image::of(&job().then(sample).frames().unwrap().value);
            assert_eq!(made, Image::of(&expected));
        }
    }
}

#[test]
fn each_order_of_axes_puts_each_element_in_its_place() {
    let level = |x, y, frame, channel| (100 * frame + 30 * y + 10 * x + channel) as u8;
    let film = Image::film(3, 2, 2, |x, y, frame| {
        [level(x, y, frame, 0), level(x, y, frame, 1), level(x, y, frame, 2), 255]
    });
    let of = |axes| clip(film.input(), &Clips::new(2, 3, 2).axes(axes)).unwrap();
    let (last, first, outermost) = (of(Axes::Thwc), of(Axes::Tchw), of(Axes::Cthw));
    for at in 0..36 {
        let (frame, y, x, channel) = (at / 18, at / 9 % 2, at / 3 % 3, at % 3);
        let expected = level(x, y, frame, channel);
        assert_eq!(last[at as usize], expected);
        assert_eq!(first[(18 * frame + 6 * channel + 3 * y + x) as usize], expected);
        assert_eq!(outermost[(12 * channel + 6 * frame + 3 * y + x) as usize], expected);
    }
}

#[test]
fn floats_are_normalised_by_channel() {
    let pixel = Image::new(1, 1, |_, _| [255, 0, 51, 255]);
    let form = Clips::new(1, 1, 1).normalize([0.5, 0.25, 0.2], [0.25, 0.5, 1.0]);
    let of = |dtype| clip(pixel.input(), &form.clone().dtype(dtype)).unwrap();
    assert_eq!(of(Dtype::Float32), [2.0f32, -0.5, 0.0].map(f32::to_le_bytes).concat());
    assert_eq!(of(Dtype::Float16), [0x4000u16, 0xb800, 0].map(u16::to_le_bytes).concat());
    assert_eq!(of(Dtype::Bfloat16), [0x4000u16, 0xbf00, 0].map(u16::to_le_bytes).concat());
}

#[test]
fn a_job_that_fails_leaves_zeros_and_the_rest() {
    let (engine, form) = (cpu(), Clips::new(3, 20, 10));
    let inputs =
        [Input::file("samples/orbit.gif"), Input::file("samples/none"), Input::encoded(ORBIT)];
    let mut tensor = vec![1; 3 * form.bytes()];
    let results = engine.clips(inputs.map(|input| engine.job(input)), &form, &mut tensor).unwrap();
    let kinds =
        Vec::from_iter(results.iter().map(|result| result.as_ref().err().map(|e| e.kind())));
    assert_eq!(kinds, [None, Some(ErrorKind::Io(std::io::ErrorKind::NotFound)), None]);
    let good = clip(ORBIT.into(), &form).unwrap();
    assert!(tensor == [good.clone(), vec![0; form.bytes()], good].concat());
}

#[test]
fn a_timeout_may_count_from_the_start_of_its_job() {
    let (engine, time) = (cpu(), Duration::from_secs(2));
    let small = || engine.job(ORBIT).range(..1);
    let jobs = [
        small().timeout_once_started(time),
        small().timeout_once_started(Duration::ZERO),
        small().timeout_once_started(time).timeout(time),
    ];
    std::thread::sleep(time);
    let kinds = engine.batch(jobs, |job| job.frames().err().map(|error| error.kind()));
    assert_eq!(kinds, [None, Some(ErrorKind::TimedOut), Some(ErrorKind::TimedOut)]);
}

#[test]
fn what_cannot_be_a_clip_is_refused() {
    let form = Clips::new(2, 400, 400);
    for form in [
        Clips::new(0, 4, 4),
        Clips::new(2, 0, 4),
        form.clone().normalize([0.5; 3], [1.0; 3]),
        form.clone().dtype(Dtype::Float32).normalize([0.5; 3], [0.0; 3]),
        form.clone().resize(Composite::new().enlarge(false)),
    ] {
        let error = clip(ORBIT.into(), &form).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadOptions, "{form:?}");
    }
    let short = cpu().clips([cpu().job(ORBIT)], &form, &mut [0; 9]);
    assert_eq!(short.unwrap_err().kind(), ErrorKind::BadOptions);
}

#[test]
fn a_job_with_its_own_crop_still_decodes_a_jpeg_small() {
    use frameseam::{Area, Composite, Flip};
    let photo = jpeg::photo(1600, 1200).encode(Format::Jpeg);
    let form = Clips::new(1, 32, 32);
    let crop = Composite::new().flip(Flip::Horizontal).crop(Area::new(301, 99, 1100, 1000));
    let middle = Composite::new().crop(Area::new(200, 0, 1200, 1200));
    for (own, same) in [
        (crop.clone(), crop),
        (Composite::new().aspect(1.0, 1.0), middle),
        (Composite::new(), Composite::new()),
    ] {
        let mut clip = vec![0; form.bytes()];
        cpu().clips([cpu().composite(&photo, &own)], &form, &mut clip).unwrap();
        let rgb =
            |image: Image| Vec::from_iter(image.pixels.iter().flat_map(|&[r, g, b, _]| [r, g, b]));
        // One operation decodes it at a quarter, which gives other bytes than a whole decode does.
        let at_once = same.aspect(1.0, 1.0).width(32);
        assert!(clip == rgb(Image::of(&cpu().composite(&photo, &at_once).frames().unwrap().value)));
        assert!(clip != rgb(Image::decode(&photo).resize(&cpu(), &at_once)));
    }
}
