//! Runs a job in a process of its own, so that the peak of its resident memory is the job's.

use std::io::sink;
use std::time::Instant;

use common::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const MIB: u64 = 1 << 20;
/// What `docs/memory.md` allows beyond what jobs reserve: code, stacks and the allocator's spare.
const OVERHEAD: u64 = 32 * MIB;
const VARIABLE: &str = "FRAMESEAM_TEST_TASK";

#[derive(Clone)]
pub struct Task<'a> {
    file: &'a [u8],
    job: Job,
}

#[derive(Clone, Serialize, Deserialize)]
struct Job {
    operations: Vec<Operation>,
    encoding: Encoding,
    ending: String,
    budget: u64,
    at_once: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub error: Option<String>,
    message: String,
    pub reserved: u64,
    grown: u64,
    time: Duration,
}

impl<'a> Task<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        let job = json!({
            "operations": [], "encoding": {"format": "png"}, "ending": "write",
            "budget": 512 * MIB, "at_once": 1,
        });
        Self { file, job: serde_json::from_value(job).unwrap() }
    }

    pub fn operations(mut self, operations: Value) -> Self {
        self.job.operations = serde_json::from_value(operations).unwrap();
        self
    }

    pub fn format(mut self, format: &str) -> Self {
        self.job.encoding = Encoding::new(format.parse().unwrap());
        self
    }

    pub fn encoding(mut self, encoding: Value) -> Self {
        self.job.encoding = serde_json::from_value(encoding).unwrap();
        self
    }

    pub fn ending(mut self, ending: &str) -> Self {
        self.job.ending = ending.into();
        self
    }

    pub fn budget(mut self, budget: u64) -> Self {
        self.job.budget = budget;
        self
    }

    pub fn at_once(mut self, jobs: usize) -> Self {
        self.job.at_once = jobs;
        self
    }

    /// However it ends, the process must keep to what was reserved, and that to the budget.
    pub fn run(&self, name: &str) -> Report {
        let input = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&input, self.file).unwrap();
        // As `docs/memory.md` says, glibc would otherwise keep what each thread has freed. Several
        // jobs free much on several threads, and so do a byte budget's trials.
        let has_trials = json!(self.job.encoding)["max_bytes"].is_u64();
        let tuning =
            (self.job.at_once > 1 || has_trials).then_some(("MALLOC_MMAP_THRESHOLD_", "1048576"));
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .envs(tuning)
            .args(["child::runs_a_task", "--exact", "--ignored", "--nocapture"])
            .env(VARIABLE, json!([input.path(), self.job]).to_string())
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let report = said.lines().find_map(|line| serde_json::from_str(line).ok());
        let report: Report = report.unwrap_or_else(|| panic!("{name}: {}: {said}", output.status));
        println!("{name}: reserved {} MiB, grew {}", report.reserved / MIB, report.grown / MIB);
        assert!(report.reserved <= self.job.budget, "{name}: {report:?}");
        assert!(report.grown <= report.reserved + OVERHEAD, "{name}: {report:?}");
        report
    }

    pub fn succeeds(&self, name: &str) -> Report {
        let report = self.run(name);
        assert_eq!(report.error, None, "{name}: {}", report.message);
        report
    }

    /// Gives the error's message.
    pub fn is_refused(&self, kind: &str, name: &str) -> String {
        let report = self.run(name);
        assert_eq!(report.error.as_deref(), Some(kind), "{name}: {}", report.message);
        assert!(report.time < Duration::from_secs(1), "{name}: {report:?}");
        report.message
    }
}

impl Job {
    fn run(&self, engine: &Engine, path: &str) -> Result<()> {
        let job = engine.read_seekable(std::fs::File::open(path).unwrap());
        let job = job.then_all(self.operations.clone()).timeout(Duration::from_secs(600));
        match &self.ending[..] {
            "write" => job.write(self.encoding, sink()).map(drop),
            "encode" => job.encode(self.encoding).map(drop),
            "stills" => job.for_each(self.encoding, |_, _| Ok(())).map(drop),
            "frames" => job.frames().map(drop),
            "pull" => job.pull()?.try_for_each(|frame| frame.map(drop)),
            "sheet" => job.sheet(Sheet::new(), self.encoding, sink()).map(drop),
            "uv" => job.uv(true).write(self.encoding, sink()).map(drop),
            "seam_map" => job.seam_map().map(drop),
            other => panic!("{other}"),
        }
    }
}

fn resident(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    1024 * line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
}

#[test]
#[ignore = "the other tests start it"]
fn runs_a_task() {
    let Ok(task) = std::env::var(VARIABLE) else { return };
    let (path, job): (String, Job) = serde_json::from_str(&task).unwrap();
    let builder = Engine::builder().backend(Backend::Cpu).threads(4).host_memory(job.budget);
    let engine = builder.build().unwrap();
    let (before, start) = (resident("VmRSS"), Instant::now());
    let error = std::thread::scope(|scope| {
        let jobs: Vec<_> =
            (0..job.at_once).map(|_| scope.spawn(|| job.run(&engine, &path))).collect();
        jobs.into_iter().find_map(|job| job.join().unwrap().err())
    });
    let report = Report {
        message: error.as_ref().map(ToString::to_string).unwrap_or_default(),
        error: error.map(|error| format!("{:?}", error.kind())),
        reserved: engine.host_memory().peak,
        grown: resident("VmHWM") - before,
        time: start.elapsed(),
    };
    println!("\n{}", serde_json::to_string(&report).unwrap());
}
