//! `StoreService`: each call of a store.

use std::io::Read;
use std::iter;

use bytes::Bytes;
use peks_proto::changes::cut_changes;
use peks_proto::v1::{self, store_service_server::StoreService};
use peks_proto::{PIECE_LEN, field, pieces};
use peks_store::{Changes, Search};
use tonic::{Request, Response, Status, Streaming};

use super::Service;
use super::download::{Download, download};
use super::write::{self, read_ids};

#[tonic::async_trait]
impl StoreService for Service {
    type SearchStream = Download<v1::SearchResponse>;
    type LocateStream = Download<v1::LocateResponse>;
    type GetBodyStream = Download<v1::GetBodyResponse>;
    type GetTextStream = Download<v1::GetTextResponse>;
    type GetChangesStream = Download<v1::GetChangesResponse>;

    async fn put(
        &self,
        request: Request<Streaming<v1::PutRequest>>,
    ) -> Result<Response<v1::PutResponse>, Status> {
        self.answer(request, write::put).await
    }

    async fn get_presence(
        &self,
        request: Request<v1::GetPresenceRequest>,
    ) -> Result<Response<v1::GetPresenceResponse>, Status> {
        self.answer(request, |state, pass, message| {
            let inbox = pass.allow(field::inbox(&message.inbox)?)?;
            let ids = read_ids(state, &pass, &message.ids)?;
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
            let before = state.store.delete(inbox, &read_ids(state, &pass, &message.ids)?)?;
            Ok(v1::DeleteResponse { before: field::from_presences(&before, message.tell_expired) })
        })
        .await
    }

    async fn get_text(
        &self,
        request: Request<v1::GetTextRequest>,
    ) -> Result<Response<Self::GetTextStream>, Status> {
        self.answer(request, |state, pass, message| {
            let inbox = pass.allow(field::inbox(&message.inbox)?)?;
            let mut text = Bytes::from(state.store.text(inbox, field::id(&message.id)?)?);
            let responses = iter::from_fn(move || {
                let data = text.split_to(text.len().min(PIECE_LEN));
                (!data.is_empty()).then_some(Ok(v1::GetTextResponse { data }))
            });
            Ok(download(state, pass, responses))
        })
        .await
    }

    async fn replace(
        &self,
        request: Request<Streaming<v1::ReplaceRequest>>,
    ) -> Result<Response<v1::ReplaceResponse>, Status> {
        self.answer(request, write::replace).await
    }

    async fn withdraw(
        &self,
        request: Request<v1::WithdrawRequest>,
    ) -> Result<Response<v1::WithdrawResponse>, Status> {
        self.answer(request, write::withdraw).await
    }

    async fn get_changes(
        &self,
        request: Request<v1::GetChangesRequest>,
    ) -> Result<Response<Self::GetChangesStream>, Status> {
        self.answer(request, |state, pass, message| {
            let changes = Changes::try_from(message)?;
            pass.allow(changes.inbox)?;
            let responses = state.changes(changes)?.flat_map(|page| match page {
                Ok(page) => cut_changes(page).into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            });
            Ok(download(state, pass, responses))
        })
        .await
    }
}
