//! Prometheus metrics. None names an inbox or a record, and only one a token's id and label.

use std::sync::Arc;
use std::time::Duration;

use axum::{Router, routing::get};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::{encoding::text::encode, registry::Registry};
use tokio::net::TcpListener;
use tonic::Code;

use crate::Token;
use crate::server::State;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    registry: Registry,
    calls: Family<Labels<2>, Counter>,
    call_seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    open: Family<Labels<1>, Gauge>,
    stored_records: Counter,
    stored_bytes: Counter,
    token_last_write_timestamp_seconds: Family<Labels<2>, Gauge>,
    pub(crate) replaced_records: Counter,
    pub(crate) withdrawn_ids: Counter,
    pub(crate) refused_connections: Counter,
    pub(crate) damaged_records: Counter,
    pub(crate) expired_records: Counter,
    pub(crate) retention_held_back: Gauge,
    pub(crate) clock_jumps: Counter,
    pub(crate) freed_bytes: Counter,
    upkeep_runs: Family<Labels<1>, Counter>,
    pub(crate) upkeep_failures: Counter,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let mut registry = Registry::with_prefix("peks");
        macro_rules! register {
            ($($name:ident: $metric:expr, $help:literal;)*) => {{
                $(let $name = $metric;)*
                $(registry.register(stringify!($name), $help, $name.clone());)*
                Self { registry, $($name),* }
            }};
        }
        let buckets: fn() -> _ = || Histogram::new(exponential_buckets(0.001, 4.0, 9));
        register! {
            calls: Family::default(), "Calls, by the code with which they were answered or began";
            call_seconds: Family::new_with_constructor(buckets), "Time to the answer, or the stream's start";
            open: Family::default(), "Open connections, uploads, searches and watches";
            stored_records: Counter::default(), "Records added";
            stored_bytes: Counter::default(), "Bytes of records added";
            token_last_write_timestamp_seconds: Family::default(), "When each token last added a record";
            replaced_records: Counter::default(), "Records that their owners replaced";
            withdrawn_ids: Counter::default(), "Ids that were withdrawn before any record had them";
            refused_connections: Counter::default(), "Connections closed for want of room";
            damaged_records: Counter::default(), "Times that a search or a feed met a damaged record";
            expired_records: Counter::default(), "Records deleted for their age";
            retention_held_back: Gauge::default(), "1 while records are kept because the clock has jumped";
            clock_jumps: Counter::default(), "Jumps of the clock, and long absences";
            freed_bytes: Counter::default(), "Bytes freed by compaction";
            upkeep_runs: Family::default(), "Times that each job of upkeep has run, well or not";
            upkeep_failures: Counter::default(), "Failures of retention, compaction and other upkeep";
        }
    }

    pub(crate) fn count_call(&self, call: &str, code: Code, time: Duration) {
        self.calls.get_or_create(&[("call", call.into()), ("code", format!("{code:?}"))]).inc();
        self.call_seconds.get_or_create(&[("call", call.into())]).observe(time.as_secs_f64());
    }

    /// The count of a job's runs. It is listed from this call on.
    pub(crate) fn runs_of(&self, job: &str) -> Counter {
        self.upkeep_runs.get_or_create(&[("job", job.into())]).clone()
    }

    pub(crate) fn note_write(&self, token: &Token) {
        // The encoder escapes nothing, and the operator's label may be any text.
        let label = token.label.replace(|c: char| c.is_control() || "\"\\".contains(c), "_");
        let labels = [("token", token.id.clone()), ("label", label)];
        let now = jiff::Timestamp::now().as_second();
        self.token_last_write_timestamp_seconds.get_or_create(&labels).set(now);
    }

    pub(crate) fn count_stored(&self, records: usize, bytes: u64) {
        self.stored_records.inc_by(records as u64);
        self.stored_bytes.inc_by(bytes);
    }
}

/// Serves `/metrics` for as long as the runtime lasts.
pub(crate) async fn serve(listener: TcpListener, state: Arc<State>) -> std::io::Result<()> {
    let page = async move || ([("content-type", OPEN_METRICS)], render(&state));
    axum::serve(listener, Router::new().route("/metrics", get(page))).await
}

fn render(state: &State) -> String {
    for (kind, count) in [
        ("connections", state.connections.in_use()),
        ("uploads", state.uploads.in_use()),
        ("searches", state.searches.in_use()),
        ("watches", state.watches.in_use()),
    ] {
        state.metrics.open.get_or_create(&[("kind", kind.into())]).set(count as i64);
    }
    let mut text = String::new();
    encode(&mut text, &state.metrics.registry).expect("a string takes every write");
    text
}
