//! The owner's changes to the [roster](super::roster).

use std::collections::BTreeMap;
use std::time::Duration;

use peks_record::InboxId;
use peks_seal::roster::Entry;
use peks_seal::testimony::{Alias, End, Trail};
use peks_seal::{Statement, Topic};

use super::Owner;
use super::omissions::Omissions;
use super::roster::{Enrolment, Roster, Signed};
use crate::{DeviceKey, Error};

impl Owner {
    /// Tells the inbox of a device's key. From then on, `source:` finds under its name only what an
    /// enrolled key has signed.
    pub fn enroll(&self, device: &DeviceKey) -> Result<(), Error> {
        self.store()?.put_note(&device.certificate.note, &device.key)
    }

    /// Every enrolment, by name and then oldest first.
    pub fn enrolments(&self) -> Result<Vec<Enrolment>, Error> {
        let mut omissions = Omissions::default();
        let mut all =
            Vec::from_iter(self.direct().roster(&mut omissions)?.enrolments.values().cloned());
        all.sort_by_key(|enrolment| (enrolment.name.clone(), enrolment.since));
        omissions.refuse_damage().map(|()| all)
    }

    /// Ends an enrolment. What its key has signed and the store has now stays verified, and nothing
    /// else of it ever will be. Its name stays enrolled.
    pub fn end_enrolment(&self, enrolment: &Enrolment) -> Result<(), Error> {
        let source = self.direct();
        // A record that does not open is not verified, and so need not be listed.
        let mut omissions = Omissions::default();
        let roster = source.roster(&mut omissions)?;
        let mut logs = BTreeMap::<Alias, End>::new();
        let mut files = Vec::new();
        let mut lengthen = |end: End| {
            let longest = logs.entry(end.log).or_insert(end);
            *longest = std::cmp::max_by_key(*longest, end, |end| end.len);
        };

        // A heartbeat may know of an end that the store is withholding.
        let is_its_own = |note: &peks_seal::SignedNote| note.writer() == enrolment.key;
        for note in source.read_notes(Topic::Heartbeats, is_its_own, &mut omissions)? {
            if let Statement::Heartbeat(heartbeat) = &note.signed.note().statement {
                lengthen(heartbeat.end);
            }
        }
        for record in source.chunks(&mut omissions)? {
            let is_its_own = |signed: &Signed<'_>| {
                signed.of_device.claimed_signer() == enrolment.key
                    && roster.enrolment_of(&record).is_some()
            };
            let Some(signed) = record.signed().filter(is_its_own) else { continue };
            let testimony = &signed.of_device.testimony;
            let Some(chunk) = testimony.chunk else {
                files.push(testimony.digest());
                continue;
            };
            let trail = Trail { hash: testimony.content(), written: testimony.time };
            let len = chunk.offset.saturating_add(testimony.len);
            lengthen(End { log: chunk.log, last: testimony.mark, len, trail });
        }
        // A restore may yet bring a damaged record back, and it would then count as forged.
        omissions.refuse_damage()?;
        self.add_to_roster(Entry::Ended {
            key: enrolment.key,
            logs: logs.into_values().collect(),
            files,
        })
    }

    /// Signs a policy: the store may remove what is older than this, or with `None` nothing.
    /// [`verify`](Self::verify) excuses no loss for its age but by this.
    pub fn allow_retention(&self, age: Option<Duration>) -> Result<(), Error> {
        let microseconds = |age: Duration| age.as_micros().try_into().unwrap_or(i64::MAX);
        self.add_to_roster(Entry::Retention(age.map(microseconds)))
    }

    /// The policy that is in force.
    pub fn retention(&self) -> Result<Option<Duration>, Error> {
        let roster = self.direct().roster(&mut Omissions::default())?;
        Ok(roster.retention.map(|age| Duration::from_micros(age.unsigned_abs())))
    }

    /// Takes over the enrolments of an inbox that has been copied into this one. What that inbox's key
    /// has signed counts only if it is here by now.
    pub fn adopt(&self, earlier: InboxId) -> Result<(), Error> {
        let source = self.direct();
        let mut omissions = Omissions::default();
        let entries = source.read_notes(Topic::Roster, |_| true, &mut omissions)?;
        let roster = Roster::new(earlier.into(), entries);
        let others =
            source.read_notes(Topic::Records, |note| roster.is_owners(note), &mut omissions)?;
        omissions.refuse_damage()?;
        let notes = roster.notes.iter().chain(&others).map(|note| note.signed.digest()).collect();
        self.add_to_roster(Entry::Adopted { owner: earlier.into(), notes })
    }

    fn add_to_roster(&self, entry: Entry) -> Result<(), Error> {
        self.write_notes([Statement::Roster(entry)].into_iter())
    }
}
