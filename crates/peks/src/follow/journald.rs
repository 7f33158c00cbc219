//! Following systemd's journal, through `journalctl`, by its cursor.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use peks_text::Encoding;
use serde_json::{Map, Value};

use super::entry::{Checkpoint, Generations};
use super::pipe::Pipe;
use super::ship::{Shipment, retry_until_stopped};
use super::source::{Chunk, Flow, Source};
use super::spool::{Label, Spool};
use super::{FollowOptions, Notice, describe, may_pass};
use crate::log::chain::Chain;
use crate::{Error, PutOptions, Report, Sender};

/// The name under which its log is stored.
const NAME: &str = "journal";
const PROGRAM: &str = "journalctl";
const CURSOR: &str = "__CURSOR";
/// These differ in every entry and mean nothing off the device, so each would only cost a keyword.
const BOOKKEEPING: [&str; 4] =
    ["__MONOTONIC_TIMESTAMP", "__SEQNUM", "__SEQNUM_ID", "_SOURCE_MONOTONIC_TIMESTAMP"];

impl Sender {
    /// Ships systemd's journal as lines of JSON, from its oldest entry on, until told to stop. After a
    /// restart it goes on from the last entry that it had sealed.
    pub fn follow_journal(
        &self,
        options: &PutOptions,
        follow: &FollowOptions,
        notify: impl Fn(Notice<'_>) + Sync,
    ) -> Result<Report, Error> {
        let spool = Spool::of_journal(&follow.spool, self);
        let _lock = retry_until_stopped(follow, &notify, may_pass, || {
            let lock = spool.lock_for(NAME.as_ref())?;
            spool.prepare(&Label { place: self.place.clone(), name: NAME.into(), log: None })?;
            Ok(lock)
        })?;
        let new = || Checkpoint::new(Chain::random(), Encoding::default(), Generations::default());
        let checkpoint = spool.checkpoint()?.unwrap_or_else(new);
        let shipment = Shipment {
            sender: self,
            spool: &spool,
            watched: None,
            description: &describe(NAME, options)?,
            follow,
            notify: &notify,
            is_patient: true,
            again: false,
        };
        let journal =
            Journald::start(checkpoint.cursor.clone(), &notify).map_err(Error::file(PROGRAM))?;
        shipment.run(journal, checkpoint)
    }
}

struct Journald<'a> {
    child: Child,
    output: Pipe,
    /// Of that output, the start of a line.
    unfinished: Vec<u8>,
    /// The lines that no chunk has had yet, each with its cursor.
    entries: VecDeque<(Vec<u8>, Option<String>)>,
    /// That of the last line that a chunk has had.
    cursor: Option<String>,
    /// The first entry is to be the one at `cursor`, which shows that none after it is gone.
    is_resuming: bool,
    has_loss: bool,
    is_stopping: bool,
    notify: &'a dyn Fn(Notice<'_>),
}

impl<'a> Journald<'a> {
    fn start(cursor: Option<String>, notify: &'a dyn Fn(Notice<'_>)) -> io::Result<Self> {
        let mut command = Command::new(PROGRAM);
        // Without `--merge`, a follower is shown only the present boot.
        command.args(["--follow", "--no-tail", "--merge", "--all", "--output=json"]);
        command.args(cursor.iter().map(|cursor| format!("--cursor={cursor}")));
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
        let output: Box<dyn Read + Send> = Box::new(child.stdout.take().expect("it is piped"));
        Ok(Self {
            child,
            output: Pipe::new(PROGRAM, output),
            unfinished: Vec::new(),
            entries: VecDeque::new(),
            is_resuming: cursor.is_some(),
            cursor,
            has_loss: false,
            is_stopping: false,
            notify,
        })
    }

    fn receive(&mut self, patience: Duration) -> Result<(), Error> {
        let piece = self.output.take_some(patience)?;
        for part in piece.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished.extend(part);
            if !part.ends_with(b"\n") {
                break;
            }
            let (line, cursor) = without_bookkeeping(std::mem::take(&mut self.unfinished));
            if cursor.is_some() && std::mem::take(&mut self.is_resuming) {
                if cursor == self.cursor {
                    continue;
                }
                self.has_loss = true;
                (self.notify)(Notice::Cut);
            }
            self.entries.push_back((line, cursor));
        }
        Ok(())
    }
}

/// A line of `journalctl` as it is stored, and its cursor.
fn without_bookkeeping(line: Vec<u8>) -> (Vec<u8>, Option<String>) {
    let Ok(mut entry) = serde_json::from_slice::<Map<String, Value>>(&line) else {
        return (line, None);
    };
    let cursor = entry.remove(CURSOR).and_then(|cursor| Some(cursor.as_str()?.to_owned()));
    entry.retain(|name, _| !BOOKKEEPING.contains(&name.as_str()));
    (format!("{}\n", Value::Object(entry)).into(), cursor)
}

impl Source for Journald<'_> {
    fn read(&mut self, chunk: &mut Chunk, patience: Duration) -> Result<Flow, Error> {
        if self.entries.is_empty() && !self.is_stopping {
            self.receive(patience)?;
        }
        while let Some((line, cursor)) = self.entries.front_mut() {
            let (len, _) = chunk.take_from(line);
            line.drain(..len);
            if !line.is_empty() {
                return Ok(Flow::Full);
            }
            self.cursor = cursor.take().or(self.cursor.take());
            self.entries.pop_front();
        }
        if self.is_stopping {
            return Ok(Flow::Ended);
        }
        if !self.output.has_ended() {
            return Ok(Flow::Open);
        }
        // A signal to the whole service reaches it too.
        let status = self.child.wait().map_err(Error::file(PROGRAM))?;
        if !chunk.bytes.is_empty() {
            return Ok(Flow::Full);
        }
        if status.success() || status.code().is_none() {
            return Ok(Flow::Ended);
        }
        Err(Error::file(PROGRAM)(io::Error::other(format!(
            "it has failed ({status}); see what it has printed"
        ))))
    }

    fn cursor(&self) -> Option<String> {
        self.cursor.clone()
    }

    fn take_loss(&mut self) -> bool {
        std::mem::take(&mut self.has_loss)
    }

    fn stop(&mut self) {
        self.is_stopping = true;
    }
}

impl Drop for Journald<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
