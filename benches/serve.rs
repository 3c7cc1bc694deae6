//! Loads `frameseam serve` over loopback, in turns with the library doing the same jobs.
//!
//! `cargo bench --bench serve -- PHOTO GIF... [cpu] [program=PATH]`
//!
//! A photo gets a plain thumbnail, one as WebP, one as AVIF and a smart one, and a GIF is halved. Each answer is first
//! checked against the library's file. The clients are threads of this process, on the same cores as the service.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use frameseam::{
    Backend, Composite, Encoding, Engine, Fit, Format, Length, Method, Operation, Seamcarve,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The service's workers for one GPU, and so the library's threads.
const WORKERS: usize = 16;
/// With twice as many clients, a worker need not wait for an upload.
const CLIENTS: [usize; 3] = [1, WORKERS, 2 * WORKERS];
/// Chrome's, for a picture.
const ACCEPT: &str = "Accept: image/avif,image/webp,image/apng,image/svg+xml,image/*,*/*;q=0.8";
const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(1);

/// A job, as a request and for the library.
struct Case {
    name: &'static str,
    route: &'static str,
    query: &'static str,
    operation: Operation,
    encoding: Encoding,
}

fn cases(is_gif: bool) -> Vec<Case> {
    let half = Length::Percent(50.0);
    let jpeg = Encoding::new(Format::Jpeg).quality(80);
    if is_gif {
        let operation = Composite::new().width(half).into();
        let (query, encoding) = ("width=50%25", Format::Gif.into());
        return vec![Case { name: "halved", route: "composite", query, operation, encoding }];
    }
    vec![
        Case {
            name: "thumbnail",
            route: "composite",
            query: "width=400&height=400&fit=cover&quality=80",
            operation: Composite::new().width(400).height(400).fit(Fit::Cover).into(),
            encoding: jpeg,
        },
        Case {
            name: "WebP thumbnail",
            route: "composite",
            query: "width=400&height=400&fit=cover&quality=80&format=webp",
            operation: Composite::new().width(400).height(400).fit(Fit::Cover).into(),
            encoding: Encoding::new(Format::WebP).quality(80),
        },
        Case {
            name: "AVIF thumbnail for a browser",
            route: "composite",
            query: "width=400&height=400&fit=cover&format=auto",
            operation: Composite::new().width(400).height(400).fit(Fit::Cover).into(),
            encoding: Format::Avif.into(),
        },
        Case {
            name: "smart thumbnail",
            route: "seamcarve",
            query: "width=400&height=400&method=smart&quality=80",
            operation: Seamcarve::new().width(400).height(400).method(Method::Smart).into(),
            encoding: jpeg,
        },
    ]
}

struct Service(Child, String);

impl Service {
    fn start(program: &str, backend: Backend, root: &Path) -> Result<Self> {
        let mut command = Command::new(program);
        command.args(["serve", "--bind=127.0.0.1:0", &format!("--backend={backend}"), "--root"]);
        command.arg(root).arg("--auto-formats=avif,webp,jpeg,png,gif");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.take().ok_or("no output")?).read_line(&mut line)?;
        let address = line.trim().rsplit("//").next().unwrap_or_default().to_owned();
        Ok(Self(child, address))
    }

    /// A client that sends `request` on one connection, and gives each answer's body.
    fn client(&self, request: &[u8]) -> Result<impl FnMut() -> Result<Vec<u8>>> {
        let mut stream = BufReader::new(TcpStream::connect(&self.1)?);
        stream.get_ref().set_nodelay(true)?;
        Ok(move || {
            stream.get_mut().write_all(request)?;
            let lines = stream.by_ref().lines().map_while(std::io::Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.ok_or("no answer")?.parse()?];
            stream.read_exact(&mut body)?;
            match head[0].contains(" 200 ") {
                true => Ok(body),
                false => Err(String::from_utf8_lossy(&body).into()),
            }
        })
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Calls a second, and the milliseconds of each, in order.
struct Round(f64, Vec<f64>);

/// Starts `threads` threads. Each repeats the call that `make` gives it.
fn round<C>(threads: usize, make: impl Fn() -> Result<C> + Sync) -> Result<Round>
where
    C: FnMut() -> Result<Vec<u8>>,
{
    let start = Instant::now();
    let repeat = || -> Result<Vec<f64>> {
        let (mut call, mut times) = (make()?, Vec::new());
        while start.elapsed() < ROUND {
            let sent = Instant::now();
            call()?;
            times.push(sent.elapsed().as_secs_f64() * 1e3);
        }
        Ok(times)
    };
    let each: Result<Vec<_>> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(repeat)).collect();
        threads.into_iter().map(|thread| thread.join().map_err(|_| "a client failed")?).collect()
    });
    let mut times = each?.concat();
    times.sort_by(f64::total_cmp);
    Ok(Round(times.len() as f64 / start.elapsed().as_secs_f64(), times))
}

