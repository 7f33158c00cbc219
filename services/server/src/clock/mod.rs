//! The server's clock, which is not taken at its word. `history` has the reasoning; this file
//! feeds it the system's clocks, and keeps it on disk.

mod files;
mod history;
mod survey;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, mem};

use jiff::Timestamp;

use self::files::{CONFIRMATION, read, write};
pub(crate) use self::files::{HISTORY, confirm, damaged_files};
use self::history::{DAY, HOUR, History, LONGEST_ABSENCE, Millis};
use self::survey::{ALL_STAMPS, LONGEST_GAP, Probe};
use crate::Error;
use crate::data::at;

const SAVE_EVERY: Duration = Duration::from_mins(1);

pub(crate) struct Clock {
    folder: PathBuf,
    retention: Option<Millis>,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    history: History,
    /// The time from the start to the last reading.
    uptime: Millis,
    /// `None` if there is news that should be saved at once.
    saved: Option<Instant>,
    uncounted_jumps: u64,
}

/// What retention may do now.
pub(crate) struct Plan {
    pub(crate) due: Vec<Range<Timestamp>>,
    /// Old enough by the clock, but perhaps not in truth.
    pub(crate) held_back: Vec<Range<Timestamp>>,
}

impl Clock {
    /// Reads the history in a server's folder. Without one, the store's stamps must stand in.
    pub(crate) fn open(folder: &Path, retention: Option<Duration>) -> Self {
        let history = read(folder, HISTORY).unwrap_or_else(|error| {
            tracing::error!(%error, "the history of the clock starts anew");
            None
        });
        let history = history.unwrap_or_else(|| History::new(Timestamp::now().as_millisecond()));
        let state = State { history, uptime: 0, saved: None, uncounted_jumps: 0 }.into();
        Self {
            folder: folder.into(),
            retention: retention.map(millis),
            started: Instant::now(),
            state,
        }
    }

    /// Whether a token or grant with this end is refused.
    pub(crate) fn has_ended(&self, end: Timestamp) -> bool {
        self.read().history.has_ended(end.as_millisecond())
    }

    /// Whether what ends at this moment may be erased.
    pub(crate) fn has_surely_passed(&self, end: Timestamp) -> bool {
        self.read().history.has_surely_passed(end.as_millisecond())
    }

    /// The earliest that the true time can be, if anything is known of it.
    pub(crate) fn earliest_now(&self) -> Option<Timestamp> {
        let history = &self.read().history;
        history.earliest_now().map(|now| moment(now.min(history.now())))
    }

    /// Reads the clock, and counts the jumps since the last call. Call it every few seconds.
    pub(crate) fn tick(&self) -> u64 {
        mem::take(&mut self.read().uncounted_jumps)
    }

    /// Saves the history if it has news, or is a minute old.
    pub(crate) fn save_if_due(&self) -> Result<(), Error> {
        let is_due = self.read().saved.is_none_or(|saved| saved.elapsed() >= SAVE_EVERY);
        if is_due { self.save() } else { Ok(()) }
    }

    pub(crate) fn save(&self) -> Result<(), Error> {
        let mut state = self.read();
        // Also after a failure, so that a full disk is reported only once a minute.
        state.saved = Some(Instant::now());
        let history = state.history.clone();
        drop(state);
        write(&self.folder, HISTORY, &history)
    }

    /// Gives an era to each stamp in the store, and then applies an operator's confirmation.
    pub(crate) fn survey(
        &self,
        has_arrivals: impl Fn(Range<Timestamp>) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let history = self.read().history.clone();
        // Without retention, the stamps serve only as a first check of the clock.
        if self.retention.is_some() || !history.is_surveyed() {
            let found = unexplained(&history, &|stamps| has_arrivals(moments(stamps)))?;
            let mut state = self.read();
            state.saved = state.saved.filter(|_| found.is_empty() && history.is_surveyed());
            adopt(&mut state.history, found, self.retention);
        }
        let confirmed = read(&self.folder, CONFIRMATION).transpose();
        confirmed.map_or(Ok(()), |confirmed| self.take_confirmation(confirmed))
    }

