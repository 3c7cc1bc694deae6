//! An engine keeps to its threads. This is a process of its own with one test, so that threads can
//! be counted, and so that nothing else touches rayon's global pool.

#![cfg(target_os = "linux")]

use common::*;

fn threads() -> usize {
    std::fs::read_dir("/proc/self/task").unwrap().count()
}

fn run_every_kind_of_job(engine: &Engine) {
    let carve = Seamcarve::new().width(630).height(430).protect_auto(true);
    for timeout in [Duration::MAX, Duration::from_secs(600)] {
        for format in Format::NAMES.iter().map(|name| name.parse::<Format>().unwrap()) {
            engine.job(ROCKET).timeout(timeout).encode(format).unwrap();
            let small = engine.composite(ORBIT, &Composite::new().width(99)).timeout(timeout);
            small.for_each(format, |_, _| Ok(())).unwrap();
        }
        for format in [Format::Gif, Format::Apng, Format::WebP, Format::Y4m] {
            let file = engine.job(ORBIT).timeout(timeout).encode(format).unwrap().value;
            for temporal in [Temporal::Shared, Temporal::PerFrame] {
                let options = Seamcarve::new().width(158).temporal(temporal);
                engine.seamcarve(&file, &options).frames().unwrap();
            }
        }
        engine.seamcarve(ROCKET, &carve).timeout(timeout).frames().unwrap();
        engine.seamcarve(ROCKET, &carve.clone().view(View::Energy)).frames().unwrap();
        let job = engine.job(ORBIT).timeout(timeout);
        job.sheet(Sheet::new(), Format::Gif, std::io::sink()).unwrap();
    }
    let results = engine.batch((0..20).map(|_| engine.job(ORBIT)), |job| job.encode(Format::Gif));
    assert!(results.iter().all(Result::is_ok));
}

/// Clients that hang up, one after another, while a codec is at work for each.
fn abandon_many_jobs(engine: &Engine) {
    let mut rng = Rng::with_seed(1);
    let noise = Image::new(1200, 1200, |_, _| rng.u32(..).to_le_bytes());
    for _ in 0..14 {
        let job = engine.job(noise.input()).timeout(Duration::from_millis(20));
        assert_eq!(job.encode(Format::WebP).unwrap_err().kind(), ErrorKind::TimedOut);
    }
    assert_eq!(engine.job(ORBIT).frames().unwrap().frames, 24);
}

/// The most threads that there were while `work` ran on one more.
fn most_threads(work: fn()) -> usize {
    let worker = std::thread::spawn(work);
    let mut most = 0;
    while !worker.is_finished() {
        most = most.max(threads());
        std::thread::sleep(Duration::from_micros(200));
    }
    worker.join().unwrap();
    most
}

#[test]
fn an_engine_runs_on_its_own_threads_and_no_more() {
    let before = threads();
    let most = most_threads(|| {
        let engine = Engine::builder().backend(Backend::Cpu).threads(3).build().unwrap();
        run_every_kind_of_job(&engine);
        abandon_many_jobs(&engine);
        // Its threads stay, so that the count below is exact.
        std::mem::forget(engine);
    });
    assert_eq!(most, before + 1 + 3);
    let global = rayon::ThreadPoolBuilder::new().num_threads(2).build_global();
    assert!(global.is_ok(), "the global pool was used");

    // With no pool of its own, it adds one of the global pool's size for codecs.
    assert_eq!(most_threads(|| abandon_many_jobs(&cpu())), before + 1 + 3 + 2 + 2);
}
