//! One engine on several cards.

use std::collections::BTreeSet;
use std::process::Command;

use common::*;

use crate::builder;
use crate::stand_in::{OUT_OF_MEMORY, UNKNOWN, count, fail_from, fail_nothing};

const ILLEGAL_ADDRESS: u32 = 700;

fn halve(engine: &Engine) -> Job<'static> {
    engine.composite(ORBIT, &Composite::new().width(80))
}

fn moves<T>(outcome: &Outcome<T>) -> Vec<String> {
    let moves = outcome.warnings.iter().filter(|warning| warning.kind() == WarningKind::GpuFailed);
    moves.map(ToString::to_string).collect()
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_job_goes_to_the_card_with_the_fewest() {
    alone(&[("STAND_IN_CARDS", "t4,t4,t4")], || {
        let engine = builder().all_devices().build().unwrap();
        let mut running: Vec<_> = (0..5).map(|_| halve(&engine).pull().unwrap()).collect();
        let devices: Vec<_> = running.iter().map(|job| job.outcome().device.unwrap()).collect();
        assert_eq!(devices, [0, 1, 2, 0, 1]);
        running.retain(|job| job.outcome().device != Some(1));
        assert_eq!(engine.gpus().iter().map(|gpu| gpu.jobs).collect::<Vec<_>>(), [2, 0, 1]);
        assert_eq!(halve(&engine).frames().unwrap().device, Some(1));

        let listed = builder().devices([2, 1, 2]).build().unwrap();
        assert_eq!(listed.gpus().iter().map(|gpu| gpu.device).collect::<Vec<_>>(), [1, 2]);
        assert_eq!(listed.memory().device.cap, 2 * listed.gpus()[0].memory.device.cap);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_card_that_is_named_must_be_fit_but_all_leaves_one_out() {
    alone(&[("STAND_IN_CARDS", "pascal,t4")], || {
        for (devices, cause) in [(&[0, 1][..], "6.1"), (&[1, 2], "no device 2"), (&[], "empty")] {
            let refusal = builder().devices(devices.iter().copied()).build().unwrap_err();
            assert!(refusal.to_string().contains(cause), "{refusal}");
        }
        let engine = builder().all_devices().build().unwrap();
        let outcome = halve(&engine).frames().unwrap();
        assert!(outcome.device == Some(1) && outcome.warnings.is_empty());
        assert!(engine.gpus()[0].failure.is_some() && engine.health().is_ok());
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_job_on_device_memory_goes_to_its_card() {
    alone(&[], || {
        let engine = builder().all_devices().build().unwrap();
        let busy = halve(&engine).pull().unwrap();
        let mut frames = halve(&engine).device_frames().unwrap().value;
        drop(busy);
        assert_eq!(frames.device().unwrap(), 1);
        let read = engine.job(&frames).frames().unwrap();
        assert_eq!((read.device, read.value), (Some(1), halve(&cpu()).frames().unwrap().value));
        assert_eq!(halve(&engine).write_device(&mut frames).unwrap().device, Some(1));

        let jobs = [halve(&engine), engine.job(&frames)];
        let (clips, results) = engine.device_clips(jobs, &Clips::new(2, 8, 8)).unwrap();
        assert_eq!(clips.device(), 1);
        assert!(results.into_iter().all(|result| result.unwrap().device == Some(1)));

        let mut elsewhere = halve(&engine).device_frames().unwrap().value;
        let refusal = engine.job(&frames).write_device(&mut elsewhere).unwrap_err();
        assert!(refusal.to_string().contains("target is on device 0"), "{refusal}");
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_card_that_fails_midway_hands_over_and_nothing_is_delivered_twice() {
    alone(&[], || {
        let video = Video::small(28).bytes();
        let job = |engine: &Engine| engine.read(&video[..]).then(Composite::new().width(19));
        let written = |engine: &Engine| {
            let mut file = Vec::new();
            (job(engine).write(Format::Y4m, &mut file).unwrap(), file)
        };
        let pulled = |engine: &Engine| {
            let mut frames = job(engine).pull().unwrap();
            let pixels = frames.by_ref().flat_map(|frame| frame.unwrap().pixels).collect();
            (frames.outcome(), pixels)
        };
        let left_on_the_card = |engine: &Engine| {
            let frames = job(engine).device_frames().unwrap();
            let mut outcome = engine.job(&frames.value).write(Format::Rgba, Vec::new()).unwrap();
            outcome.warnings = frames.warnings;
            (outcome, engine.job(&frames.value).packed_frames().unwrap().value.0)
        };
        let endings: [&dyn Fn(&Engine) -> _; 3] = [&written, &pulled, &left_on_the_card];
        for run in endings {
            fail_nothing();
            let (_, want) = run(&builder().build().unwrap());
            let launches = count("cuLaunchKernel");
            assert!(launches > 4);
            for launch in 0..launches {
                let engine = builder().all_devices().build().unwrap();
                fail_from("cuLaunchKernel@0", UNKNOWN, launch);
                let (outcome, got) = run(&engine);
                assert!(outcome.device == Some(1) && got == want, "launch {launch}");
                let moves = moves(&outcome);
                assert!(
                    matches!(&moves[..], [only] if only.contains("GPU 0 to GPU 1")),
                    "{moves:?}"
                );
                // The next job passes it over.
                assert!(run(&engine).0.warnings.is_empty());
            }
        }
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_batch_outlives_one_card_and_health_fails_with_the_last() {
    alone(&[], || {
        let engine = builder().all_devices().build().unwrap();
        let want = halve(&cpu()).encode(Format::Gif).unwrap().value;
        fail_from("cuLaunchKernel@1", ILLEGAL_ADDRESS, 20);
        let jobs = (0..12).map(|_| halve(&engine));
        let outcomes = engine.batch(jobs, |job| job.encode(Format::Gif).unwrap());
        assert!(outcomes.iter().all(|outcome| outcome.value == want));
        assert!(outcomes.iter().any(|outcome| !moves(outcome).is_empty()));
        let lost: Vec<_> = engine.gpus().iter().map(|gpu| gpu.failure.is_some()).collect();
        assert!(lost == [false, true] && engine.health().is_ok());

        fail_from("cuLaunchKernel@0", ILLEGAL_ADDRESS, 0);
        assert_eq!(halve(&engine).frames().unwrap_err().kind(), ErrorKind::DeviceLost);
        assert_eq!(engine.health().unwrap_err().kind(), ErrorKind::DeviceLost);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_full_card_is_passed_over_and_auto_has_the_cpu_last() {
    alone(&[], || {
        let video = Video::small(4).bytes();
        let engine = Engine::builder().threads(1).all_devices().build().unwrap();
        engine.warm_up().unwrap();
        let run = || engine.read(&video[..]).encode(Format::Gif).unwrap();
        fail_from("cuMemAlloc_v2@0", OUT_OF_MEMORY, 0);
        let moved = run();
        assert_eq!((moved.device, moves(&moved).len()), (Some(1), 1));

        engine.trim();
        fail_from("cuMemAlloc_v2", OUT_OF_MEMORY, 0);
        let last = run();
        assert_eq!((last.backend, moves(&last).len()), (Backend::Cpu, 2));
        assert!(last.value == moved.value);
    });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn no_job_loads_a_kernel_after_a_warm_up() {
    alone(&[], || {
        let engine = builder().all_devices().build().unwrap();
        engine.warm_up().unwrap();
        assert!(count("cuModuleGetFunction") > 0);
        fail_nothing();
        let _busy = halve(&engine).pull().unwrap();
        assert_eq!(halve(&engine).encode(Format::Gif).unwrap().device, Some(1));
        assert_eq!(count("cuModuleGetFunction"), 0);
    });
}

#[cfg(feature = "cli")]
#[test]
#[ignore = "needs the stand-in driver"]
fn the_programs_batches_use_every_card_that_works() {
    let folder = tempfile::tempdir().unwrap();
    let names: Vec<String> = (0..8).map(|number| format!("{number}.gif")).collect();
    names.iter().for_each(|name| std::fs::write(folder.path().join(name), ORBIT).unwrap());
    let run = |devices: &str, failure: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_frameseam"));
        command.arg("composite").args(&names).args(["--device", devices]);
        command.args("-o out/ --width 80 --backend cuda --timings".split(' '));
        command.env("RAYON_NUM_THREADS", "4").env("STAND_IN_FAIL", failure);
        let output = command.current_dir(&folder).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{said}");
        let files = names.iter().map(|name| std::fs::read(folder.path().join("out").join(name)));
        assert_eq!(files.map(Result::unwrap).collect::<BTreeSet<_>>().len(), 1);
        said
    };
    let said = run("all", "");
    assert!(said.contains("on cuda 0:") && said.contains("on cuda 1:"), "{said}");
    let said = run("0,1", "cuLaunchKernel@0 700 5");
    assert!(said.contains("moved from GPU 0 to GPU 1"), "{said}");
}
