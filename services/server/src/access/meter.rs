//! What each token has used of its quota and its rate.
//!
//! Usage is counted here and saved once a second, so that an upload needs no second flush.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use bytesize::ByteSize;

use crate::{Error, Token, Tokens};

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
    pub(crate) fn pace(&self, token: &Token, bytes: u64) -> Duration {
        let now = Instant::now();
        let cost = bytes as f64 / token.allowance.rate as f64;
        self.with(&token.key, |meter| {
            let start = meter.paid_until.map_or(now, |until| until.max(now));
            let until = meter.paid_until.insert(start + Duration::from_secs_f64(cost));
            until.saturating_duration_since(now + BURST)
        })
    }

    /// Sets bytes of the quota aside for an upload.
    pub(crate) fn reserve(&self, token: &Token, bytes: u64) -> Result<(), Error> {
        self.with(&token.key, |meter| {
            meter.saved = meter.saved.max(token.used);
            if meter.saved + meter.unsaved + meter.reserved + bytes > token.allowance.quota {
                // Worth a retry, so that a mail server keeps the mail until the quota is raised.
                return Err(Error::Unavailable(format!(
                    "this would pass the quota of token {}, {}; ask the server's operator to raise it",
                    token.id,
                    ByteSize(token.allowance.quota).display().si()
                )));
            }
            meter.reserved += bytes;
            Ok(())
        })
    }

    /// Gives back bytes that were reserved, and counts those of them that were stored.
    pub(crate) fn charge(&self, token: &Token, reserved: u64, stored: u64) {
        self.with(&token.key, |meter| {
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
            tokens.add_usage(&key, bytes)?;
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
    let [one, other] = [one, other].map(|secret| tokens.verify(&secret).unwrap());

    let meters = Meters::default();
    assert_eq!(meters.pace(&one, 20_000), Duration::ZERO);
    assert_eq!((meters.pace(&one, 20_000 * 3600).as_secs_f64() / 60.0).round(), 60.0);
    assert_eq!(meters.pace(&other, 20_000), Duration::ZERO);
}
