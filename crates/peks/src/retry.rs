//! How long to wait before a failed operation is tried again.

use std::time::Duration;

use backon::{BlockingRetryable, ExponentialBuilder};

const FIRST_DELAY: Duration = Duration::from_millis(50);
/// After an outage of any length, work goes on within this time.
const LONGEST_DELAY: Duration = Duration::from_secs(5);

/// Delays that double up to a limit, and never run out. The caller says when to give up.
pub(crate) fn backoff() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(FIRST_DELAY)
        .with_max_delay(LONGEST_DELAY)
        .without_max_times()
}

/// Calls `attempt` until it succeeds, or fails with an error that is not temporary.
///
/// It waits between attempts as the library does during an outage: twice as long each time, up to
/// five seconds.
pub fn with_retries<T, E>(
    attempt: impl FnMut() -> Result<T, E>,
    is_temporary: impl FnMut(&E) -> bool,
) -> Result<T, E> {
    attempt.retry(backoff()).when(is_temporary).call()
}
