//! The binary, run as its users run it.

mod dot;
mod files;
mod frozen;
mod inspect;
mod outputs;
mod proxy;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

/// A folder to run commands in.
struct Lab(TempDir);

impl Lab {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Takes arguments between spaces, and perhaps ` < FILE`.
    fn command(&self, line: &str) -> Command {
        let (arguments, input) = match line.split_once(" < ") {
            Some((arguments, name)) => (arguments, File::open(self.path(name)).unwrap().into()),
            None => (line, Stdio::null()),
        };
        let mut command = Command::new(env!("CARGO_BIN_EXE_peks-lab"));
        command.args(arguments.split(' ')).current_dir(&self.0).stdin(input);
        command
    }

    fn output(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Runs a command that must succeed, and returns its standard output.
    #[track_caller]
    fn run(&self, line: &str) -> Vec<u8> {
        let Output { status, stdout, stderr } = self.output(line);
        assert!(status.success(), "{line}: {}", String::from_utf8_lossy(&stderr));
        stdout
    }

    /// Runs a command that must fail, name its cause, and leave no file behind.
    #[track_caller]
    fn refuses(&self, line: &str, cause: &str) {
        let before = self.names();
        let Output { status, stderr, .. } = self.output(line);
        let said = String::from_utf8_lossy(&stderr);
        assert_eq!(status.code(), Some(2), "{line}: {said}");
        assert!(said.contains(cause), "{line}: {said}");
        assert_eq!(self.names(), before, "{line}");
    }

    /// The parameter sets of a scheme.
    fn sets(&self, scheme: &str) -> Vec<String> {
        let table = String::from_utf8(self.run("sets")).unwrap();
        let rows =
            table.lines().filter_map(|row| row.strip_prefix(scheme)?.split_whitespace().next());
        rows.map(String::from).collect()
    }
}

#[test]
fn it_describes_itself() {
    let lab = Lab::new();
    let version = |backend| lab.command("--version").env("PEKS_BACKEND", backend).output().unwrap();
    assert!(String::from_utf8(version("portable").stdout).unwrap().contains("portable"));
    assert_eq!(version("abacus").status.code(), Some(2));
    assert!(String::from_utf8(lab.run("completions bash")).unwrap().contains("reencrypt"));
    lab.run("man pages");
    assert!(String::from_utf8(lab.read("pages/peks-lab-dot-offer.1")).unwrap().contains("bound"));
    assert_eq!(
        ["ibe", "alwe", "proxy", "dot"].map(|scheme| lab.sets(scheme).len()),
        [3, 10, 15, 23]
    );
}
