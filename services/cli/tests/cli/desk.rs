//! A folder with a key pair in which to run commands, and a server's process.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use peks::{KeyOptions, SecretKey, os_rng};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Desk {
    folder: TempDir,
    /// The address of the server, if commands use one. It stays the same across restarts.
    address: Option<String>,
    pub(crate) server: Option<Running>,
}

/// A process that is killed when dropped.
pub(crate) struct Running(pub(crate) Child);

#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) bytes: Vec<u8>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Desk {
    /// With `owner.key` and `owner.pub`, which commands use unless told otherwise.
    pub(crate) fn local() -> Self {
        static KEY: LazyLock<SecretKey> =
            LazyLock::new(|| SecretKey::generate(KeyOptions::default(), &mut os_rng()).unwrap());
        let desk = Self { folder: tempfile::tempdir().unwrap(), address: None, server: None };
        fs::create_dir(desk.path("tmp")).unwrap();
        peks::create_key_files(&desk.path("owner"), &KEY, None).unwrap();
        desk
    }

    /// With a server that is not the user's own, so that searches go through an index.
    pub(crate) fn served() -> Self {
        let mut desk = Self::local();
        desk.start_server();
        desk
    }

    /// Starts the server, after killing any that runs.
    pub(crate) fn start_server(&mut self) {
        self.server = None;
        // With that signal ignored, a limit on file sizes fails writes as a full disk does.
        let mut child = Command::new("sh")
            .args(["-c", "trap '' XFSZ; exec \"$0\" --exact desk::serve --ignored --nocapture"])
            .arg(env::current_exe().unwrap())
            .env("SERVE_DATA", self.path("server"))
            .env("SERVE_ADDRESS", self.address.as_deref().unwrap_or("127.0.0.1:0"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        self.address =
            lines.find_map(|line| Some(line.unwrap().split_once("http://")?.1.to_owned()));
        assert!(self.address.is_some(), "the server did not start");
        self.server = Some(Running(child));
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn append(&self, name: &str, content: &str) {
        let file = fs::File::options().create(true).append(true).open(self.path(name));
        file.unwrap().write_all(content.as_bytes()).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A line for the shell, in which `peks` is the program under test.
    pub(crate) fn command(&self, line: &str) -> Command {
        let programs = PathBuf::from(env!("CARGO_BIN_EXE_peks")).with_file_name("");
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(&self.folder).env_clear().stdin(Stdio::null());
        command.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
        command.env("HOME", self.path("home")).env("TMPDIR", self.path("tmp")).env("TERM", "xterm");
        command.envs([
            ("PEKS_KEY", "owner.key"),
            ("PEKS_TO", "owner.pub"),
            ("PEKS_SOURCE", "desk"),
            ("TZ", "UTC"),
        ]);
        command.envs(self.address.as_ref().map(|address| ("PEKS_SERVER", address)));
        command
    }

    pub(crate) fn run(&self, line: &str) -> Outcome {
        let done = self.command(line).output().unwrap();
        let [out, err] =
            [&done.stdout, &done.stderr].map(|b| String::from_utf8_lossy(b).into_owned());
        assert!(!err.contains("panicked"), "{line}: {err}");
        Outcome { status: done.status.code().unwrap(), bytes: done.stdout, out, err }
    }

    #[track_caller]
    pub(crate) fn ok(&self, line: &str) -> Outcome {
        let outcome = self.run(line);
        assert_eq!(outcome.status, 0, "{line}: {}", outcome.err);
        outcome
    }

    /// Expects a status, a message that holds these words, and no output.
    #[track_caller]
    pub(crate) fn fails(&self, line: &str, status: i32, words: &str) {
        let outcome = self.run(line);
        assert!(outcome.status == status && outcome.err.contains(words), "{line}: {}", outcome.err);
        assert_eq!(outcome.out, "", "{line}");
    }

    pub(crate) fn spawn(&self, line: &str) -> Running {
        Running(self.command(&format!("exec {line}")).spawn().unwrap())
    }

    #[track_caller]
    pub(crate) fn count(&self, query: &str) -> usize {
        let outcome = self.run(&format!("peks search --count -- '{query}'"));
        let count = outcome.out.trim().parse().unwrap_or_else(|_| panic!("{query}: {outcome:?}"));
        assert_eq!(outcome.status, i32::from(count == 0), "{query}: {}", outcome.err);
        count
    }

    /// One field of each object that a command prints.
    pub(crate) fn fields(&self, line: &str, field: &str) -> Vec<String> {
        let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
        self.ok(line).out.lines().map(|line| text(&line.parse::<Value>().unwrap()[field])).collect()
    }

    /// The id of the one file in which a query has a hit.
    pub(crate) fn id(&self, query: &str) -> String {
        let [id] = self.fields(&format!("peks ls --json '{query}'"), "id").try_into().unwrap();
        id
    }
}

impl Running {
    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    /// Asks it to stop, and gives its exit status.
    pub(crate) fn terminate(mut self) -> Option<i32> {
        kill_process(self.pid(), Signal::TERM).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// The printed lines of logs, each from its name on.
pub(crate) fn from_names(printed: &str) -> String {
    printed.lines().flat_map(|line| [line.split_once("  desk  ").unwrap().1, "\n"]).collect()
}

pub(crate) fn mail(subject: &str, day: u8, body: &str) -> String {
    format!(
        "From: desk@example.org\nSubject: {subject}\nDate: {day} Mar 2026 12:00 +0000\n\n{body}\n"
    )
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
#[ignore = "it is the server's process, which other tests start"]
fn serve() {
    let Some(data) = env::var_os("SERVE_DATA") else { return };
    let mut config = peks_server::Config::on_loopback(data);
    config.listen = env::var("SERVE_ADDRESS").unwrap().parse().unwrap();
    let mut server = None;
    // For a moment, the port may be one end of another test's connection.
    eventually(|| {
        server = peks_server::start(&config).ok();
        server.is_some()
    });
    println!("{}", server.as_ref().unwrap().url());
    std::io::stdin().lines().count();
}
