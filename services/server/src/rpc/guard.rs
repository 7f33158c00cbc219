//! Admits a call by its headers, before any of its body is read: who is calling, and is there room?

mod route;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use hyper::{Request, Response};
use jiff::Timestamp;
use peks_proto::{RECORD_VERSION_KEY, Traffic, proof, status};
use peks_record::{InboxId, Preamble};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic::{Code, Status, body::Body};
use tower::ServiceExt;

use super::{MAX_REQUEST_LEN, blocking};
use crate::access::{account::Account, grant::GrantKey};
use crate::permits::{Permit, Permits};
use crate::server::State;
use crate::{Error, Token};

/// The most bytes of a request that has a few small fields, and of one that lists ids.
const SMALL: usize = 8 << 10;
const IDS: usize = 256 << 10;
/// An upload has no limit as a whole. Each of its records has one.
const UPLOAD: usize = usize::MAX;

pub(super) const NEEDS_TOKEN: &str =
    "senders need a token; get one from the operator, and give --token-file";

/// Who may make a call.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A sender, or else an owner. A sender may add more than an owner, so a token counts first.
    Writer,
    /// An owner, or else a sender.
    OwnerOrSender,
    Owner,
    Gateway,
}

/// Each call, its role, and the most bytes of its request.
///
/// A call that is not listed gets no pass, and so can reach only health and reflection.
const CALLS: [(&str, Role, usize); 15] = [
    ("/peks.v1.StoreService/Put", Role::Writer, UPLOAD),
    ("/peks.v1.StoreService/GetPresence", Role::OwnerOrSender, IDS),
    ("/peks.v1.StoreService/GetSummary", Role::Owner, SMALL),
    ("/peks.v1.StoreService/Search", Role::Owner, MAX_REQUEST_LEN),
    ("/peks.v1.StoreService/Locate", Role::Owner, SMALL),
    ("/peks.v1.StoreService/GetBody", Role::Owner, SMALL),
    ("/peks.v1.StoreService/Delete", Role::Owner, IDS),
    ("/peks.v1.StoreService/GetText", Role::Owner, SMALL),
    ("/peks.v1.StoreService/Replace", Role::Owner, UPLOAD),
    ("/peks.v1.StoreService/Withdraw", Role::Writer, IDS),
    ("/peks.v1.StoreService/GetChanges", Role::Owner, SMALL),
    ("/peks.v1.GrantService/CreateGrant", Role::Owner, 1 << 20),
    ("/peks.v1.GrantService/ListGrants", Role::Owner, SMALL),
    ("/peks.v1.GrantService/RevokeGrant", Role::Owner, SMALL),
    ("/peks.v1.GrantService/Follow", Role::Gateway, SMALL),
];

#[derive(Clone)]
pub(super) enum Caller {
    /// It has no token only on a loopback server that never issued one.
    Sender(Option<Token>),
    Owner(InboxId),
    Gateway(GrantKey),
}

/// An admitted call. It keeps its permit, and its connection open, until it is dropped.
#[derive(Clone)]
pub(super) struct Pass {
    pub(super) caller: Caller,
    permit: Arc<Permit<String>>,
    /// A grant has few streams, so that its holder cannot take all of its inbox's.
    _of_grant: Option<Arc<Permit<String>>>,
    connection: Arc<Guard>,
}

/// The guard of one connection.
pub(crate) struct Guard {
    state: Arc<State>,
    routes: Routes,
    peer: SocketAddr,
    pub(crate) traffic: Traffic,
    /// Held while a credential is checked, so that a connection has one check at a time.
    proof: Arc<Mutex<LastProof>>,
    admitted: AtomicU64,
    /// Set when the client has left a stream unread. Only closing frees what that stream holds.
    pub(crate) stalled: CancellationToken,
}

/// The last proof that was verified, with its inbox and its end.
type LastProof = Option<(HeaderValue, InboxId, Timestamp)>;

