//! `StoreService`: each call of a store.

use std::io::Read;
use std::iter;

use peks_proto::v1::{self, store_service_server::StoreService};
use peks_proto::{MAX_IDS, PIECE_LEN, field, pieces};
use peks_record::RecordId;
use peks_store::Search;
use tonic::{Request, Response, Status, Streaming};

use super::download::{Download, download};
use super::guard::Caller;
use super::{Service, upload};
use crate::Error;

#[tonic::async_trait]
impl StoreService for Service {
    type SearchStream = Download<v1::SearchResponse>;
    type LocateStream = Download<v1::LocateResponse>;
    type GetBodyStream = Download<v1::GetBodyResponse>;

    async fn put(
        &self,
        request: Request<Streaming<v1::PutRequest>>,
    ) -> Result<Response<v1::PutResponse>, Status> {
        self.answer(request, upload::put).await
    }

    async fn get_presence(
        &self,
        request: Request<v1::GetPresenceRequest>,
    ) -> Result<Response<v1::GetPresenceResponse>, Status> {
        self.answer(request, |state, pass, message| {
            let inbox = pass.allow(field::inbox(&message.inbox)?)?;
            let ids = ids(&message.ids)?;
            if let Caller::Sender(Some(token)) = &pass.caller {
                upload::pace(
                    state,
                    token,
                    upload::MESSAGE_COST + (ids.len() * RecordId::LEN) as u64,
                )?;
            }
            let presence = state.store.presence(inbox, &ids)?;
            let presence = field::from_presences(&presence, message.tell_expired);
            Ok(v1::GetPresenceResponse { presence })
        })
        .await
    }

    async fn get_summary(
        &self,
        request: Request<v1::GetSummaryRequest>,
    ) -> Result<Response<v1::GetSummaryResponse>, Status> {
        self.answer(request, |state, pass, message| {
            Ok(state.store.summary(pass.allow(field::inbox(&message.inbox)?)?)?.into())
        })
        .await
    }

    async fn search(
        &self,
        request: Request<v1::SearchRequest>,
    ) -> Result<Response<Self::SearchStream>, Status> {
        self.answer(request, |state, mut pass, message| {
            pass.allow(field::inbox(&message.inbox)?)?;
            if message.follow {
                pass.start_watching(state)?;
            }
            let responses = state.search(Search::try_from(message)?)?.flat_map(|page| match page {
                Ok(page) => pieces::cut_page(page).into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            });
            Ok(download(state, pass, responses))
        })
        .await
    }

    async fn locate(
        &self,
        request: Request<v1::LocateRequest>,
    ) -> Result<Response<Self::LocateStream>, Status> {
        self.answer(request, |state, pass, message| {
            let inbox = pass.allow(field::inbox(&message.inbox)?)?;
            let ids = field::id(&message.first)?..=field::id(&message.last)?;
            let responses = (state.store.locate(inbox, ids)?.into_iter())
                .flat_map(|envelope| pieces::cut_envelope(&envelope))
                .map(|piece| Ok(v1::LocateResponse { envelope: Some(piece) }));
            Ok(download(state, pass, responses))
        })
        .await
    }

    async fn get_body(
        &self,
        request: Request<v1::GetBodyRequest>,
    ) -> Result<Response<Self::GetBodyStream>, Status> {
        self.answer(request, |state, pass, message| {
            let inbox = pass.allow(field::inbox(&message.inbox)?)?;
            let mut body = state.store.body(inbox, field::id(&message.id)?)?;
            let responses = iter::from_fn(move || {
                let mut data = Vec::new();
                match (&mut body).take(PIECE_LEN as u64).read_to_end(&mut data) {
                    Ok(0) => None,
                    Ok(_) => Some(Ok(v1::GetBodyResponse { data: data.into() })),
                    Err(error) => Some(Err(error.into())),
                }
            });
            Ok(download(state, pass, responses))
        })
        .await
    }

    async fn delete(
        &self,
        request: Request<v1::DeleteRequest>,
    ) -> Result<Response<v1::DeleteResponse>, Status> {
        self.answer(request, |state, pass, message| {
            let inbox = pass.allow(field::inbox(&message.inbox)?)?;
            let before = state.store.delete(inbox, &ids(&message.ids)?)?;
            Ok(v1::DeleteResponse { before: field::from_presences(&before, message.tell_expired) })
        })
        .await
    }
}

fn ids(ids: &[Vec<u8>]) -> Result<Vec<RecordId>, Error> {
    if ids.len() > MAX_IDS {
        return Err(Error::Invalid(format!("a call names at most {MAX_IDS} ids; make several")));
    }
    field::ids(ids)
}
