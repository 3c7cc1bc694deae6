//! With `Backend::Auto`, a job that the GPU fails gives what the CPU alone would have given.

use common::*;

use crate::stand_in::{OUT_OF_MEMORY, UNKNOWN, count, fail_from, fail_nothing, fail_once, held};

/// With one thread for the CPU, even a small job is worth a running GPU.
fn auto() -> EngineBuilder {
    Engine::builder().threads(1)
}

fn started(builder: EngineBuilder) -> Engine {
    let engine = builder.build().unwrap();
    engine.job(Input::rgba(1, 1, &[0; 4])).device_frames().unwrap();
    engine
}

/// A stream is taken to be long, so this one is worth starting the GPU for.
fn large_video(frames: usize) -> Vec<u8> {
    Video::noise(&mut Rng::with_seed(1), 480, 270, "420jpeg", frames).bytes()
}

/// Every pixel of it changes, which makes it worth a running GPU.
fn busy_animation(format: Format) -> Vec<u8> {
    Image::film(200, 150, 12, |x, y, frame| [(x + y + frame) as u8, 0, 0, 255]).encode(format)
}

/// All that a caller has of a finished job.
struct Seen {
    bytes: Vec<u8>,
    frames: usize,
    backend: Backend,
    warnings: Vec<Warning>,
}

impl Seen {
    fn of<T>(outcome: Outcome<T>, bytes: Vec<u8>) -> Self {
        Self { bytes, frames: outcome.frames, backend: outcome.backend, warnings: outcome.warnings }
    }

    /// It must be the CPU's own result, and one more warning, which names `cause`.
    fn assert_moved(mut self, cause: &str, want: &Self) {
        let moved =
            self.warnings.extract_if(.., |warning| warning.kind() == WarningKind::GpuFailed);
        let moved: Vec<String> = moved.map(|warning| warning.to_string()).collect();
        assert!(matches!(&moved[..], [only] if only.contains(cause)), "{moved:?}");
        assert_eq!((self.backend, self.frames), (Backend::Cpu, want.frames));
        assert_eq!(self.warnings, want.warnings);
        assert!(self.bytes == want.bytes, "the output differs");
    }
}

const STREAMED: [Format; 5] = [Format::Gif, Format::Apng, Format::WebP, Format::Y4m, Format::Rgba];
const ENDINGS: usize = STREAMED.len() + 4;

