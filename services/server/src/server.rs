//! Starting and stopping a server.

use std::fmt;
use std::fs::File;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use peks_proto::ServerName;
use peks_record::InboxId;
use peks_store::{Change, ChangePages, Changes, Pages, Search, Store};
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::sync::{Semaphore, watch};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tonic_health::ServingStatus;

use crate::access::{Access, grant::Grants, meter::Meters};
use crate::engine::Engine;
use crate::metrics::{self, Metrics};
use crate::permits::Permits;
use crate::{Config, Data, Error, Limits, Tls, Tokens, listen, rpc, upkeep};

const STREAMS_OF_A_GRANT: usize = 8;
const CREDENTIAL_CHECKS: usize = 32;
const SECOND: Duration = Duration::from_secs(1);
const DAY: Duration = Duration::from_hours(24);

/// All that a server's calls and upkeep share.
pub(crate) struct State {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) engine: Arc<dyn Engine>,
    pub(crate) access: Arc<Access>,
    pub(crate) tokens: Tokens,
    pub(crate) grants: Grants,
    pub(crate) meters: Meters,
    pub(crate) names: Vec<ServerName>,
    pub(crate) tls: watch::Sender<Option<TlsAcceptor>>,
    pub(crate) behind_proxy: bool,
    pub(crate) limits: Limits,
    pub(crate) connections: Arc<Permits<IpAddr>>,
    pub(crate) uploads: Arc<Permits<String>>,
    pub(crate) searches: Arc<Permits<String>>,
    pub(crate) watches: Arc<Permits<String>>,
    /// The watches of gateways again, by grant.
    pub(crate) grant_streams: Arc<Permits<String>>,
    pub(crate) credential_checks: Arc<Semaphore>,
    pub(crate) metrics: Metrics,
    pub(crate) stop: CancellationToken,
}

/// A running server. Dropping it stops the server, and waits until its calls have ended.
pub struct Handle {
    url: String,
    plain_address: Option<SocketAddr>,
    metrics: Option<SocketAddr>,
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
    _lock: Option<File>,
}

/// Starts a server for a first try or a test: on a free port of loopback, with no TLS.
pub fn start_on_loopback(data: &Path) -> Result<Handle, Error> {
    start(&Config::on_loopback(data))
}

/// Starts a server on threads of its own. It is listening when this returns.
pub fn start(config: &Config) -> Result<Handle, Error> {
    config.check()?;
    let data = Data::of(config)?;
    let _lock = data.exclude_repairs()?;
    let access = Arc::new(data.upgraded_access()?);
    let tokens = Tokens(access.clone());
    if config.is_exposed() && !tokens.any()? {
        return Err(Error::Invalid(
            "a server that others can reach needs tokens; run `peks-server token issue` first"
                .into(),
        ));
    }
    let (store, engine) = data.storage()?;
    let (listener, address) = bind(config.listen)?;
    let metrics = config.metrics.map(bind).transpose()?;
    let limits = &config.limits;
    let state = Arc::new(State {
        store,
        engine,
        access: access.clone(),
        tokens,
        grants: Grants(access),
        meters: Meters::default(),
        names: config.server_names(address)?,
        tls: watch::Sender::new(None),
        behind_proxy: config.tls == Tls::Proxy,
        limits: limits.clone(),
        connections: Permits::new(limits.connections, 10),
        uploads: Permits::new(limits.uploads, 2),
        searches: Permits::new(limits.searches, 2),
        watches: Permits::new(limits.watches, 2),
        grant_streams: Permits::new(limits.watches, limits.watches.div_ceil(STREAMS_OF_A_GRANT)),
        credential_checks: Semaphore::new(CREDENTIAL_CHECKS).into(),
        metrics: Metrics::new(),
        stop: CancellationToken::new(),
    });
    let has_tls = !matches!(config.tls, Tls::None | Tls::Proxy);
    if has_tls {
        upkeep::load_certificate(&state, &data)?;
    }

    // No record may get its stamp from a clock that the next start would not know of.
    if let Err(error) = state.access.clock.save() {
        tracing::error!(%error, "the history of the clock was not saved");
    }

    // Each call may hold a blocking thread, so that no kind can starve another.
    let runtime = runtime::Builder::new_multi_thread()
        .max_blocking_threads(
            limits.uploads + limits.searches + limits.watches + 2 * CREDENTIAL_CHECKS,
        )
        .thread_name("peks-server")
        .enable_all()
        .build()
        .map_err(cannot_start)?;
    let context = runtime.enter();
    let listener = TcpListener::from_std(listener).map_err(cannot_start)?;
    let metrics_address = metrics.as_ref().map(|(_, address)| *address);
    if let Some((listener, _)) = metrics {
        let listener = TcpListener::from_std(listener).map_err(cannot_start)?;
        runtime.spawn(metrics::serve(listener, state.clone()));
    }
    start_upkeep(&state, config, has_tls.then_some(data));
    drop(context);

    let url = format!("{}://{address}", if has_tls { "https" } else { "http" });
    let stop = state.stop.clone();
    let thread = thread::Builder::new().spawn(move || run(runtime, listener, state));
    let thread = Some(thread.map_err(cannot_start)?);
    let plain_address = (!has_tls).then_some(address);
    Ok(Handle { url, plain_address, metrics: metrics_address, stop, thread, _lock })
}

