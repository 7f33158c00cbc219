//! Whole commands: their time, their output and their memory.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::{Figure, machine, timed};

/// Runs a command that must succeed. Returns its wall time, from start to exit, and its output.
pub fn run(command: &mut Command) -> Result<(Figure, String)> {
    let (time, output) = timed(|| command.output());
    let output = output.with_context(|| cannot_start(command))?;
    succeeded(command, output.status, &String::from_utf8_lossy(&output.stderr))?;
    Ok((time, String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The wall time of a command that must succeed.
pub fn time(command: &mut Command) -> Result<Figure> {
    Ok(run(command)?.0)
}

/// The wall time of a search, for which exit status 1 only means that nothing matches.
pub fn time_search(command: &mut Command) -> Result<Figure> {
    let (time, output) = timed(|| command.output());
    let output = output.with_context(|| cannot_start(command))?;
    if output.status.code() != Some(1) {
        succeeded(command, output.status, &String::from_utf8_lossy(&output.stderr))?;
    }
    Ok(time)
}

/// A copy of a command, started through a wrapper, if any, such as `taskset` or `prlimit`.
pub fn under(wrapper: &[&str], command: &Command) -> Command {
    let mut words = wrapper.iter().map(OsStr::new).chain([command.get_program()]);
    let mut wrapped = Command::new(words.next().expect("a command has a program"));
    wrapped.args(words).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    wrapped
}

/// What a command used, and how it ended.
#[derive(Debug)]
pub struct Usage {
    /// Its wall time, which being watched lengthens a little.
    pub time: Figure,
    /// Its peak resident memory, with the files that it mapped.
    pub resident: Figure,
    /// Its peak anonymous memory: the heap and the stacks.
    pub heap: Figure,
    /// Its exit status.
    pub status: ExitStatus,
    /// What it wrote to standard error.
    pub messages: String,
}

/// Runs a command that must succeed, and watches its memory.
pub fn memory(command: &mut Command) -> Result<Usage> {
    let usage = watch(command)?;
    succeeded(command, usage.status, &usage.messages)?;
    Ok(usage)
}

/// Runs a command that may fail, and watches its memory.
///
/// The peaks are sampled, since the one that `wait4` gives includes the parent's memory.
pub fn watch(command: &mut Command) -> Result<Usage> {
    let mut log = tempfile::tempfile()?;
    command.stdout(Stdio::null()).stderr(log.try_clone()?);
    let start = Instant::now();
    let mut child = command.spawn().with_context(|| cannot_start(command))?;
    let mut resident = None;
    let mut heap = None;
    let status = loop {
        resident = resident.max(memory_field(&child, "VmHWM"));
        heap = heap.max(memory_field(&child, "RssAnon"));
        if let Some(status) = child.try_wait()? {
            break status;
        }
        thread::sleep((start.elapsed() / 200).min(Duration::from_millis(5)));
    };
    let time = start.elapsed().into();
    let mut messages = String::new();
    log.rewind()?;
    log.read_to_string(&mut messages)?;
    let (resident, heap) = resident.zip(heap).context("/proc showed no memory for the command")?;
    Ok(Usage {
        time,
        resident: Figure::bytes(resident),
        heap: Figure::bytes(heap),
        status,
        messages,
    })
}

/// A process, which ends when this is dropped.
#[derive(Debug)]
pub struct Running(Child);

impl Running {
    /// Starts a command.
    pub fn start(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).with_context(|| cannot_start(command))
    }

    /// Its peak resident memory so far.
    pub fn resident(&self) -> Result<Figure> {
        memory_field(&self.0, "VmHWM").map(Figure::bytes).context("the process has ended")
    }

    /// Its anonymous resident memory now.
    pub fn heap(&self) -> Result<Figure> {
        memory_field(&self.0, "RssAnon").map(Figure::bytes).context("the process has ended")
    }

    /// How long its present threads have run.
    pub fn processor_time(&self) -> Result<Duration> {
        let of_thread = |thread: std::io::Result<std::fs::DirEntry>| {
            let counters = std::fs::read_to_string(thread?.path().join("schedstat"))?;
            Ok(Duration::from_nanos(counters.split(' ').next().unwrap_or_default().parse()?))
        };
        std::fs::read_dir(format!("/proc/{}/task", self.0.id()))?.map(of_thread).sum()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A server on loopback.
#[derive(Debug)]
pub struct Server {
    /// Its process.
    pub process: Running,
    address: String,
}

impl Server {
    /// Starts a command on a free port, and waits until its log names the address.
    pub fn start(command: &mut Command) -> Result<Self> {
        const HOST: &str = "127.0.0.1:";
        let (log, writer) = std::io::pipe()?;
        command.args(["--listen", &format!("{HOST}0")]).stdout(writer.try_clone()?).stderr(writer);
        let process = Running::start(command)?;
        // The command holds the pipe open until it is given other streams.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut server = Self { process, address: String::new() };
        let mut lines = BufReader::new(log).lines();
        let mut last = String::new();
        while let Some(line) = lines.next() {
            last = line?;
            if let Some((_, rest)) = last.split_once(HOST) {
                let port: String = rest.chars().take_while(char::is_ascii_digit).collect();
                server.address = format!("{HOST}{port}");
                thread::spawn(move || lines.count());
                return Ok(server);
            }
        }
        bail!("the server ended before it listened: {last}")
    }

    /// Its host and port.
    pub fn address(&self) -> &str {
        &self.address
    }
}

fn memory_field(child: &Child, name: &str) -> Option<usize> {
    machine::size_field(&format!("/proc/{}/status", child.id()), name)
}

fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

fn succeeded(command: &Command, status: ExitStatus, messages: &str) -> Result<()> {
    ensure!(status.success(), "{command:?} ended with {status}: {messages}");
    Ok(())
}
