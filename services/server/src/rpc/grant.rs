//! `GrantService`: owners leave searches with the server, and gateways follow them.

use peks_proto::field;
use peks_proto::v1::{self, grant_service_server::GrantService};
use peks_record::{Month, Preamble, Suite};
use peks_store::{Cursor, Page, Search};
use tonic::{Request, Response, Status};

use super::Service;
use super::download::{Download, download};
use super::guard::Caller;
use crate::Error;

#[tonic::async_trait]
impl GrantService for Service {
    type FollowStream = Download<v1::FollowResponse>;

    async fn create_grant(
        &self,
        request: Request<v1::CreateGrantRequest>,
    ) -> Result<Response<v1::CreateGrantResponse>, Status> {
        self.answer(request, |state, pass, message| {
            let search = field::required("search", message.search)?;
            pass.allow(field::inbox(&search.inbox)?)?;
            if search.notes {
                return Err(Error::Invalid(
                    "a grant cannot see notes; search for documents".into(),
                ));
            }
            // A gateway cannot decide an untested record, and would take each for a match.
            let search = Search { rules: Search::ALL_RULES, ..search.try_into()? };
            let expires = field::moment("expires", message.expires)?;
            // The owner hears now of a search that the store would refuse.
            drop(state.store.search(search.clone())?);
            let (grant, token) =
                state.grants.create(&search, expires, message.note, message.token.into())?;
            Ok(v1::CreateGrantResponse { grant: Some(grant), token: token.to_string() })
        })
        .await
    }

    async fn list_grants(
        &self,
        request: Request<v1::ListGrantsRequest>,
    ) -> Result<Response<v1::ListGrantsResponse>, Status> {
        self.answer(request, |state, pass, message| {
            let grants = state.grants.list(pass.allow(field::inbox(&message.inbox)?)?)?;
            Ok(v1::ListGrantsResponse { grants })
        })
        .await
    }

    async fn revoke_grant(
        &self,
        request: Request<v1::RevokeGrantRequest>,
    ) -> Result<Response<v1::RevokeGrantResponse>, Status> {
        self.answer(request, |state, pass, message| {
            let inbox = pass.allow(field::inbox(&message.inbox)?)?;
            Ok(v1::RevokeGrantResponse { revoked: state.grants.revoke(inbox, &message.id)? })
        })
        .await
    }

    async fn follow(
        &self,
        request: Request<v1::FollowRequest>,
    ) -> Result<Response<Self::FollowStream>, Status> {
        self.answer(request, |state, pass, message| {
            let Caller::Gateway(grant) = pass.caller.clone() else {
                return Err(Error::Denied("this needs a grant".into()));
            };
            let mut search = state.grants.search(&grant)?;
            let coverage = Coverage::of(&search);
            // The store must return the records that it cannot test, so that they can be reported.
            search.untested |= coverage.is_monthly();
            let resumed = message.after.is_some();
            search.after = message.after.map(Cursor).or(search.after);
            let pages = match state.search(search.clone()) {
                // After a restore the grant's own cursor is stale, and its `since` takes over.
                Err(Error::StaleCursor) if !resumed => {
                    search.after = None;
                    state.search(search)?
                }
                pages => pages?,
            };
            let grants = state.grants.clone();
            let responses = pages.map(move |page| {
                grants.check(&grant).and(page).map(|page| response(page, &coverage))
            });
            Ok(download(state, pass, responses))
        })
        .await
    }
}

/// Which records a granted search decides.
struct Coverage {
    /// The suite and month of each list of trapdoors.
    lists: Vec<(Suite, Option<Month>)>,
    /// The owner has asked that a record with no list be a match.
    untested_match: bool,
}

impl Coverage {
    fn of(search: &Search) -> Self {
        let firsts = search.trapdoors.iter().filter_map(|list| list.first());
        let lists = firsts.map(|trapdoor| (trapdoor.suite(), trapdoor.month())).collect();
        Self { lists, untested_match: search.untested }
    }

    fn is_monthly(&self) -> bool {
        self.lists.iter().any(|(_, month)| month.is_some())
    }

    fn decides(&self, record: &Preamble) -> bool {
        self.untested_match || self.lists.contains(&(record.suite, record.month))
    }

    /// The month of an undecided record. One of another suite, or with no month, was not sealed to
    /// the inbox's key, so no grant could cover it.
    fn missing_month(&self, record: &Preamble) -> Option<Month> {
        record.month.filter(|_| self.lists.iter().any(|(suite, _)| *suite == record.suite))
    }
}

/// All that a gateway learns of a page.
fn response(page: Page, coverage: &Coverage) -> v1::FollowResponse {
    let mut matches = Vec::new();
    let mut uncovered = Vec::new();
    for hit in &page.hits {
        let record = &hit.envelope.preamble;
        let id = record.id.as_bytes().to_vec();
        let arrived = Some(field::from_moment(hit.arrived));
        if coverage.decides(record) {
            matches.push(v1::Match { id, arrived });
        } else if let Some(month) = coverage.missing_month(record) {
            uncovered.push(v1::Uncovered { id, arrived, month: month.to_string() });
        }
    }
    let damaged = field::from_ids(&page.damaged);
    v1::FollowResponse { matches, uncovered, damaged, cursor: page.cursor.0 }
}
