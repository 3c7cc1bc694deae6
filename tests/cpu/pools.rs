//! Jobs among a host's own rayon work. A deadlock here shows as a job that times out.

use std::sync::{Arc, Barrier};

use common::*;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

fn pool(threads: usize) -> Arc<ThreadPool> {
    Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
}

fn on(pool: &Arc<ThreadPool>) -> Engine {
    Engine::builder().backend(Backend::Cpu).thread_pool(pool.clone()).build().unwrap()
}

fn finish(job: Job<'_>, format: Format) -> Vec<u8> {
    job.timeout(Duration::from_secs(120)).encode(format).unwrap().value
}

#[test]
fn a_pool_full_of_cancellable_jobs_finishes() {
    // Each round of frames is large enough to be handed to another thread.
    let film = Image::film(300, 300, 6, |x, y, frame| [x as u8, y as u8, frame as u8, 255]);
    for threads in [1, 3] {
        let host = pool(threads);
        for engine in [cpu(), on(&host), on(&pool(1))] {
            for format in [Format::Apng, Format::WebP, Format::Gif] {
                let all_in = Barrier::new(threads);
                let files = host.broadcast(|_| {
                    all_in.wait();
                    finish(engine.job(film.input()), format)
                });
                assert!(files == vec![film.encode(format); threads], "{format}");
            }
        }
    }
}

#[test]
fn batches_run_inside_and_outside_a_pool() {
    let (host, expected) = (pool(2), finish(cpu().job(ORBIT), Format::WebP));
    for engine in [cpu(), on(&host), on(&pool(1))] {
        let batch =
            || engine.batch((0..5).map(|_| engine.job(ORBIT)), |job| finish(job, Format::WebP));
        let (inside, also_inside) = host.join(batch, batch);
        assert!([inside, also_inside, batch()].concat() == vec![expected.clone(); 15]);
    }
}

#[test]
fn jobs_from_another_pool_do_not_pile_up_on_one_stack() {
    let (engine, image) = (on(&pool(2)), Image::new(4, 4, |_, _| RED));
    let widths =
        (0..20_000).into_par_iter().map(|_| engine.job(image.input()).frames().unwrap().width);
    assert_eq!(pool(2).install(|| widths.sum::<u32>()), 80_000);
}

#[test]
fn an_engine_needs_a_thread() {
    assert_eq!(Engine::builder().threads(0).build().unwrap_err().kind(), ErrorKind::BadOptions);
}