/// The one with the median rate. The first is a warm-up.
fn median(mut rounds: Vec<Round>) -> Round {
    rounds.remove(0);
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    rounds.swap_remove(ROUNDS / 2)
}

fn compare(engine: &Engine, service: &Service, name: &str, file: &[u8], case: &Case) -> Result<()> {
    let Case { route, query, .. } = case;
    let job = || Ok(engine.job(file).then(case.operation.clone()).encode(case.encoding)?.value);
    let length = file.len();
    let head =
        format!("POST /{route}?{query} HTTP/1.1\r\n{ACCEPT}\r\nContent-Length: {length}\r\n\r\n");
    let post = [head.as_bytes(), file].concat();
    let get = format!("GET /{route}/{name}?{query} HTTP/1.1\r\n{ACCEPT}\r\n\r\n").into_bytes();
    if service.client(&post)?()? != job()? || service.client(&get)?()? != job()? {
        return Err("an answer differs from the library's file".into());
    }

    let posts = CLIENTS.map(|clients| ("POST", &post, clients));
    let loads: Vec<_> = posts.into_iter().chain([("GET", &get, 2 * WORKERS)]).collect();
    let mut of_library = Vec::new();
    let mut of_loads: Vec<Vec<Round>> = loads.iter().map(|_| Vec::new()).collect();
    for _ in 0..=ROUNDS {
        of_library.push(round(WORKERS, || Ok(job))?);
        for (&(_, request, clients), rounds) in loads.iter().zip(&mut of_loads) {
            rounds.push(round(clients, || service.client(request))?);
        }
    }
    let Round(library, _) = median(of_library);
    for ((method, _, clients), rounds) in loads.into_iter().zip(of_loads) {
        let Round(rate, times) = median(rounds);
        let [p50, p99] = [50, 99].map(|percent| times[times.len() * percent / 100]);
        let share = 100.0 * rate / library;
        let job = case.name;
        println!(
            "| {name}, {job} | {library:.0} | {method} | {clients} | {rate:.0} | {share:.0}% | {p50:.1} | {p99:.1} |"
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut program = env!("CARGO_BIN_EXE_frameseam").to_owned();
    let mut backend = Backend::Cuda;
    let mut paths = Vec::new();
    for argument in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        match argument.strip_prefix("program=") {
            Some(path) => program = path.to_owned(),
            None if argument == "cpu" => backend = Backend::Cpu,
            None => paths.push(argument),
        }
    }
    let engine = Engine::builder().backend(backend).build()?;
    let root = tempfile::tempdir()?;
    let service = Service::start(&program, backend, root.path())?;
    println!("| Job | Library, a second | Request | Clients | A second | Share | 50th | 99th |");
    println!("|---|--:|---|--:|--:|--:|--:|--:|");
    for path in paths {
        let file = std::fs::read(&path).map_err(|error| format!("{path}: {error}"))?;
        let name = path.rsplit('/').next().unwrap_or_default();
        std::fs::write(root.path().join(name), &file)?;
        for case in cases(engine.info(&file)?.format == "gif") {
            compare(&engine, &service, name, &file, &case)?;
        }
    }
    Ok(())
}
