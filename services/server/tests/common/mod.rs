//! What the tests of one server and of a cluster share: the program, and looking at its disk.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use peks_client::{Client, Options};
use peks_record::SecretKey;

pub(crate) fn program(data: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_peks-server"));
    command.env_clear().arg("--data").arg(data);
    // Or the server would lock its address in the home folder of whoever runs the tests.
    command.envs(["HOME", "XDG_DATA_HOME"].map(|name| (name, data.join("home"))));
    command
}

/// The exit status, the output and the messages.
pub(crate) fn run(command: &mut Command) -> (i32, String, String) {
    let done = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (done.status.code().unwrap(), text(done.stdout), text(done.stderr))
}

/// A process, which is killed when dropped.
pub(crate) struct Process(pub(crate) Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Starts a server, and gives its URL and the rest of its log.
pub(crate) fn serve(command: &mut Command) -> (Process, String, BufReader<ChildStderr>) {
    let mut child = Process(command.arg("--log-json").stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(child.0.stderr.take().unwrap());
    let url = (&mut log).lines().map(Result::unwrap).find_map(|line| {
        Some(line.parse::<serde_json::Value>().expect(&line)["url"].as_str()?.to_owned())
    });
    (child, url.unwrap(), log)
}

pub(crate) fn client(url: &str, owner: Option<&SecretKey>, token: Option<&str>) -> Client {
    let token = token.map(|token| token.to_owned().into());
    Client::new(url, Options::default().with_owner(owner).with_token(token)).unwrap()
}

/// Waits for what the server does in its own time.
#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

/// Whether any file under a folder holds these bytes.
pub(crate) fn holds(path: &Path, bytes: &[u8]) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds(&entry.path(), bytes)),
        Err(_) => fs::read(path).is_ok_and(|file| memchr::memmem::find(&file, bytes).is_some()),
    }
}
