//! The heartbeats of an enrolled follower. Without them, a store could drop the end of a log, and it
//! would look as if the device had had nothing to say.

use std::sync::mpsc::Receiver;

use peks_seal::testimony::{End, Heartbeat, Pulse};
use peks_seal::{Note, Statement};

use crate::secret::random_mark;
use crate::send::seal::{next_counter, now};
use crate::{Error, RecordId, Sender};

pub(super) struct Heart<'a> {
    sender: &'a Sender,
    name: &'a str,
    pulse: Pulse,
    /// Its heartbeats that the store may have. Each takes the place of the earlier ones.
    sent: Vec<RecordId>,
}

/// Where a log ended at some time, when all of it had been delivered.
pub(super) type Beat = (End, i64);

impl<'a> Heart<'a> {
    pub(super) fn new(sender: &'a Sender, name: &'a str, pulse: Pulse) -> Self {
        Self { sender, name, pulse, sent: Vec::new() }
    }

    /// Runs until the queue closes. A heartbeat that fails is not sent later, since the device was
    /// then truly out of touch.
    pub(super) fn run(mut self, beats: Receiver<Beat>) -> Self {
        for (end, time) in beats {
            let _ = self.send(end, time, Some(self.pulse), false);
        }
        self
    }

    /// Says that the follower has been stopped, or else that its input has ended for good.
    pub(super) fn stop(mut self, end: End, is_told_to: bool) -> Result<(), Error> {
        self.send(end, now(), is_told_to.then_some(self.pulse), true)
    }

    fn send(
        &mut self,
        end: End,
        time: i64,
        pulse: Option<Pulse>,
        is_stopped: bool,
    ) -> Result<(), Error> {
        let Sender { store, key, secret, .. } = self.sender;
        let heartbeat = Heartbeat { name: self.name.into(), end, time, pulse, is_stopped };
        let note = Note {
            mark: random_mark(),
            inbox: key.inbox(),
            counter: next_counter(0),
            statement: Statement::Heartbeat(heartbeat),
        };
        let id = note.mark.id(key.inbox());
        self.sender.introduce()?;
        store.put_note(&note.sign(secret.identity()), key)?;
        self.sent.push(id);
        let earlier = self.sent.len() - 1;
        if earlier > 0 {
            store.withdraw(key.inbox(), &self.sent[..earlier])?;
            self.sent.drain(..earlier);
        }
        Ok(())
    }
}
