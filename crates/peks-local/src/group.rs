//! Lets threads share one costly operation: whoever comes while it runs joins the next.

use std::collections::HashMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub(crate) struct Group<Job, Outcome> {
    state: Mutex<State<Job, Outcome>>,
    finished: Condvar,
}

struct State<Job, Outcome> {
    tickets_issued: u64,
    /// The jobs of the latest tickets, in order.
    waiting: Vec<Job>,
    running: bool,
    /// `None` if the thread that ran the job panicked.
    outcomes: HashMap<u64, Option<Outcome>>,
}

/// Hands out the outcomes of a round when dropped, so that a panic leaves nobody waiting.
struct Round<'a, Job, Outcome> {
    group: &'a Group<Job, Outcome>,
    tickets: std::ops::Range<u64>,
    outcomes: Vec<Outcome>,
}

impl<Job, Outcome> Group<Job, Outcome> {
    pub(crate) fn new() -> Self {
        let state = State {
            tickets_issued: 0,
            waiting: Vec::new(),
            running: false,
            outcomes: HashMap::new(),
        };
        Self { state: Mutex::new(state), finished: Condvar::new() }
    }

    /// Has a job run, by this thread's `run` or another's. `run` gives an outcome for each job.
    pub(crate) fn submit(
        &self,
        job: Job,
        run: impl FnOnce(Vec<Job>) -> Vec<Outcome>,
    ) -> Option<Outcome> {
        let mut state = self.lock();
        let ticket = state.tickets_issued;
        state.tickets_issued += 1;
        state.waiting.push(job);
        let must_wait =
            |state: &mut State<_, _>| state.running && !state.outcomes.contains_key(&ticket);
        state = self.finished.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        // Unless another thread has run this job, this one runs all that are waiting.
        if !state.outcomes.contains_key(&ticket) {
            state.running = true;
            let jobs = std::mem::take(&mut state.waiting);
            let tickets = state.tickets_issued - jobs.len() as u64..state.tickets_issued;
            drop(state);
            let mut round = Round { group: self, tickets, outcomes: Vec::new() };
            round.outcomes = run(jobs);
            drop(round);
            state = self.lock();
        }
        state.outcomes.remove(&ticket).flatten()
    }

    fn lock(&self) -> MutexGuard<'_, State<Job, Outcome>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<Job, Outcome> Drop for Round<'_, Job, Outcome> {
    fn drop(&mut self) {
        let mut outcomes = self.outcomes.drain(..);
        let mut state = self.group.lock();
        state.outcomes.extend(self.tickets.clone().map(|ticket| (ticket, outcomes.next())));
        state.running = false;
        drop(state);
        self.group.finished.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    /// Submits job 0, and jobs 1 to 8 while it runs. Returns what each of those eight got.
    fn eight_behind_one(
        run: impl Fn(Vec<u32>) -> Vec<(u32, usize)> + Sync,
    ) -> Vec<Option<(u32, usize)>> {
        let group = &Group::new();
        let run = &run;
        thread::scope(|scope| {
            let mut threads = Vec::new();
            group.submit(0, |_| {
                threads.extend((1..=8).map(|job| scope.spawn(move || group.submit(job, run))));
                while group.lock().waiting.len() < 8 {
                    thread::yield_now();
                }
                vec![(0, 1)]
            });
            threads.into_iter().map(|thread| thread.join().ok().flatten()).collect()
        })
    }

    #[test]
    fn those_who_waited_share_one_round() {
        let outcomes = eight_behind_one(|jobs| jobs.iter().map(|&job| (job, jobs.len())).collect());
        assert_eq!(outcomes, Vec::from_iter((1..=8).map(|job| Some((job, 8)))));
    }

    #[test]
    fn a_panic_leaves_nobody_waiting() {
        assert_eq!(eight_behind_one(|_| panic!("planted")), [None; 8]);
    }
}
