//! The client's state, its credentials, and how it waits for a call.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use peks_proto::v1::grant_service_client::GrantServiceClient;
use peks_proto::v1::store_service_client::StoreServiceClient;
use peks_proto::{AddressLock, proof, status};
use peks_store::Error;
use tokio::runtime::{self, Handle, Runtime};
use tonic::metadata::AsciiMetadataValue;
use tonic::{Request, Status};
use zeroize::Zeroizing;

use crate::connect::{self, Channel, Target};
use crate::token::{Token, sensitive};
use crate::watchdog::Watchdog;
use crate::{Options, dial};

/// How long one proof is used before another is signed.
const PROOF_REUSE: SignedDuration = SignedDuration::from_mins(1);

/// A connection to a server, made at the first call and again when it breaks. Clones share it.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    target: Target,
    channel: Channel,
    watchdog: Arc<Watchdog>,
    options: Options,
    /// The latest proof, and when it was signed.
    proof: Mutex<Option<(Timestamp, AsciiMetadataValue)>>,
    runtime: Background,
}

impl Client {
    /// Prepares to call `https://host[:port]`, or on loopback `http://host:port`.
    ///
    /// With no scheme it uses TLS, except on loopback with neither a pin nor an authority.
    pub fn new(url: &str, options: Options) -> Result<Self, Error> {
        let target = Self::target(url, &options)?;
        if let Some(token @ Token::Given(_)) = &options.token {
            // Unlike a file, it cannot be mended later.
            token.bearer()?;
        }
        let runtime = Background::start()?;
        let watchdog = Arc::new(Watchdog::new());
        let channel = {
            let _context = runtime.handle().enter();
            connect::channel(&target, &options, watchdog.clone())?
        };
        let proof = Mutex::default();
        Ok(Self(Arc::new(Shared { target, channel, watchdog, options, proof, runtime })))
    }

    /// What [`url`](Self::url) would give for a client with these arguments.
    pub fn full_url(url: &str, options: &Options) -> Result<String, Error> {
        Ok(Self::target(url, options)?.url)
    }

    fn target(url: &str, options: &Options) -> Result<Target, Error> {
        Target::parse(url, options.pin.is_some() || options.ca.is_some())
    }

    /// A client like this one with a connection of its own, which closes when it is dropped.
    pub fn separate(&self) -> Result<Self, Error> {
        Self::new(self.url(), self.0.options.clone())
    }

    /// The server's URL, with its scheme and port.
    pub fn url(&self) -> &str {
        &self.0.target.url
    }

    /// Whether the server is a `peks-server` program that this user runs on this machine, without
    /// TLS. A loopback address does not show that, since it may be a tunnel.
    ///
    /// Such a server holds a lock in the user's folder, and every address that the URL's host has
    /// must be locked. No request is made, so a server has no say. The answer holds for this
    /// moment: ask again before a later call, since another program may have taken the address.
    pub fn is_own_server(&self) -> bool {
        let target = &self.0.target;
        !target.tls && dial::reaches_only(&target.name, AddressLock::is_held)
    }

    /// A value for the metadata `peks-owner`, with which a program in another language can act as
    /// the owner, at this server alone and for ten minutes. `None` if the client has no owner.
    pub fn owner_proof(&self) -> Option<Zeroizing<String>> {
        let expires = Timestamp::now() + proof::LIFE;
        Some(proof::sign(self.0.options.owner.as_ref()?, &self.0.target.name, expires).into())
    }

    pub(crate) fn store(&self) -> StoreServiceClient<Channel> {
        StoreServiceClient::new(self.0.channel.clone())
    }

    pub(crate) fn grant_service(&self) -> GrantServiceClient<Channel> {
        GrantServiceClient::new(self.0.channel.clone())
    }

    pub(crate) fn runtime(&self) -> &Handle {
        self.0.runtime.handle()
    }

    pub(crate) fn has_owner(&self) -> bool {
        self.0.options.owner.is_some()
    }

    /// Adds the token, if there is one.
    pub(crate) fn with_token<T>(&self, mut request: Request<T>) -> Result<Request<T>, Error> {
        if let Some(token) = &self.0.options.token {
            request.metadata_mut().insert("authorization", token.bearer()?);
        }
        Ok(request)
    }

    /// Makes a request with the owner's proof, if there is an owner.
    pub(crate) fn as_owner<T>(&self, message: T) -> Request<T> {
        let now = Timestamp::now();
        let mut latest = self.0.proof.lock().unwrap_or_else(PoisonError::into_inner);
        // The clock may also have been set back since.
        latest.take_if(|(signed, _)| now.duration_since(*signed).abs() >= PROOF_REUSE);
        if latest.is_none() {
            let proof = self.owner_proof().and_then(|proof| sensitive(&proof));
            *latest = proof.map(|proof| (now, proof));
        }
        let mut request = Request::new(message);
        if let Some((_, proof)) = &*latest {
            request.metadata_mut().insert(proof::KEY, proof.clone());
        }
        request
    }

    /// Blocks on one step of a call.
    ///
    /// Tokio's own `block_on` panics inside another runtime. So the step is polled here, outside
    /// that runtime's budget, while our thread drives the socket and the timers.
    pub(crate) fn wait<T>(
        &self,
        step: impl Future<Output = Result<T, Status>>,
    ) -> Result<T, Error> {
        let _context = self.runtime().enter();
        let step = tokio::task::coop::unconstrained(self.0.watchdog.run(step));
        pollster::block_on(step).map_err(|status| {
            connect::failure(&status, &self.0.target)
                .unwrap_or_else(|| status::to_error(&status, self.url()))
        })
    }

    /// Blames the server for an answer that is malformed.
    pub(crate) fn garbled(&self, why: impl fmt::Display) -> Error {
        Error::Broken(format!("{} broke the protocol ({why}); tell its operator", self.url()))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("url", &self.url()).finish_non_exhaustive()
    }
}

/// A runtime of one thread, which can be dropped anywhere.
struct Background(Option<Runtime>);

impl Background {
    fn start() -> Result<Self, Error> {
        let mut builder = runtime::Builder::new_multi_thread();
        match builder.worker_threads(1).thread_name("peks-client").enable_all().build() {
            Ok(runtime) => Ok(Self(Some(runtime))),
            Err(error) => Err(Error::Unavailable(format!("cannot start the client: {error}"))),
        }
    }

    fn handle(&self) -> &Handle {
        self.0.as_ref().expect("only dropping takes the runtime").handle()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