impl Guard {
    pub(crate) fn new(
        state: Arc<State>,
        routes: Routes,
        peer: SocketAddr,
        traffic: Traffic,
    ) -> Arc<Self> {
        Arc::new(Self {
            state,
            routes,
            peer,
            traffic,
            proof: Arc::default(),
            admitted: AtomicU64::new(0),
            stalled: CancellationToken::new(),
        })
    }

    /// How many calls it has admitted.
    pub(crate) fn admitted(&self) -> u64 {
        self.admitted.load(Ordering::Relaxed)
    }

    pub(crate) async fn call(
        self: Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Infallible> {
        let Some(&(path, role, limit)) =
            CALLS.iter().find(|(path, ..)| *path == request.uri().path())
        else {
            return self.routes.clone().oneshot(request).await;
        };
        let start = Instant::now();
        let call = path.rsplit('/').next().unwrap_or(path);
        let response = self.admit_and_route(request, role, limit).await;
        let mut response = response.unwrap_or_else(|error| status::from_error(error).into_http());
        response.headers_mut().insert(RECORD_VERSION_KEY, u16::from(Preamble::VERSION).into());

        // The messages of our errors hold no token or trapdoor.
        let status = Status::from_header_map(response.headers());
        let code = status.as_ref().map_or(Code::Ok, Status::code);
        match status {
            Some(status) => tracing::warn!(call, peer = %self.peer, ?code, why = status.message()),
            None => tracing::debug!(call, peer = %self.peer, ?code),
        }
        self.state.metrics.count_call(call, code, start.elapsed());
        Ok(response)
    }

    async fn admit_and_route(
        self: &Arc<Self>,
        mut request: Request<Incoming>,
        role: Role,
        limit: usize,
    ) -> Result<Response<Body>, Error> {
        // Strangers wait their turn here, where they hold no thread.
        let mut last = self.proof.clone().lock_owned().await;
        let turn = self.state.credential_checks.clone().acquire_owned().await;
        let guard = self.clone();
        let headers = request.headers().clone();
        let caller = blocking(move || {
            let _turn = turn;
            guard.identify(&headers, role, &mut last)
        });
        let caller = caller.await?;
        let state = &self.state;
        let (permits, _of_grant) = match &caller {
            Caller::Sender(_) => (&state.uploads, None),
            Caller::Owner(_) => (&state.searches, None),
            Caller::Gateway(grant) => {
                (&state.watches, Some(take(&state.grant_streams, Some(&grant.key))?))
            }
        };
        let permit = caller.take_permit(permits)?;
        self.admitted.fetch_add(1, Ordering::Relaxed);
        request.extensions_mut().insert(Pass {
            caller,
            permit,
            _of_grant,
            connection: self.clone(),
        });
        self.route(request, limit).await
    }

    fn identify(
        &self,
        headers: &HeaderMap,
        role: Role,
        last: &mut LastProof,
    ) -> Result<Caller, Error> {
        let State { tokens, grants, .. } = &*self.state;
        let denied = |why: &str| Err(Error::Denied(why.into()));
        match (role, headers.get(proof::KEY)) {
            (Role::Owner | Role::OwnerOrSender, Some(proof)) => self.owner(proof, last),
            (Role::Owner, None) => denied("only the inbox's owner may do this; use its secret key"),
            (Role::Gateway, _) => match bearer(headers)? {
                Some(token) => grants.verify(token).map(Caller::Gateway),
                None => denied("this needs a grant; `peks grant` makes one"),
            },
            (Role::Writer | Role::OwnerOrSender, proof) => match (bearer(headers)?, proof) {
                (Some(token), _) => Ok(Caller::Sender(Some(tokens.verify(token)?))),
                (None, _) if !tokens.any()? => Ok(Caller::Sender(None)),
                (None, Some(proof)) => self.owner(proof, last),
                (None, None) => denied(NEEDS_TOKEN),
            },
        }
    }

    fn owner(&self, proof: &HeaderValue, last: &mut LastProof) -> Result<Caller, Error> {
        let now = Timestamp::now();
        if let Some((_, inbox, _)) = last.as_ref().filter(|(p, _, end)| p == proof && now < *end) {
            return Ok(Caller::Owner(*inbox));
        }
        let State { names, tokens, .. } = &*self.state;
        let (inbox, end) = proof::verify(proof.as_bytes(), names, now)?;
        // Anyone can make a key. That must not buy a permit to search, or a grant.
        if tokens.any()? && !tokens.name(inbox)? {
            return Err(Error::Denied(format!(
                "no token of this server names inbox {inbox:.12}; ask its operator to issue one"
            )));
        }
        *last = Some((proof.clone(), inbox, end));
        Ok(Caller::Owner(inbox))
    }
}

/// The token in `authorization`, if the call has that.
fn bearer(headers: &HeaderMap) -> Result<Option<&str>, Error> {
    let Some(value) = headers.get(AUTHORIZATION) else { return Ok(None) };
    match value.to_str().ok().and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(Some(token.trim())),
        _ => Err(Error::Denied("`authorization` must be `Bearer`, a space and a token".into())),
    }
}

