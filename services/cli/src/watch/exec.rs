//! Running a program for a hit. A sender's text reaches it only as data, never as an argument.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::hits::json_line;
use crate::status::Status;
use crate::terminal::{line, warn};

/// A system refuses to start a program with a huge variable, and a sender chooses these.
const MAX_VARIABLE_LEN: usize = 4096;

/// Runs it to its end, and again for as long as it exits with 75.
pub(super) fn run(program: &Path, hit: &Value) -> Result<()> {
    let mut command = Command::new(program);
    for (field, value) in hit.as_object().into_iter().flatten() {
        let mut text = value.as_str().map_or_else(|| value.to_string(), line);
        text.truncate(text.floor_char_boundary(MAX_VARIABLE_LEN));
        command.env(format!("PEKS_HIT_{}", field.to_uppercase()), text);
    }
    let attempt = || match run_once(&mut command, hit) {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::Exited(status)),
        Err(error) => Err(Failure::NotRun(error)),
    };
    let name = program.display();
    match peks::with_retries(attempt, Failure::is_temporary) {
        Ok(()) => Ok(()),
        Err(Failure::Exited(status)) => {
            warn(format_args!("{name} failed for {} ({status}); going on", hit["id"]));
            Ok(())
        }
        Err(Failure::NotRun(error)) => Err(error)
            .context(format!("cannot run {name} (--exec takes one program, without arguments)")),
    }
}

fn run_once(command: &mut Command, hit: &Value) -> io::Result<ExitStatus> {
    let mut child = command.stdin(Stdio::piped()).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // It need not read its input.
        let _ = input.write_all((json_line(hit) + "\n").as_bytes());
    }
    child.wait()
}

enum Failure {
    NotRun(io::Error),
    Exited(ExitStatus),
}

impl Failure {
    fn is_temporary(&self) -> bool {
        matches!(self, Self::Exited(status) if status.code() == Some(Status::Retry as i32))
    }
}