    /// Uses up the operator's confirmation, also if it is damaged or out of date.
    fn take_confirmation(&self, confirmed: Result<Millis, Error>) -> Result<(), Error> {
        let path = self.folder.join(CONFIRMATION);
        fs::remove_file(&path).map_err(at(&path))?;
        let mut state = self.read();
        // The operator vouched for the clock as it was then, and not for a later jump.
        let is_current = |then| (-HOUR..=LONGEST_ABSENCE).contains(&(state.history.now() - then));
        if confirmed.is_ok_and(is_current) {
            state.history.confirm();
            state.saved = None;
            tracing::info!("the operator has confirmed the clock");
        } else {
            tracing::warn!("a confirmation of the clock is damaged or out of date, and is ignored");
        }
        Ok(())
    }

    pub(crate) fn plan(&self, retention: Duration) -> Plan {
        let history = &self.read().history;
        Plan {
            due: history.due(millis(retention)).into_iter().map(moments).collect(),
            held_back: history.held_back(millis(retention)).into_iter().map(moments).collect(),
        }
    }

    /// Notes that all that was due has expired.
    pub(crate) fn forget(&self, plan: &Plan) {
        let stamps = |due: &Range<Timestamp>| due.start.as_millisecond()..due.end.as_millisecond();
        self.read().history.forget(&Vec::from_iter(plan.due.iter().map(stamps)));
    }

    /// The state, brought up to this moment.
    fn read(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Timestamp::now();
        let uptime = millis(self.started.elapsed());
        let elapsed = uptime - mem::replace(&mut state.uptime, uptime);
        let tolerance = tolerance(self.retention);
        if let Some(step) = state.history.advance(now.as_millisecond(), elapsed, tolerance) {
            warn_of_jump(step, now);
            state.uncounted_jumps += 1;
            state.saved = None;
        }
        state
    }
}

fn warn_of_jump(step: Millis, now: Timestamp) {
    let days = format!("{:.1}", step.abs() as f64 / DAY as f64);
    if step > 0 {
        tracing::warn!(
            "the clock has jumped {days} days ahead, to {now:.0}; retention holds back, and does not \
             count them; if the server was truly away so long, run `peks-server confirm-clock`"
        );
    } else {
        tracing::warn!(
            "the clock has jumped {days} days back, to {now:.0}; retention holds back, and counts \
             only the time that it sees pass; if it was ahead until now, run \
             `peks-server confirm-clock`"
        );
    }
}

/// The largest step of the clock that is believed. It may cost a tenth of a record's life.
fn tolerance(retention: Option<Millis>) -> Millis {
    retention.map_or(LONGEST_ABSENCE, |retention| (retention / 10).clamp(HOUR, LONGEST_ABSENCE))
}

fn unexplained(history: &History, is_taken: Probe<'_>) -> Result<Vec<Range<Millis>>, Error> {
    let mut found = Vec::new();
    for unknown in history.unknown(ALL_STAMPS) {
        found.extend(survey::stretches(unknown, is_taken)?);
    }
    Ok(found)
}

fn adopt(history: &mut History, found: Vec<Range<Millis>>, retention: Option<Millis>) {
    // The time since a store's last record is an absence, or only a quiet spell.
    let tenth = retention.map_or(LONGEST_GAP, |retention| retention / 10);
    for stamps in found {
        history.adopt(stamps, tenth.clamp(HOUR, LONGEST_GAP));
    }
    history.finish_survey();
}

/// Rounds up. Half the range of the type is still millions of years, and leaves room for sums.
fn millis(time: Duration) -> Millis {
    time.as_nanos().div_ceil(1_000_000).min(Millis::MAX as u128 / 2) as Millis
}

fn moment(stamp: Millis) -> Timestamp {
    let limit = if stamp < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_millisecond(stamp).unwrap_or(limit)
}

fn moments(stamps: Range<Millis>) -> Range<Timestamp> {
    moment(stamps.start)..moment(stamps.end)
}
