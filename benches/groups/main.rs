//! Runs the groups of benchmarks, prints their tables, and fails if a target is missed.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use lattice_arith::backend;
use peks_benches::page::Page;
use peks_benches::{Bench, Figure, Options, Section, machine, process, timed};

mod alwe;
mod audit;
mod bulk;
mod chart;
mod cli;
mod cluster;
mod documents;
mod dot;
mod ese;
mod ibe;
mod imap;
mod inbox;
mod index;
mod limits;
mod load;
mod lookup;
mod lwe;
mod months;
mod notmuch;
mod ntru;
mod reencrypt;
mod relay;
mod remote;
mod scan;
mod suite;
mod wide;

/// A name for the filter, a title for the table, its page, and the benchmarks.
type Group = (&'static str, &'static str, Page, fn(&mut Bench) -> Result<()>);

/// The group that runs only when it is named.
const HUNDREDFOLD: &str = "hundredfold";

#[rustfmt::skip]
const GROUPS: &[Group] = &[
    ("index", "Searches through the private index", Page::Product, index::run),
    (HUNDREDFOLD, "The index at a hundred times the inbox", Page::Product, index::run_hundredfold),
    ("inbox", "Whole commands on an inbox", Page::Product, inbox::run),
    ("wide", "A search over a wide-area link", Page::Product, wide::run),
    ("imap", "IMAP, in and out", Page::Product, imap::run),
    ("months", "An inbox of many months", Page::Product, months::run),
    ("documents", "Documents", Page::Product, documents::run),
    ("audit", "Signed logs", Page::Product, audit::run),
    ("bulk", "Gigabytes in and out", Page::Product, bulk::run),
    ("limits", "Sizes and limits", Page::Product, limits::run),
    ("load", "A server under load", Page::Product, load::run),
    ("cluster", "A cluster", Page::Product, cluster::run),
    ("scan", "The scan", Page::Product, scan::run),
    ("ntru", "NTRU-PEKS and its arithmetic", Page::Lab, ntru::run),
    ("lookup", "The index of the `ese` suite", Page::Lab, lookup::run),
    ("lwe-peks", "LWE-PEKS", Page::Lab, lwe::run),
    ("ese", "NTRU-ESE", Page::Lab, ese::run),
    ("ibe", "The IBE SRNSG", Page::Lab, ibe::run),
    ("alwe", "A-LWE encryption", Page::Lab, alwe::run),
    ("reencrypt", "Proxy re-encryption", Page::Lab, reencrypt::run),
    ("dot", "Private scalar products", Page::Lab, dot::run),
];

/// Measures the product beside its peers. Exits with 1 if a target is missed.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Arguments {
    /// Run only the groups whose names contain one of these
    filter: Vec<String>,
    #[command(flatten)]
    options: Options,
    /// Put the tables and the chart into docs/
    #[arg(long, conflicts_with = "quick")]
    write_docs: bool,
}

fn main() -> Result<ExitCode> {
    let Arguments { filter, options, write_docs } = Arguments::parse();
    let chosen = |name: &str| {
        filter.is_empty() && name != HUNDREDFOLD || filter.iter().any(|part| name.contains(part))
    };
    let groups: Vec<_> = GROUPS.iter().filter(|group| chosen(group.0)).collect();
    let names: Vec<_> = GROUPS.iter().map(|group| group.0).collect();
    ensure!(!groups.is_empty(), "no group matches; the groups are {}", names.join(", "));

    if let Ok(name) = env::var("PEKS_BACKEND") {
        backend::force(name.parse()?)?;
    }
    let output = output_folder()?;
    let mut bench = Bench::new(options, &output)?;
    let mut sections = Vec::new();
    for (name, title, _, run) in &groups {
        let (time, section) = timed(|| bench.group(title, *run));
        eprintln!("The group {name} took {time}.");
        sections.push(section);
    }

    let setting = setting();
    let mut texts = vec![setting.clone()];
    texts.extend(sections.iter().map(Section::to_string));
    println!("\n{}", texts.join("\n"));
    fs::write(output.join("results.md"), texts.join("\n"))?;
    write_attachments(&sections, &output)?;
    if write_docs {
        let docs = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("docs");
        for page in [Page::Product, Page::Lab] {
            let on_page = groups.iter().zip(&sections).filter(|(group, _)| group.2 == page);
            // Groups may be measured again one by one, and on another machine.
            let signed = |(_, section)| format!("{section}\n{}\n", processor());
            let mut texts: Vec<_> = on_page.map(signed).collect();
            // A page with no new figures keeps the hardware that its old ones were measured on.
            if !texts.is_empty() {
                texts.push(setting.clone());
                page.write(&docs, &texts, groups.len() < GROUPS.len())?;
            }
        }
        write_attachments(&sections, &docs)?;
    }
    let missed: Vec<_> = sections.iter().flat_map(Section::missed).collect();
    missed.iter().for_each(|what| println!("Missed: {what}"));
    Ok(ExitCode::from(u8::from(!missed.is_empty())))
}

/// `target/bench`, for the results and for scratch files.
fn output_folder() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let folder = program.ancestors().nth(2).context("not in a target folder")?.join("bench");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn write_attachments(sections: &[Section], folder: &Path) -> Result<()> {
    let mut attachments = sections.iter().flat_map(Section::attachments);
    Ok(attachments.try_for_each(|(name, contents)| fs::write(folder.join(name), contents))?)
}

/// The line that names the machine of one group.
fn processor() -> String {
    let name = machine::field("/proc/cpuinfo", "model name").unwrap_or_default();
    format!("Measured on: {name}, back end {}.", backend::current())
}

/// The section on the hardware and the tools.
fn setting() -> String {
    let cpu = |name| machine::field("/proc/cpuinfo", name);
    let size = |bytes: Option<usize>| bytes.map(|bytes| Figure::bytes(bytes).to_string());
    let version = |program| {
        let (_, output) = process::run(Command::new(program).arg("--version")).ok()?;
        output.lines().next().map(String::from)
    };
    let facts = [
        ("Processor", cpu("model name")),
        ("Family and model", cpu("cpu family").zip(cpu("model")).map(|(f, m)| f + ", " + &m)),
        ("Threads", thread::available_parallelism().ok().map(|count| count.to_string())),
        ("Back end", Some(backend::current().to_string())),
        ("Measured clock", Some(format!("{:.2} GHz", machine::clock_rate() / 1e9))),
        ("Last-level cache", size(machine::last_level_cache())),
        ("Memory", size(machine::size_field("/proc/meminfo", "MemTotal"))),
        ("Compiler", version("rustc")),
        ("grep", version("grep")),
        ("gzip", version("gzip")),
        ("age", version("age")),
        ("notmuch", version("notmuch")),
        ("Dovecot", version("dovecot")),
        ("mbsync", version("mbsync")),
    ];
    let lines = facts.into_iter().filter_map(|(name, fact)| Some(format!("- {name}: {}\n", fact?)));
    format!("### Hardware and tools\n\nThose of the latest run:\n\n{}", lines.collect::<String>())
}
