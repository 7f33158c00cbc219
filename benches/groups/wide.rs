//! The end-to-end experiment of Behnia, Ozmen and Yavuz: a search of a server that is far away.

use std::ffi::OsString;
use std::fs;
use std::net::TcpListener;
use std::time::Duration;

use anyhow::{Result, ensure};
use peks_benches::generate::{COMMON_WORD, RARE_WORD};
use peks_benches::{Bench, Figure, Number, medians, process, timed};
use peks_client::{Client, Options};
use peks_record::{Envelope, SecretKey, os_rng};
use peks_store::{Condition, Search, Store};
use peks_text::Query;
use rayon::prelude::*;

use crate::cli::{Peks, hits, serve_tls};
use crate::relay::Link;

/// The paper's, from its laptop to its server.
const LINK: Link = Link { round_trip: Duration::from_micros(25_230), bits_a_second: 75e6 };
const ROUNDS: usize = 7;

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &["--no-monthly"])?;
    let data = peks.path("data");
    let store = data.join("store");
    process::run(&mut peks.put(&store, &[bench.mail()?]))?;
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let relay = listener.local_addr()?.to_string();
    let (server, pin) = serve_tls(bench, &data, &["--name", &relay])?;
    LINK.relay(listener, server.address().parse()?);
    let near = format!("https://{}", server.address());
    let far = format!("https://{relay}");
    let place = ["--server", &far, "--pin", &pin].map(OsString::from);
    let key = fs::read(peks.path("owner.key"))?;

    for word in [RARE_WORD, COMMON_WORD] {
        let mut command = peks.owner("search");
        command.args(&place).args(["--trapdoors", "--count", word]);
        let found = hits(&mut command)?;
        let plan = Query::parse(word)?.plan_as_sealed()?;
        let term = &plan.terms[0];
        let [whole, trapdoor, network, test, opening] = medians(ROUNDS, || {
            // A key that is read anew has expanded and opened nothing, like that of a command.
            let key = SecretKey::from_text(&key, None)?;
            let (making, trapdoor) = timed(|| key.trapdoor(term.as_bytes(), None, &mut os_rng()));
            let search = Search::new(key.inbox(), Condition::Keyword(0), vec![vec![trapdoor?]]);
            let options =
                Options::default().trusting(Some(pin.clone()), None).with_owner(Some(&key));

            let connected = Client::new(&near, options.clone())?;
            connected.summary(key.inbox())?;
            let (test, envelopes) = timed(|| candidates(&connected, &search));
            let envelopes = envelopes?;
            let (from_afar, same) = timed(|| candidates(&Client::new(&far, options)?, &search));
            ensure!(same? == envelopes && envelopes.len() >= found, "the candidates differ");
            let network = Figure::seconds(from_afar.value() - test.value());

            let open = |envelope| key.open(envelope).map(drop);
            let (opening, opened) = timed(|| envelopes.par_iter().try_for_each(open));
            opened?;
            Ok([process::time(&mut command)?, making, network, test, opening])
        })?;
        bench.add(format!("count `{word}` by trapdoors, {} hits", Number(found as f64)), whole);
        bench.add("its trapdoor", trapdoor);
        bench.add("the network, for one call with its handshakes", network);
        bench.add("the server's Test", test);
        bench.add("opening the hits", opening);
    }

    let state = peks.path("state");
    process::run(peks.owner("index").args(&place).arg("--state").arg(&state))?;
    let mut command = peks.owner("search");
    command.args(&place).arg("--state").arg(&state).args(["--count", COMMON_WORD]);
    let [by_index] = medians(ROUNDS, || Ok([process::time(&mut command)?]))?;
    bench.add(format!("count `{COMMON_WORD}` through the index"), by_index);
    bench.note(format!(
        "The inbox is {}, on a TLS server behind a relay with the paper's link: a round trip of {} \
         and {} Mbit/s. The counts are whole commands, and the parts are timed apart in the library.",
        bench.mail_origin(),
        Figure::from(LINK.round_trip),
        LINK.bits_a_second / 1e6
    ));
    Ok(())
}

fn candidates(client: &Client, search: &Search) -> Result<Vec<Envelope>> {
    let mut envelopes = Vec::new();
    for page in client.search(search.clone())? {
        envelopes.extend(page?.hits.into_iter().map(|hit| hit.envelope));
    }
    Ok(envelopes)
}
