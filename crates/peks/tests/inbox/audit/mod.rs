//! Logs that enrolled devices sign.

mod dishonest;
mod fleet;
mod honest;
mod proof;
mod queries;
mod tidy;

use jiff::SignedDuration;
use peks::*;

use crate::follower::{follow, wait_until};
use crate::world::World;

const DEVICE: &str = "pi-20";

impl World {
    /// The same world, whose sender is the enrolled [`DEVICE`].
    fn enrolled(mut self) -> Self {
        self.sender = self.enrol(DEVICE);
        self
    }

    /// Enrols a device, which shares this world's state with all others.
    fn enrol(&self, name: &str) -> Sender {
        let key = DeviceKey::new(self.owner.key(), name).unwrap();
        let sender = Sender::enrolled(&self.place, key).unwrap();
        sender.introduce().unwrap();
        sender.with_state(&self.path("state")).unwrap()
    }

    /// Puts each text as a chunk of `a.log`.
    fn put_chunks(&self, chunks: &[&str]) {
        for chunk in chunks {
            self.append("a.log", chunk);
            self.put();
        }
    }

    /// Has one run of a follower ship each text as a chunk of `a.log`.
    fn follow_chunks(&self, chunks: &[&str]) {
        let size = || self.files().iter().map(File::size).sum::<u64>();
        self.append("a.log", "");
        follow(self, |_| {
            for chunk in chunks {
                let before = size();
                self.append("a.log", chunk);
                wait_until(chunk, || size() > before);
            }
        });
    }

    fn findings(&self) -> Vec<&'static str> {
        labels(&self.owner.verify(&VerifyOptions::default()).unwrap())
    }
}

/// The kinds of an audit's findings, each once.
fn labels(audit: &Audit) -> Vec<&'static str> {
    let labels = audit.findings.iter().map(|finding| finding.kind.label());
    Vec::from_iter(std::collections::BTreeSet::from_iter(labels))
}

fn hours_from_now(hours: i64) -> VerifyOptions {
    let mut options = VerifyOptions::default();
    options.now = Some(Timestamp::now() + SignedDuration::from_hours(hours));
    options
}

fn claiming(source: &str) -> PutOptions {
    let mut options = PutOptions::default();
    options.source = source.into();
    options
}

fn anonymous(world: &World) -> Sender {
    Sender::new(&world.place, world.owner.key().public_key().unwrap()).unwrap()
}
