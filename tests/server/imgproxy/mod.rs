//! `serve --imgproxy`.

mod answers;
mod pictures;
mod urls;

use std::process::Command;

use common::*;
use tempfile::TempDir;

use crate::client::Answer;
use crate::program::{Program, command};

/// 200x100, where a pixel's red is its column and its green is its row.
fn grid() -> Image {
    Image::new(200, 100, |x, y| [x as u8, y as u8, 0, 255])
}

/// Each variable is `NAME=VALUE`, without its prefix.
fn command_with(flags: &str, variables: &[&str]) -> Command {
    let mut command = command(&format!("--imgproxy {flags}"));
    for (name, value) in variables.iter().map(|it| it.split_once('=').unwrap()) {
        command.env(format!("IMGPROXY_{name}"), value);
    }
    command
}

/// A service with a folder of originals.
struct Site {
    server: Program,
    root: TempDir,
}

impl Site {
    fn new(variables: &[&str]) -> Self {
        Self::with_flags("", variables)
    }

    fn with_flags(flags: &str, variables: &[&str]) -> Self {
        let root = TempDir::new().unwrap();
        let server = Program::of(
            command_with(flags, variables).env("IMGPROXY_LOCAL_FILESYSTEM_ROOT", root.path()),
        );
        let site = Self { server, root };
        site.put("grid.png", &grid().encode(Format::Png));
        site.put("rocket.jpg", ROCKET);
        site.put("orbit.gif", ORBIT);
        site
    }

    fn put(&self, name: &str, file: &[u8]) {
        std::fs::write(self.root.path().join(name), file).unwrap();
    }

    fn get(&self, target: &str) -> Answer {
        self.server.ask(&format!("GET {target}"), b"")
    }

    /// `name` may go on with an extension, and then with header lines.
    fn ask(&self, options: &str, name: &str) -> Answer {
        self.get(&format!("/_/{options}/plain/local:///{name}"))
    }

    #[track_caller]
    fn grid(&self, options: &str) -> Image {
        self.ask(options, "grid.png").image()
    }
}
