//! The cost of storing logs, and inputs made to exhaust a reader.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::process::Command;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use peks_benches::{Bench, Figure, process, size};

use crate::cli::{Peks, store_size};

pub(crate) const MIB: usize = 1 << 20;
pub(crate) const GIB: usize = 1 << 30;
/// The most memory that `put` may take on any text.
pub(crate) const CAP: usize = 256 * MIB;
/// What counts as refusing quickly, or as storing a gigabyte quickly.
const QUICKLY: Figure = Figure::seconds(10.0);

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    bench.attempt("the store of the logs", logs);
    bombs(bench)
}

fn logs(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let logs = bench.logs()?;
    let store = peks.path("store");
    process::run(&mut peks.put(&store, &logs))?;
    let what = format!("the store of {} logs", logs.len());
    bench.add(what, store_size(&store)?).against("the logs", size(&logs)?).at_most(2.0);
    bench.note(format!("The logs are {}.", bench.logs_origin()));
    Ok(())
}

fn bombs(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let store = peks.path("store");
    let len = bench.scaled(GIB);
    let put = |name: &str| peks.put(&store, &[peks.path(name)]);

    let level = |depth| format!("Content-Type: multipart/mixed; boundary=b{depth}\n\n--b{depth}\n");
    let head = "From: bomb@example.org\nSubject: Parts\nMIME-Version: 1.0\n".to_owned();
    fs::write(peks.path("deep.eml"), head.clone() + &String::from_iter((0..100_000).map(level)))?;
    bomb(bench, "a mail nested 100,000 deep", put("deep.eml"), "nest");
    fs::write(peks.path("wide.eml"), head + &level(0) + &"\nword\n--b0\n".repeat(1_000_000))?;
    bomb(bench, "a mail of a million parts", put("wide.eml"), "parts");

    let mut member = GzEncoder::new(Vec::new(), Compression::best());
    member.write_all(&b"a\n".repeat(8 * MIB))?;
    fs::write(peks.path("bomb.log.gz"), member.finish()?.repeat(1024))?;
    bomb(bench, "a gzipped log that expands 1,000 times, to 16 GiB", put("bomb.log.gz"), "expands");

    io::copy(&mut io::repeat(b'a').take(len as u64), &mut File::create(peks.path("line.log"))?)?;
    bomb(bench, &format!("a log of one {} line", Figure::bytes(len)), put("line.log"), "line");

    let query = ["(".repeat(10_000), ")".repeat(10_000)].join("word");
    bomb(bench, "a query nested 10,000 deep", peks.count(&store, &query), "query");
    let cap = Figure::bytes(CAP);
    bench.note(format!("The last five run with their data segment capped at {cap} by `prlimit`."));
    Ok(())
}

/// Under the cap, the command must end by itself, with a message that holds `reason`.
pub(crate) fn bomb(bench: &mut Bench, what: &str, command: Command, reason: &str) {
    bench.attempt(what, |bench| {
        let cap = format!("--data={CAP}");
        let usage = process::watch(&mut process::under(&["prlimit", &cap], &command))?;
        let status = usage.status;
        let messages = &usage.messages;
        let is_clean = matches!(status.code(), Some(0 | 2)) && messages.contains(reason);
        ensure!(is_clean, "it named no limit, and ended with {status}: {messages:.200}");
        bench.add(format!("{what}, in {}", usage.resident), usage.time).limit(QUICKLY);
        Ok(())
    });
}
