//! Uploads, which read no faster than the server takes.

use std::io::{self, Read};
use std::mem;
use std::time::Duration;

use bytes::Bytes;
use peks_proto::{PIECE_LEN, v1};
use peks_record::{InboxId, Preamble, RecordReader};
use peks_store::Error;
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tokio_stream::{Stream, StreamExt, wrappers::ReceiverStream};
use tonic::{Request, Response, Status};

use crate::{Client, old_server};

/// While the caller's reader is quiet, an empty message this often shows that we are not stalled.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// What every message of an upload holds.
#[derive(Default)]
struct Piece {
    data: Bytes,
    last: bool,
}

pub(crate) fn put(
    client: &Client,
    records: &mut dyn Read,
    restore_deleted: bool,
) -> Result<v1::PutResponse, Error> {
    // A proof takes kilobytes, and lets an owner put only notes. So it goes only with a put that
    // begins with one.
    let mut start = Vec::new();
    if client.has_owner() {
        records.take(Preamble::MAX_LEN as u64).read_to_end(&mut start).map_err(unreadable)?;
    }
    let has_proof =
        RecordReader::new(&start[..]).is_ok_and(|first| first.preamble().kind.is_note());
    let request = if has_proof { client.as_owner(()) } else { Request::new(()) };
    let request = client.with_token(request)?;
    let mut store = client.store();
    let message = move |Piece { data, last }| v1::PutRequest {
        data,
        last,
        restore_deleted,
        tell_expired: true,
    };
    let url = client.url().to_owned();
    let call = move |queue| async move {
        let answer = store.put(request.map(|()| with_heartbeats(queue).map(message))).await;
        answer.map_err(|refusal| match old_server::explain_put(&refusal, has_proof, &url) {
            Some(cause) => Status::from_error(cause.into()),
            None => refusal,
        })
    };
    upload(client, &mut start.as_slice().chain(records), call)
}

pub(crate) fn replace(
    client: &Client,
    inbox: InboxId,
    expected: &[[u8; 32]],
    records: &mut dyn Read,
) -> Result<v1::ReplaceResponse, Error> {
    let request = client.as_owner(());
    let mut store = client.store();
    let mut next = v1::ReplaceRequest {
        inbox: inbox.as_bytes().to_vec(),
        expected: expected.iter().map(Vec::from).collect(),
        ..Default::default()
    };
    // Only the first message has the inbox and the digests.
    let message =
        move |Piece { data, last }| v1::ReplaceRequest { data, last, ..mem::take(&mut next) };
    let call = move |queue| async move {
        store.replace(request.map(|()| with_heartbeats(queue).map(message))).await
    };
    upload(client, records, call)
}

/// Runs a call on the client's thread, while this thread reads the records into its queue.
fn upload<T: Send + 'static, F>(
    client: &Client,
    records: &mut dyn Read,
    call: impl FnOnce(mpsc::Receiver<Piece>) -> F,
) -> Result<T, Error>
where
    F: Future<Output = Result<Response<T>, Status>> + Send + 'static,
{
    let (pieces, queue) = mpsc::channel(1);
    let mut call = client.runtime().spawn(call(queue));

    let read = loop {
        let mut data = Vec::with_capacity(PIECE_LEN);
        let read = records.take(PIECE_LEN as u64).read_to_end(&mut data);
        // After a failure no piece is `last`, and that aborts the upload.
        let last = read.as_ref().is_ok_and(|&len| len < PIECE_LEN);
        let piece = Piece { data: data.into(), last };
        let taken = client.wait(async { Ok(pieces.send(piece).await.is_ok()) })?;
        if last || read.is_err() || !taken || call.is_finished() {
            break read;
        }
    };
    drop(pieces);
    // Even an aborted upload is awaited, so that nothing is stored after we return.
    let answer =
        client.wait(async { (&mut call).await.map_err(|error| Status::from_error(error.into()))? });
    read.map_err(unreadable)?;
    Ok(answer?.into_inner())
}

fn with_heartbeats(queue: mpsc::Receiver<Piece>) -> impl Stream<Item = Piece> {
    let mut beats = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
    beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
    ReceiverStream::new(queue).timeout_repeating(beats).map(Result::unwrap_or_default)
}

/// A store's error that travels in the reader's stays what it is.
fn unreadable(error: io::Error) -> Error {
    error
        .downcast()
        .unwrap_or_else(|error| Error::Invalid(format!("cannot read the records: {error}")))
}
