//! What each account has used of its quota and its rate.
//!
//! Usage is counted here and saved once a second, so that an upload needs no second flush.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::account::{self, Account};
use crate::{Error, Tokens};

/// A token that was quiet may send this long's worth at once.
const BURST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Meters(Mutex<HashMap<String, Meter>>);

struct Meter {
    /// The most that the table is known to hold.
    saved: u64,
    /// Bytes that are stored, and not yet in the table.
    unsaved: u64,
    /// Bytes of uploads that are under way.
    reserved: u64,
    /// When all that it has sent will have been paid for.
    paid_until: Option<Instant>,
}

impl Meters {
    /// Counts bytes against the rate, and says how long their sender must wait.
    pub(crate) fn pace(&self, account: &Account, bytes: u64) -> Duration {
        let Some(rate) = account.rate else { return Duration::ZERO };
        let now = Instant::now();
        let cost = Duration::from_secs_f64(bytes as f64 / rate as f64);
        self.with(&account.key, |meter| {
            let start = meter.paid_until.map_or(now, |until| until.max(now));
            let until = meter.paid_until.insert(start + cost);
            until.saturating_duration_since(now + BURST)
        })
    }

    /// Sets bytes of the quota aside for a call.
    pub(crate) fn reserve(&self, account: &Account, bytes: u64) -> Result<(), Error> {
        self.with(&account.key, |meter| {
            // Another node of a cluster may have added to the table.
            meter.saved = meter.saved.max(account.used);
            if meter.saved + meter.unsaved + meter.reserved + bytes > account.quota {
                return Err(account.over_quota());
            }
            meter.reserved += bytes;
            Ok(())
        })
    }

    /// Gives back bytes that were reserved, and counts those of them that were stored.
    pub(crate) fn charge(&self, account: &Account, reserved: u64, stored: u64) {
        self.with(&account.key, |meter| {
            meter.reserved -= reserved;
            meter.unsaved += stored;
        });
    }

    pub(crate) fn save(&self, tokens: &Tokens) -> Result<(), Error> {
        let due: Vec<_> = (self.0.lock().unwrap_or_else(PoisonError::into_inner).iter())
            .filter(|(_, meter)| meter.unsaved > 0)
            .map(|(key, meter)| (key.clone(), meter.saved, meter.unsaved))
            .collect();
        for (key, before, bytes) in due {
            account::add_usage(tokens, &key, bytes)?;
            self.with(&key, |meter| {
                meter.saved = meter.saved.max(before + bytes);
                meter.unsaved -= bytes;
            });
        }
        Ok(())
    }

    fn with<T>(&self, key: &str, work: impl FnOnce(&mut Meter) -> T) -> T {
        let new = || Meter { saved: 0, unsaved: 0, reserved: 0, paid_until: None };
        let mut meters = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        work(meters.entry(key.to_owned()).or_insert_with(new))
    }
}

#[test]
fn a_token_waits_for_what_passes_its_rate() {
    let folder = tempfile::tempdir().unwrap();
    let tokens =
        crate::Data::of(&crate::Config::on_loopback(folder.path())).unwrap().tokens().unwrap();
    let allowance = crate::Allowance::new(0, 20_000).unwrap();
    let [one, other] = [(); 2].map(|()| tokens.issue("", &[], allowance, None).unwrap().1);
    let [one, other] =
        [one, other].map(|secret| Account::of_token(&tokens.verify(&secret).unwrap()));

    let meters = Meters::default();
    assert_eq!(meters.pace(&one, 20_000), Duration::ZERO);
    assert_eq!((meters.pace(&one, 20_000 * 3600).as_secs_f64() / 60.0).round(), 60.0);
    assert_eq!(meters.pace(&other, 20_000), Duration::ZERO);
}
