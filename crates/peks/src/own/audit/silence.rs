//! The devices that should have been heard from.

use std::collections::BTreeMap;

use peks_seal::testimony::Pulse;

use super::chains::{Evidence, TIME_TO_ARRIVE, moment};
use super::findings::{Audit, FindingKind};

/// A follower counts as silent once it has missed this many heartbeats.
const MISSED_BEATS: i64 = 3;

/// One sign of life.
#[derive(Clone, Copy)]
struct Sign<'a> {
    log: &'a str,
    time: i64,
    pulse: Option<Pulse>,
    is_stopped: bool,
}

impl Sign<'_> {
    /// Whether a follower that gave this sign should have given another by some time.
    fn is_overdue(&self, time: i64) -> bool {
        let patience = |pulse: Pulse| pulse.interval.saturating_mul(MISSED_BEATS);
        self.pulse.is_some_and(|pulse| time.saturating_sub(self.time) > patience(pulse))
    }
}

impl Evidence<'_> {
    /// `other_signs` has the name of the device and the time of each signed file that is no log.
    pub(super) fn judge_silences<'a>(&'a self, other_signs: &[(&'a str, i64)], audit: &mut Audit) {
        let enrolments = &self.roster.enrolments;
        // A device keeps its name when it gets a new key.
        let mut devices = BTreeMap::<&str, Vec<Sign<'_>>>::new();
        let mut add = |key, mut sign: Sign<'a>| {
            let enrolment = &enrolments[&key];
            // Once its enrolment has ended, nothing more is due.
            sign.is_stopped |= enrolment.ending.is_some();
            devices.entry(&enrolment.name).or_default().push(sign);
        };
        for piece in &self.pieces {
            add(
                piece.device,
                Sign { log: &piece.name, time: piece.time, pulse: piece.pulse, is_stopped: false },
            );
        }
        for &(key, beat) in &self.heartbeats {
            add(
                key,
                Sign {
                    log: &beat.name,
                    time: beat.time,
                    pulse: beat.pulse,
                    is_stopped: beat.is_stopped,
                },
            );
        }
        for &(device, time) in other_signs {
            devices.entry(device).or_default().push(Sign {
                log: "",
                time,
                pulse: None,
                is_stopped: true,
            });
        }

        let mut in_force = BTreeMap::new();
        for enrolment in enrolments.values().filter(|enrolment| enrolment.ending.is_none()) {
            let since = in_force.entry(&*enrolment.name).or_insert(enrolment.since);
            *since = enrolment.since.max(*since);
            devices.entry(&enrolment.name).or_default();
        }
        for (device, mut signs) in devices {
            signs.sort_by_key(|sign| sign.time);
            past_silences(device, &signs, audit);
            let Some(&enrolled) = in_force.get(device) else { continue };
            let waited = self.now.saturating_sub(enrolled.as_microsecond());
            if signs.is_empty() && waited > TIME_TO_ARRIVE {
                audit.add(device, "", FindingKind::Silent(enrolled));
            }
            self.present_silences(device, &signs, audit);
        }
    }

    fn present_silences(&self, device: &str, signs: &[Sign<'_>], audit: &mut Audit) {
        let latest: BTreeMap<&str, &Sign<'_>> = signs.iter().map(|sign| (sign.log, sign)).collect();
        // A device may stop following one of its logs, but not all.
        let is_due = |sign: &&Sign<'_>| {
            !sign.is_stopped || signs.last().is_some_and(|last| std::ptr::eq(last, *sign))
        };
        for sign in latest.into_values().filter(is_due).filter(|sign| sign.is_overdue(self.now)) {
            audit.add(device, sign.log, FindingKind::Silent(moment(sign.time)));
        }
    }
}

/// The times between the runs of a device's followers.
fn past_silences(device: &str, signs: &[Sign<'_>], audit: &mut Audit) {
    let mut runs: Vec<(i64, Sign<'_>)> =
        signs.iter().filter_map(|sign| Some((sign.pulse?.since, *sign))).collect();
    runs.sort_by_key(|(since, _)| *since);
    let mut latest: Option<Sign<'_>> = None;
    for (since, sign) in runs {
        if let Some(before) = latest.filter(|before| before.is_overdue(since)) {
            audit.add(device, "", FindingKind::WasSilent(moment(before.time)..moment(since)));
        }
        latest = latest.filter(|before| before.time > sign.time).or(Some(sign));
    }
}
