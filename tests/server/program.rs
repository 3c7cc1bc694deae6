//! A running `frameseam serve`.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::client::{Client, PATIENCE, wait_until};

pub struct Program {
    process: Child,
    client: Client,
    log: NamedTempFile,
}

/// On the CPU and a free port, unless `flags` say otherwise.
pub fn command(flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_frameseam"));
    command.arg("serve").args(flags.split_whitespace()).env_remove("FRAMESEAM_TOKEN");
    command.env("FRAMESEAM_BIND", "127.0.0.1:0").env("FRAMESEAM_BACKEND", "cpu");
    command.env("FRAMESEAM_STOP_DELAY", "0");
    // On the stand-in driver or a busy machine, an ordinary job can outlast the default deadline.
    command.env("FRAMESEAM_TIMEOUT", PATIENCE.as_secs().to_string());
    command
}

impl Program {
    pub fn start(flags: &str) -> Self {
        Self::of(&mut command(flags))
    }

    pub fn of(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        Self::with_log(command.stderr(log.reopen().unwrap()), log)
    }

    pub fn with_log(command: &mut Command, log: NamedTempFile) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let line = line.unwrap_or_else(|| panic!("{:?}", std::fs::read_to_string(&log))).unwrap();
        let client = Client(line.strip_prefix("listening on http://").unwrap().parse().unwrap());
        Self { process, client, log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn await_log(&self, text: &str) {
        wait_until(text, || self.log().contains(text));
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        wait_until("its end", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap().code()
    }

    /// Its peak resident bytes.
    #[cfg(target_os = "linux")]
    pub fn peak(&self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap() << 10
    }
}

impl Deref for Program {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
