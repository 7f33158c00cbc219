//! Request and reply between nodes, for messages of any length.
//!
//! A message travels as frames, each after the length of the whole. A long request begins with an
//! empty frame, to which one node of the group replies with a subject for the rest.

use std::sync::Arc;
use std::time::Duration;

use async_nats::{Client, Error, Message, Subscriber};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::timeout;

const FRAME_LEN: usize = 512 << 10;
/// How long to wait for a frame. A node that takes longer is taken for dead.
const SILENCE: Duration = Duration::from_secs(5);

/// Asks one of the nodes that serve a subject.
pub(crate) async fn request(
    client: &Client,
    subject: &str,
    request: &[u8],
) -> Result<Vec<u8>, Error> {
    let inbox = client.new_inbox();
    let mut replies = client.subscribe(inbox.clone()).await?;
    let is_long = request.len() > FRAME_LEN;
    let first = Bytes::copy_from_slice(if is_long { &[] } else { request });
    client.publish_with_reply(subject.to_owned(), inbox, first).await?;
    if is_long {
        send(client, &frame(&mut replies).await?.reply.ok_or("no subject was offered")?, request)
            .await?;
    }
    receive(&mut replies).await
}

/// Answers the requests that fall to this node, each on a blocking thread, until it is aborted.
pub(crate) async fn serve(
    client: Client,
    subject: String,
    answer: impl Fn(&[u8]) -> Bytes + Send + Sync + 'static,
) -> Result<(), Error> {
    let answer = Arc::new(answer);
    let mut requests = client.queue_subscribe(subject, "nodes".into()).await?;
    while let Some(Message { payload: mut request, reply, .. }) = requests.next().await {
        let client = client.clone();
        let answer = answer.clone();
        // If this fails, the asker tries again.
        tokio::spawn(async move {
            let reply = reply.ok_or("no reply is wanted")?;
            if request.is_empty() {
                let inbox = client.new_inbox();
                let mut frames = client.subscribe(inbox.clone()).await?;
                client.publish_with_reply(reply.clone(), inbox, Bytes::new()).await?;
                request = receive(&mut frames).await?.into();
            }
            send(&client, &reply, &tokio::task::spawn_blocking(move || answer(&request)).await?)
                .await
        });
    }
    Ok(())
}

async fn send(client: &Client, subject: &str, message: &[u8]) -> Result<(), Error> {
    let whole = (message.len() as u32).to_le_bytes();
    for data in message.chunks(FRAME_LEN) {
        client.publish(subject.to_owned(), [&whole, data].concat().into()).await?;
    }
    Ok(())
}

/// If a frame is lost, the message never reaches its length, and the wait times out.
async fn receive(frames: &mut Subscriber) -> Result<Vec<u8>, Error> {
    let mut message = Vec::new();
    loop {
        let payload = frame(frames).await?.payload;
        let (whole, data) = payload.split_first_chunk().ok_or("a frame is too short")?;
        message.extend_from_slice(data);
        if message.len() >= u32::from_le_bytes(*whole) as usize {
            return Ok(message);
        }
    }
}

async fn frame(frames: &mut Subscriber) -> Result<Message, Error> {
    let frame = timeout(SILENCE, frames.next()).await?.ok_or("the connection is closed")?;
    if frame.status.is_some() { Err("no node serves it".into()) } else { Ok(frame) }
}
