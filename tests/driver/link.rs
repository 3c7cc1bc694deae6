//! Builds `host/`, a program with CUDA code of its own in Rust and C, as any dependent crate is
//! built: with cust's own build script, and no toolkit.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::stand_in;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");
const TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/..");

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

struct Host(PathBuf);

impl Host {
    fn new() -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("host");
        let sources = Path::new(PROJECT).join("tests/driver/host");
        let manifest = format!(
            r#"
            package = {{ name = "host", edition = "2024", build = {:?} }}
            bin = [{{ name = "host", path = {:?} }}]
            workspace = {{}}
            # With the project's profile and its tests' helpers, most crates are already built.
            profile.dev.debug = false
            profile.dev.opt-level = 2
            [profile.dev.package]
            file-format.opt-level = 0
            frameseam.opt-level = 0
            frameseam-test-common.opt-level = 0
            schemars.opt-level = 0
            sysinfo.opt-level = 0
            [dependencies]
            frameseam-test-common.path = "{PROJECT}/tests/common"
            cust = {{ version = "0.3.2", default-features = false }}
            frameseam = {{ path = {PROJECT:?}, default-features = false, features = ["cuda"] }}
            "#,
            sources.join("build.rs"),
            sources.join("main.rs"),
        );
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        fs::copy(Path::new(PROJECT).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();

        let cc = || {
            let mut cc = Command::new("cc");
            cc.current_dir(&folder).arg("-fPIC").arg(sources.join("library.c"));
            cc
        };
        for (name, define) in [("old", "-UNEWER"), ("new", "-DNEWER")] {
            run(cc().args(["-c", define]));
            let archive = format!("lib{name}.a");
            run(Command::new("ar").current_dir(&folder).args(["rcs", &archive, "library.o"]));
        }
        let driver = stand_in::folder().join("libcuda.so");
        run(cc().args(["-shared", "-DNEWER", "-o", "libshared.so"]).arg(driver));
        Self(folder)
    }

    /// `links` are its build script's lines, and `system` is a folder that the linker searches.
    fn build(&self, links: &[&str], system: &Path) {
        let own = format!("search={}", self.0.display());
        let lines = [&own[..]].into_iter().chain(links.iter().copied());
        let lines: String = lines.map(|line| format!("cargo::rustc-link-{line}\n")).collect();
        run(Command::new(env!("CARGO"))
            .current_dir(&self.0)
            .args(["build", "--target-dir", TARGET])
            .env("CUDA_LIBRARY_PATH", "/")
            .env("LIBRARY_PATH", system)
            .env("HOST_LINKS", lines));
    }

    fn run(&self, libraries: &[&Path]) -> String {
        run(Command::new(Path::new(TARGET).join("debug/host"))
            .env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap())
            // cust's enum lacks this code.
            .env("STAND_IN_FAIL", "cuCtxGetCurrent 810"))
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_hosts_own_cuda_code_links_and_gets_the_drivers_true_codes() {
    let (host, driver) = (Host::new(), stand_in::folder());
    let assert_works = |case: &str| {
        let expected = "job: cuda\ncust: pitch 512\nC: code 810\nexported: nothing\n";
        assert_eq!(host.run(&[&driver, &host.0]), expected, "{case}");
    };

    host.build(&["lib=static=old"], &host.0);
    assert_works("built where there is no driver");
    assert!(host.run(&[]).starts_with("job: "), "it also starts where there is none");

    let search = format!("search={}", driver.display());
    host.build(&["lib=static=new", &search], &host.0);
    assert_works("static C, which calls a function that cust lacks");
    host.build(&["lib=dylib=shared", &search], &host.0);
    assert_works("shared C");
    host.build(&["lib=static=new"], &driver);
    assert_works("the driver is in one of the system's folders");
}