fn start_upkeep(state: &Arc<State>, config: &Config, certificate: Option<Data>) {
    use upkeep::repeat;
    let state = || state.clone();
    let Config { upkeep: pause, retention, .. } = *config;
    repeat(state(), "quotas", SECOND, upkeep::save_usage);
    repeat(state(), "clock", SECOND, upkeep::watch_clock);
    repeat(state(), "retention", pause, move |state| upkeep::expire(state, retention));
    repeat(state(), "grants", pause, |state| state.grants.erase_expired());
    repeat(state(), "compaction", pause, upkeep::compact);
    repeat(state(), "witnesses", DAY, |state| state.access.witness_all());
    repeat(state(), "sweep", DAY, upkeep::sweep);
    if let Some(data) = certificate {
        let load = move |state: &State| upkeep::load_certificate(state, &data);
        repeat(state(), "certificate", pause, load);
    }
}

fn run(runtime: Runtime, listener: TcpListener, state: Arc<State>) {
    runtime.block_on(async {
        let (routes, health) = rpc::routes(&state).await;
        let report_stopping = async {
            state.stop.cancelled().await;
            health.set_service_status("", ServingStatus::NotServing).await;
        };
        tokio::join!(listen::serve(listener, state.clone(), routes), report_stopping);
    });
    // A compaction may still be running. It is safe to leave, as it is safe to crash.
    runtime.shutdown_timeout(Duration::from_secs(10));
    if let Err(error) = upkeep::save_usage(&state).and(state.access.clock.save()) {
        tracing::error!(%error, "the last use of the quotas, or the time, was not saved");
    }
}

fn bind(address: SocketAddr) -> Result<(std::net::TcpListener, SocketAddr), Error> {
    let listen = || {
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        listener.local_addr().map(|bound| (listener, bound))
    };
    listen().map_err(|error| {
        Error::Unavailable(format!("cannot listen on {address}: {error}; choose another address"))
    })
}

fn cannot_start(error: std::io::Error) -> Error {
    Error::Unavailable(format!("cannot start the server: {error}"))
}

impl State {
    /// Starts a search, which tells the operator of the damage that it meets.
    pub(crate) fn search(self: &Arc<Self>, search: Search) -> Result<Pages, Error> {
        let state = self.clone();
        let inbox = search.inbox;
        Ok(Box::new(self.store.search(search)?.inspect(move |page| {
            state.report_damage(inbox, page.as_ref().map_or(0, |page| page.damaged.len()));
        })))
    }

    /// Starts a feed, which does the same.
    pub(crate) fn changes(self: &Arc<Self>, changes: Changes) -> Result<ChangePages, Error> {
        let state = self.clone();
        let inbox = changes.inbox;
        Ok(Box::new(self.store.changes(changes)?.inspect(move |page| {
            let changes = page.iter().flat_map(|page| &page.changes);
            let damaged = changes.filter(|change| matches!(change, Change::Damaged { .. }));
            state.report_damage(inbox, damaged.count());
        })))
    }

    fn report_damage(&self, inbox: InboxId, records: usize) {
        if records > 0 {
            self.metrics.damaged_records.inc_by(records as u64);
            tracing::error!(%inbox, records, "records are damaged; run `peks-server check`");
        }
    }
}

impl Handle {
    /// The scheme and the address on which it listens.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The address on which it listens, if it does so without TLS.
    pub fn plain_address(&self) -> Option<SocketAddr> {
        self.plain_address
    }

    /// Where it serves metrics, if it does.
    pub fn metrics(&self) -> Option<SocketAddr> {
        self.metrics
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.stop.cancel();
        // A panic there has already been printed.
        drop(self.thread.take().map(JoinHandle::join));
    }
}
