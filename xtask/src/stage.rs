//! A folder with a key pair and a token, and a real server on loopback.

use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, Result};
use xshell::{Shell, TempDir, cmd};

pub(crate) struct Stage {
    /// It works in the folder, with our programs first in its path and the server in its variables.
    pub(crate) sh: Shell,
    /// The server's.
    pub(crate) port: u16,
    /// Each leads a group of processes, which end with the stage.
    groups: Vec<Child>,
    _folder: TempDir,
}

impl Stage {
    /// With a server that has TLS of its own.
    pub(crate) fn new(project: &Shell) -> Result<Self> {
        Self::with(project, &["--self-signed"])
    }

    pub(crate) fn with(project: &Shell, server_flags: &[&str]) -> Result<Self> {
        let sh = Shell::new()?;
        let programs = crate::programs(project)?;
        let folder = sh.create_temp_dir()?;
        sh.change_dir(folder.path());
        sh.set_var("PATH", format!("{}:{}:/usr/sbin", programs.display(), env::var("PATH")?));
        sh.set_var("XDG_DATA_HOME", folder.path());
        // The caller's own settings must neither take indexes elsewhere nor change a search's way.
        sh.set_var("PEKS_STATE", folder.path().join("peks"));
        sh.set_var("PEKS_TRAPDOORS", "");
        let mut stage = Self { sh, port: 0, groups: Vec::new(), _folder: folder };
        let sh = &stage.sh;

        cmd!(sh, "peks keygen owner").quiet().ignore_stderr().run()?;
        let facts = cmd!(sh, "peks inspect owner.pub").read()?;
        let inbox =
            facts.lines().find_map(|line| line.strip_prefix("Inbox")).context("no inbox")?.trim();
        let token = cmd!(sh, "peks-server --data data token issue guide --inbox {inbox}").read()?;
        sh.write_file("sender.token", token)?;
        sh.set_var("INBOX", inbox);
        sh.set_var("PEKS_PIN", cmd!(sh, "peks-server --data data pin").read()?);

        let mut server = Command::from(cmd!(
            sh,
            "peks-server --data data {server_flags...} --listen 127.0.0.1:0"
        ));
        let log = stage.spawn(server.stderr(Stdio::piped()))?.stderr.take().context("no log")?;
        let mut log = BufReader::new(log);
        let mut line = String::new();
        log.read_line(&mut line)?;
        let (_, port) = line.split_once("://127.0.0.1:").with_context(|| line.clone())?;
        let port: String = port.chars().take_while(char::is_ascii_digit).collect();
        stage.port = port.parse()?;
        stage.sh.set_var("PEKS_SERVER", format!("https://localhost:{port}"));
        thread::spawn(move || io::copy(&mut log, &mut io::stderr()));
        Ok(stage)
    }

    /// Starts a command. Whatever it leaves running ends with the stage.
    pub(crate) fn spawn(&mut self, command: &mut Command) -> Result<&mut Child> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        self.groups.push(command.stdin(Stdio::null()).spawn()?);
        self.groups.last_mut().context("it was just added")
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        for leader in &mut self.groups {
            // A group may have no process left.
            let kill = format!("kill -KILL -- -{}", leader.id());
            let _ = self.sh.cmd("bash").args(["-c", &kill]).quiet().ignore_stderr().run();
            let _ = leader.wait();
        }
    }
}

pub(crate) fn free_port() -> Result<u16> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

/// Waits up to half a minute for a server that was just started.
pub(crate) fn is_listening_soon(port: u16) -> bool {
    (0..300).any(|_| {
        thread::sleep(Duration::from_millis(100));
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    })
}
