//! Outlasting an election, or a node that has just died.

use std::fmt::Display;
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use peks_store::Error;

/// How long failures are retried. An election takes up to about nine seconds.
const PATIENCE: Duration = Duration::from_secs(12);
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(1))
    .with_max_delay(Duration::from_millis(200))
    .without_max_times();

/// Tries an operation until it succeeds or the time is up. `what` names who is not answering.
pub(crate) async fn retry<T, E: Display, F: Future<Output = Result<T, E>>>(
    what: &str,
    attempt: impl FnMut() -> F,
) -> Result<T, Error> {
    let start = Instant::now();
    // The backoff's own limit would count only the pauses, and not the attempts that time out.
    let has_time = |_: &E| start.elapsed() < PATIENCE;
    let outcome = attempt.retry(BACKOFF).sleep(tokio::time::sleep).when(has_time).await;
    outcome.map_err(|failure| {
        Error::Unavailable(format!("{what} does not answer ({failure}); try again"))
    })
}