/// Ends a job in one of the ways that there are. The last two deliver nothing until the end.
fn finish<R>(job: Job<'_, R>, ending: usize) -> Seen {
    let mut bytes = Vec::new();
    match ending.checked_sub(STREAMED.len()) {
        None => Seen::of(job.write(STREAMED[ending], &mut bytes).unwrap(), bytes),
        Some(0) => {
            let outcome = job.for_each(Format::Bmp, |frame, file| {
                bytes.extend([&frame.to_le_bytes(), file].concat());
                Ok(())
            });
            Seen::of(outcome.unwrap(), bytes)
        }
        Some(1) => {
            let mut frames = job.pull().unwrap();
            bytes.extend(frames.by_ref().flat_map(|frame| frame.unwrap().pixels));
            Seen::of(frames.outcome(), bytes)
        }
        Some(2) => Seen::of(job.sheet(Sheet::new(), Format::Bmp, &mut bytes).unwrap(), bytes),
        Some(_) => {
            let outcome = job.encode(Format::Gif).unwrap();
            bytes.clone_from(&outcome.value);
            Seen::of(outcome, bytes)
        }
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_job_moves_at_any_launch_and_nothing_is_delivered_twice() {
    alone(&[], || {
        // Four batches from a pipe, and two whose frames are counted beforehand.
        let video = Video::small(28).bytes();
        let film = Image::random(&mut Rng::with_seed(1), 16, 12, 514);
        for (ending, piped) in (0..ENDINGS).flat_map(|ending| [(ending, true), (ending, false)]) {
            // What has left must go on exactly, even from a filter in which the backends may differ.
            let filter = if ending < ENDINGS - 2 { Filter::Linear } else { Filter::Lanczos };
            let larger = Composite::new().width(19).filter(filter);
            let run = |engine: &Engine| match piped {
                true => finish(engine.read(&video[..]).then(larger.clone()), ending),
                false => finish(engine.composite(film.input(), &larger), ending),
            };
            let want = run(&cpu());
            fail_nothing();
            let whole = run(&started(auto()));
            assert!(whole.backend == Backend::Cuda && whole.bytes == want.bytes, "{ending}");
            assert_eq!(count("resample_linear"), 0);
            for launch in 0..count("cuLaunchKernel") {
                println!("ending {ending}, piped {piped}, launch {launch}");
                fail_from("cuLaunchKernel", UNKNOWN, launch);
                run(&started(auto())).assert_moved("code 999", &want);
                assert_eq!(held(), 0);
            }
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn every_kind_of_input_moves_whenever_the_card_fills() {
    alone(&[], || {
        let video = Video::noise(&mut Rng::with_seed(1), 40, 20, "422", 11).bytes();
        let [gif, apng] = [Format::Gif, Format::Apng].map(busy_animation);
        let shared = Seamcarve::new().width(38);
        let each = shared.clone().temporal(Temporal::PerFrame);
        let small = Composite::new().width(20);
        let jobs: [&dyn Fn(&Engine) -> Seen; 6] = [
            &|engine| finish(engine.composite(&gif, &small), 0),
            &|engine| finish(engine.composite(&apng, &small), 0),
            &|engine| finish(engine.read(ROCKET).then(small.clone()), 0),
            &|engine| finish(engine.job(&video).range(1..).step(2), 0),
            &|engine| finish(engine.read(&video[..]).then(shared.clone()), 0),
            &|engine| finish(engine.read(&video[..]).range(2..).then(each.clone()), 0),
        ];
        for run in jobs {
            let want = run(&cpu());
            let mut moves = 0;
            for allocation in (0..).step_by(3) {
                fail_nothing();
                let engine = started(auto());
                fail_from("cuMemAlloc_v2", OUT_OF_MEMORY, allocation);
                let seen = run(&engine);
                if seen.backend == Backend::Cuda {
                    break;
                }
                seen.assert_moved("(code 2)", &want);
                moves += 1;
            }
            assert!(moves > 1);
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_job_over_the_cap_moves_and_the_next_has_the_gpu() {
    alone(&[], || {
        let (engine, gif) = (started(auto().device_memory(2 << 20)), busy_animation(Format::Gif));
        finish(engine.job(&gif), 0).assert_moved("under a cap", &finish(cpu().job(&gif), 0));
        assert_eq!(engine.job(&gif).range(..4).frames().unwrap().backend, Backend::Cuda);
        assert_eq!(engine.job(&gif).device_frames().unwrap_err().kind(), ErrorKind::OutOfMemory);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn once_the_gpu_is_lost_jobs_go_on_without_it() {
    alone(&[], || {
        let (engine, video) = (started(auto()), Video::small(40).bytes());
        let want = finish(cpu().job(&video), 3);
        fail_once("convert_yuv", 719, 3);
        finish(engine.read(&video[..]), 3).assert_moved("code 719", &want);
        assert_eq!(engine.health().unwrap_err().kind(), ErrorKind::DeviceLost);
        finish(engine.read(&video[..]), 3).assert_moved("code 719", &want);
        assert_eq!(engine.job(ORBIT).device_frames().unwrap_err().kind(), ErrorKind::DeviceLost);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn late_in_a_long_video_only_one_that_can_seek_moves() {
    alone(&[], || {
        let video = Video::noise(&mut Rng::with_seed(1), 1000, 1000, "444", 33).bytes();
        let dot = Composite::new().width(1).filter(Filter::Nearest);
        // The first 32 frames are four batches, and 96 MB.
        fail_from("cuLaunchKernel", UNKNOWN, 8);
        let error = started(auto()).read(&video[..]).then(dot.clone()).frames().unwrap_err();
        assert!(error.to_string().contains("the piped video is too far along"), "{error}");
        fail_from("cuLaunchKernel", UNKNOWN, 8);
        let want = finish(cpu().composite(&video, &dot), 4);
        finish(started(auto()).composite(&video, &dot), 4).assert_moved("code 999", &want);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_failed_start_is_tried_again_later() {
    alone(&[], || {
        let (video, engine) = (large_video(2), auto().build().unwrap());
        let want = finish(cpu().job(&video), 4);
        fail_once("cuDevicePrimaryCtxRetain", OUT_OF_MEMORY, 0);
        let mut jobs = 0;
        while let seen = finish(engine.job(&video), 4)
            && seen.backend == Backend::Cpu
        {
            seen.assert_moved("could not open the device", &want);
            jobs += 1;
            assert!(jobs < 300, "the failure is remembered for good");
            std::thread::sleep(Duration::from_millis(100));
        }
        assert!(jobs > 0 && count("cuDevicePrimaryCtxRetain") == 2);

        // A job that needs the GPU tries at once.
        let engine = auto().build().unwrap();
        fail_once("cuInit", 802, 0);
        assert_eq!(engine.job(ORBIT).device_frames().unwrap_err().kind(), ErrorKind::NoDevice);
        engine.job(ORBIT).device_frames().unwrap();
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn having_no_gpu_is_no_cause_for_a_warning() {
    alone(&[("STAND_IN_CARDS", "")], || {
        let seen = finish(auto().build().unwrap().job(&large_video(2)), 4);
        assert_eq!((seen.backend, seen.warnings, count("cuInit")), (Backend::Cpu, vec![], 1));
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
#[cfg(feature = "cli")]
fn the_program_finishes_when_the_kernels_do_not_load() {
    use std::io::{Seek, Write};

    let video = large_video(3);
    let mut input = tempfile::tempfile().unwrap();
    input.write_all(&video).unwrap();
    let mut run = |backend| {
        input.rewind().unwrap();
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_frameseam"))
            .args(["composite", "-", "-o", "-", "--format", "y4m", "--backend", backend])
            .envs([("CUDA_DISABLE_PTX_JIT", "1"), ("RAYON_NUM_THREADS", "1")])
            .stdin(input.try_clone().unwrap())
            .output()
            .unwrap();
        (output.status.success(), output.stdout, String::from_utf8(output.stderr).unwrap())
    };
    let (finished, file, said) = run("auto");
    assert!(finished && said.contains("warning: the job ran on the CPU instead"), "{said}");
    assert!(file == cpu().job(&video).encode(Format::Y4m).unwrap().value);
    let (finished, _, said) = run("cuda");
    assert!(!finished && said.contains("(code 223)"), "{said}");
}
