//! Memory on huge inputs, the cost of storing logs, and inputs made to exhaust a reader.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use peks_benches::generate::Generator;
use peks_benches::process::{self, Server};
use peks_benches::{Bench, Figure, rng, size};
use rand_core::Rng;

use crate::cli::{Peks, hits, store_size};

const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;
/// The most memory that `put` may take on any text.
const CAP: usize = 256 * MIB;
/// What counts as refusing quickly, or as storing a gigabyte quickly.
const QUICKLY: Figure = Figure::seconds(10.0);

pub(crate) fn run(bench: &mut Bench) -> Result<()> {
    bench.attempt("the store of the logs", logs);
    bench.attempt("a binary file through a server", binary);
    bench.attempt("a large log", large_log);
    bench.attempt("a large mbox", large_mbox);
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

fn binary(bench: &mut Bench) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let [input, output] = ["input.bin", "output.bin"].map(|name| peks.path(name));
    let len = bench.scaled(2 * GIB);
    let mut rng = rng();
    write_until(&input, len, || {
        let mut block = vec![0; MIB];
        rng.fill_bytes(&mut block);
        block
    })?;

    let server = Server::start(bench.command("peks-server")?.arg("--data").arg(peks.path("data")))?;
    let place = ["--server", &format!("http://{}", server.address())];
    let put = process::memory(peks.sender().args(place).arg(&input))?;
    let (_, hit) = process::run(peks.owner("search").args(place).args(["--json", "name:input"]))?;
    let hit: serde_json::Value = serde_json::from_str(&hit)?;
    let id = hit["id"].as_str().context("the hit has no id")?;
    let get = process::memory(peks.owner("get").args(place).arg("-o").arg(&output).arg(id))?;
    ensure!(digest(&input)? == digest(&output)?, "the file came back changed");

    let len = Figure::bytes(len);
    for (what, resident) in [
        (format!("`peks put` of a {len} binary file to a server, in {}", put.time), put.resident),
        (format!("`peks get` of it, in {}", get.time), get.resident),
        ("the server, over both".to_owned(), server.process.resident()?),
    ] {
        bench.add(what, resident).limit(Figure::bytes(64 * MIB));
    }
    Ok(())
}

fn large_log(bench: &mut Bench) -> Result<()> {
    let mut generator = Generator::default();
    large(bench, "log", || generator.log_line(), "2026-03-03T12:00:00Z gateway: finale\n")
}

fn large_mbox(bench: &mut Bench) -> Result<()> {
    const FROM: &str = "From archive@example.org Tue Mar  3 12:00:00 2026\n";
    let mut generator = Generator::default();
    let mut number = 0;
    let mail = || {
        number += 1;
        let mail = match (number % 1000, number % 10) {
            (500, _) => generator.mail_with_attachment(25 * MIB),
            (_, 0) => generator.mail_with_attachment(MIB / 4),
            _ => generator.mail(),
        };
        [FROM, &mail, "\n"].concat()
    };
    large(bench, "mbox", mail, &format!("{FROM}From: archive@example.org\nSubject: finale\n\n"))?;
    bench.note(
        "The large log and mbox are generated. In the mbox one mail in ten has an attachment of \
         256 KiB, and one in a thousand one of 25 MiB.",
    );
    Ok(())
}

/// Puts a gigabyte of entries, and checks that the word `finale` in the last one is found.
fn large(bench: &mut Bench, kind: &str, entry: impl FnMut() -> String, last: &str) -> Result<()> {
    let peks = Peks::new(bench, &[])?;
    let input = peks.path(&format!("large.{kind}"));
    let store = peks.path("store");
    let len = bench.scaled(GIB);
    write_until(&input, len, entry)?.write_all(last.as_bytes())?;
    let put = process::memory(&mut peks.put(&store, &[&input]))?;
    ensure!(hits(&mut peks.count(&store, "finale"))? == 1, "the last entry is not found");
    let what = format!("`peks put` of a {} {kind}, in {}", Figure::bytes(len), put.time);
    bench.add(what, put.resident).limit(Figure::bytes(CAP));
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

/// Writes pieces to a new file until it has at least `len` bytes.
fn write_until<P: AsRef<[u8]>>(
    path: &Path,
    len: usize,
    mut next: impl FnMut() -> P,
) -> Result<File> {
    let mut file = BufWriter::new(File::create(path)?);
    let mut written = 0;
    while written < len {
        let piece = next();
        file.write_all(piece.as_ref())?;
        written += piece.as_ref().len();
    }
    Ok(file.into_inner()?)
}

fn digest(path: &Path) -> Result<blake3::Hash> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize())
}
