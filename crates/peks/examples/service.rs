//! A tokio service that keeps an audit log of its requests, and an auditor who searches it.
//!
//! Every call of `peks` blocks, so async code makes it through `spawn_blocking`. The handlers pass
//! their events to one task, which stores together all that have gathered since its last put.

use std::error::Error;
use std::io::Cursor;
use std::sync::Arc;

use peks::{Item, KeyOptions, Owner, OwnerOptions, Place, PutOptions, SecretKey, Sender, os_rng};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{JoinSet, spawn_blocking};

type Failure = Box<dyn Error + Send + Sync>;

/// The most events that wait. Beyond that, handlers wait too.
const QUEUE_LEN: usize = 256;

/// What happened, and whom to tell once that is safely stored.
struct AuditEvent {
    text: String,
    stored: oneshot::Sender<()>,
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    // A real service has only the public key, and the URL of a server that runs elsewhere.
    let folder = tempfile::tempdir()?;
    let config = peks_server::Config::on_loopback(folder.path().join("server"));
    let server = spawn_blocking(move || peks_server::start(&config)).await??;
    let place = Place::server(server.url());
    let key =
        spawn_blocking(|| SecretKey::generate(KeyOptions::default(), &mut os_rng())).await??;

    let sender = Arc::new(Sender::new(&place, key.public_key()?)?);
    let (audit, events) = mpsc::channel(QUEUE_LEN);
    let writer = tokio::spawn(write_audit_log(sender, events));

    let mut requests = JoinSet::new();
    for order in 0..20 {
        requests.spawn(handle_request(order, audit.clone()));
    }
    drop(audit);
    requests.join_all().await.into_iter().collect::<Result<(), _>>()?;
    writer.await??;

    // The auditor's first search builds an index, so the server learns nothing of the query.
    let mut options = OwnerOptions::default();
    options.state = Some(folder.path().join("auditor"));
    let search = move || Owner::with_options(&place, key, options)?.search("refund");
    let found = spawn_blocking(search).await??;
    for hit in &found.hits {
        println!("{}", hit.text);
    }
    assert_eq!(found.hits.len(), 4);
    spawn_blocking(move || drop(server)).await?;
    Ok(())
}

/// A request succeeds only once its event is stored.
async fn handle_request(order: u32, audit: mpsc::Sender<AuditEvent>) -> Result<(), Failure> {
    let action = if order.is_multiple_of(5) { "refund" } else { "payment" };
    let (stored, receipt) = oneshot::channel();
    audit.send(AuditEvent { text: format!("{action} for order {order}"), stored }).await?;
    Ok(receipt.await?)
}

/// Stores events until no handler is left. A failure drops the receipts, which fails the requests.
async fn write_audit_log(
    sender: Arc<Sender>,
    mut events: mpsc::Receiver<AuditEvent>,
) -> Result<(), Failure> {
    let mut batch = Vec::new();
    while events.recv_many(&mut batch, QUEUE_LEN).await > 0 {
        let item = |event: &AuditEvent| Item::new("audit", Cursor::new(event.text.clone()));
        let items: Vec<_> = batch.iter().map(item).collect();
        let sender = sender.clone();
        let put = move || sender.put_items(items, &PutOptions::default(), |_| {});
        if let Some(failure) = spawn_blocking(put).await??.failures.pop() {
            return Err(failure.into());
        }
        for event in batch.drain(..) {
            // The client of that request may have gone away.
            let _ = event.stored.send(());
        }
    }
    Ok(())
}
