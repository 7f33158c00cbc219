//! Two nodes against one, each held to one processor.

use std::env;
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use peks_benches::process::{self, Running, Server};
use peks_benches::{Bench, Figure, machine, medians, timed};
use peks_store::{IfDeleted, Store};

use crate::cli::{Peks, store_size};
use crate::remote::Inbox;

const KEYWORDS: usize = 2048;
const BATCH: usize = 100;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let mut nats = Command::new(env::var_os("NATS_SERVER").context("there is no nats-server")?);
    nats.args(["--addr", "127.0.0.1", "--port", &address.port().to_string(), "--jetstream"]);
    let _nats =
        Running::start(nats.arg("--store_dir").arg(peks.path("nats")).stderr(Stdio::null()))?;
    (0..100)
        .take_while(|_| TcpStream::connect(address).is_err())
        .for_each(|_| std::thread::sleep(Duration::from_millis(50)));
    let settings = format!("[cluster]\nnats = 'nats://{address}'\nshards = 2\nreplicas = 1\n");
    std::fs::write(peks.path("peks.toml"), settings)?;

    let program = bench.command("peks-server")?;
    let processors = machine::processors()?;
    ensure!(processors.len() > 1, "it needs two processors");
    let node = |number: usize, follow: &str| {
        let mut node = process::under(&["taskset", "--cpu-list", &processors[number]], &program);
        node.arg("--config").arg(peks.path("peks.toml")).args(["--follow", follow, "--data"]);
        Server::start(node.arg(peks.path(&format!("node-{number}-{follow}"))))
    };
    let inbox = Inbox::new(&peks, KEYWORDS)?;
    let batches = bench.scaled(320);
    let search = inbox.search("absent")?;
    let time = |server: &Server| {
        let client = inbox.client(server)?;
        // A node answers once it has caught up.
        let records =
            (0..20).find_map(|_| client.summary(search.inbox).ok()).context("no answer")?.records;
        ensure!(records == (batches * BATCH) as u64, "records are missing");
        rustix::fs::sync();
        let [time] = medians(15, || {
            let (time, pages) =
                timed(|| client.search(search.clone())?.collect::<Result<Vec<_>, _>>());
            ensure!(pages?.iter().all(|page| page.damaged.is_empty()));
            Ok([time])
        })?;
        Ok::<Figure, anyhow::Error>(time)
    };

    let alone = node(0, "0,1")?;
    let client = inbox.client(&alone)?;
    for _ in 0..batches {
        let records = (0..BATCH).map(|_| inbox.record()).collect::<Result<Vec<_>>>()?;
        client.put(&mut &records.concat()[..], IfDeleted::Skip)?;
    }
    let one = time(&alone)?;
    let whole = store_size(&peks.path("node-0-0,1"))?;
    drop(alone);
    std::fs::remove_dir_all(peks.path("node-0-0,1"))?;
    let pair = [node(0, "0")?, node(1, "1")?];
    bench.add("a search by two nodes", time(&pair[0])?).against("one node", one).faster(1.6);
    for (name, folder) in [("the first node's cache", "node-0-0"), ("the second's", "node-1-1")] {
        bench.add(name, store_size(&peks.path(folder))?).against("one node's", whole).at_most(0.55);
    }
    bench.note(format!(
        "The inbox is {} records of {KEYWORDS} keywords in two shards, on one NATS server. That \
         server and the client share the nodes' machine.",
        batches * BATCH
    ));
    Ok(())
}
