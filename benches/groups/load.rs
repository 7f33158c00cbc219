//! A server under many senders, searchers and watches.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use peks_benches::process::{self, Server};
use peks_benches::{Bench, Figure, Number, medians};
use peks_store::{IfDeleted, Store};

use crate::cli::Peks;
use crate::remote::Inbox;

const SENDERS: usize = 64;
const SEARCHERS: usize = 8;
const WATCHES: usize = 100;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    bench.attempt("senders", senders);
    bench.attempt("the load", load);
    bench.attempt("watches", watches);
    bench.note(
        "The clients share the machine with the server, on loopback without TLS. A small record has \
         one keyword, and is one durable call. The searchers scan the inbox that the senders fill.",
    );
    Ok(())
}

fn serve(bench: &mut Bench, peks: &Peks) -> Result<Server> {
    Server::start(bench.command("peks-server")?.arg("--data").arg(peks.path("data")))
}

/// Makes a call again and again on many threads, and gives the time of each call, ascending.
fn repeat<S>(
    threads: usize,
    time: Duration,
    start: impl Fn() -> Result<S> + Sync,
    call: impl Fn(&S) -> Result<()> + Sync,
) -> Result<Vec<Duration>> {
    let end = Instant::now() + time;
    let work = || {
        let state = start()?;
        let mut times = Vec::new();
        while let now = Instant::now()
            && now < end
        {
            call(&state)?;
            times.push(now.elapsed());
        }
        Ok(times)
    };
    let times: Result<Vec<_>> = thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        threads.into_iter().map(|thread| thread.join().expect("a client panicked")).collect()
    });
    let mut times = times?.concat();
    times.sort_unstable();
    Ok(times)
}

fn send(inbox: &Inbox, server: &Server, threads: usize, time: Duration) -> Result<Vec<Duration>> {
    let put = |client: &peks_client::Client| {
        Ok(client.put(&mut &inbox.record()?[..], IfDeleted::Skip).map(drop)?)
    };
    repeat(threads, time, || inbox.client(server), put)
}

fn senders(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let time = Duration::from_secs(2);
    let server = serve(bench, &peks)?;
    let inbox = Inbox::new(&peks, 1)?;
    let each = |threads| {
        Ok::<_, anyhow::Error>(Figure::from(time).per(send(&inbox, &server, threads, time)?.len()))
    };
    let [one, many] = medians(3, || Ok([each(1)?, each(SENDERS)?]))?;
    bench
        .add(format!("a small record, from {SENDERS} senders"), many)
        .against("one sender", one)
        .faster(5.0);
    Ok(())
}

fn load(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let time = Duration::from_secs(bench.scaled(60) as u64);
    let server = serve(bench, &peks)?;
    let inbox = Inbox::new(&peks, 1)?;
    let search = inbox.search("absent")?;
    let find = |client: &peks_client::Client| {
        for page in client.search(search.clone())? {
            ensure!(page?.damaged.is_empty());
        }
        Ok(())
    };
    let (puts, searches, heaps) = thread::scope(|scope| {
        let puts = scope.spawn(|| send(&inbox, &server, SENDERS, time));
        let searches = scope.spawn(|| repeat(SEARCHERS, time, || inbox.client(&server), find));
        let sample = |_| {
            sleep(time / 61);
            server.process.heap()
        };
        let heaps: Result<Vec<_>> = (0..60).map(sample).collect();
        (puts.join().expect("no panic"), searches.join().expect("no panic"), heaps)
    });
    let puts = puts?;
    let searches = searches?;
    let heaps = heaps?;
    let stored = inbox.client(&server)?.summary(search.inbox)?.records;
    ensure!(stored == puts.len() as u64, "{stored} records are stored, of {}", puts.len());

    let seconds = time.as_secs();
    for (what, times) in [
        (format!("{SENDERS} senders: puts"), puts),
        (format!("beside them, {SEARCHERS} searchers: searches"), searches),
    ] {
        let rate = Number(times.len() as f64 / seconds as f64);
        bench.add(
            format!("{what} at {rate} a second for {seconds} s, with no error; p99"),
            times[times.len() * 99 / 100].into(),
        );
    }
    let peak = |heaps: &[Figure]| {
        Figure::bytes(heaps.iter().map(|heap| heap.value() as usize).max().unwrap_or(0))
    };
    bench
        .add("the server's heap in the last third", peak(&heaps[40..]))
        .against("the first third", peak(&heaps[..20]))
        .at_most(1.5);
    Ok(())
}

fn watches(bench: &mut Bench) -> Result<()> {
    let mail = bench.mail()?;
    let mut upload = |watches: usize| {
        let peks = Peks::new(bench, &[])?;
        let server = serve(bench, &peks)?;
        let inbox = Inbox::new(&peks, 1)?;
        let done = &AtomicBool::new(false);
        let client = inbox.client(&server)?;
        let open = |number| {
            let mut search = inbox.search(&format!("watched{number}"))?;
            search.follow = true;
            Ok(client.search(search)?)
        };
        let watches = (0..watches).map(open).collect::<Result<Vec<_>>>()?;
        thread::scope(|scope| {
            let read = |pages: peks_store::Pages| {
                scope.spawn(|| {
                    pages
                        .take_while(|_| !done.load(Ordering::Relaxed))
                        .try_for_each(|page| page.map(drop))
                })
            };
            let readers: Vec<_> = watches.into_iter().map(read).collect();
            let time = process::time(peks.sender().args(["--server", server.address()]).arg(&mail));
            done.store(true, Ordering::Relaxed);
            readers.into_iter().try_for_each(|reader| reader.join().expect("no panic"))?;
            time
        })
    };
    let [without, with] = medians(3, || Ok([upload(0)?, upload(WATCHES)?]))?;
    let what = format!("`peks put` of the inbox, beside {WATCHES} watches of it");
    bench.add(what, with).against("no watch", without).at_most(1.25);
    Ok(())
}