impl Caller {
    fn take_permit(&self, permits: &Arc<Permits<String>>) -> Result<Arc<Permit<String>>, Error> {
        let holder = match self {
            Self::Sender(token) => token.as_ref().map(|token| token.id.clone()),
            Self::Owner(inbox) | Self::Gateway(GrantKey { inbox, .. }) => Some(inbox.to_string()),
        };
        take(permits, holder.as_ref())
    }
}

fn take(
    permits: &Arc<Permits<String>>,
    holder: Option<&String>,
) -> Result<Arc<Permit<String>>, Error> {
    let busy = || Error::Unavailable("the server has too many such calls open; try again".into());
    permits.take(holder.cloned()).map(Arc::new).ok_or_else(busy)
}

impl Pass {
    /// Refuses an inbox to which the caller has no right.
    pub(super) fn allow(&self, inbox: InboxId) -> Result<InboxId, Error> {
        let why = match &self.caller {
            Caller::Sender(None) => return Ok(inbox),
            Caller::Sender(Some(token)) if token.inboxes.contains(&inbox) => return Ok(inbox),
            Caller::Owner(own) if *own == inbox => return Ok(inbox),
            Caller::Sender(_) => {
                "the token does not name that inbox; ask the operator for one that does"
            }
            Caller::Owner(_) | Caller::Gateway(_) => {
                "that inbox has another owner; use its secret key"
            }
        };
        Err(Error::Denied(format!("inbox {inbox:.12}: {why}")))
    }

    /// Refuses an owner an inbox that no sender has begun. Anyone can make a key, and that must
    /// not be enough to fill a server.
    pub(super) fn require_inbox(&self, state: &State) -> Result<(), Error> {
        match self.caller {
            Caller::Owner(inbox) if !state.engine.has_inbox(inbox)? => Err(Error::Denied(format!(
                "inbox {inbox:.12} has never had a record; put one with a sender's token first"
            ))),
            _ => Ok(()),
        }
    }

    /// Who pays for what the call adds. Nobody does on a server that never issued a token.
    pub(super) fn account(&self, state: &State) -> Result<Option<Account>, Error> {
        match &self.caller {
            Caller::Sender(token) => Ok(token.as_ref().map(Account::of_token)),
            Caller::Owner(inbox) if state.tokens.any()? => {
                Account::of_owner(&state.tokens, *inbox, state.limits.owner_quota).map(Some)
            }
            Caller::Owner(_) | Caller::Gateway(_) => Ok(None),
        }
    }

    /// What the call's connection moves. Calls share the link, so each is timed by the bytes of all.
    pub(super) fn traffic(&self) -> &Traffic {
        &self.connection.traffic
    }

    /// Has the connection closed, once its other calls have had time to end.
    pub(super) fn hang_up(&self) {
        self.connection.stalled.cancel();
    }

    /// Moves the call from the searches to the watches.
    pub(super) fn start_watching(&mut self, state: &State) -> Result<(), Error> {
        self.permit = self.caller.take_permit(&state.watches)?;
        Ok(())
    }
}
