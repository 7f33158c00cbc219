//! What a group of benchmarks measures with.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, mem};

use anyhow::{Result, ensure};
use criterion::{Criterion, SamplingMode};
use tempfile::TempDir;

use crate::generate::Generator;
use crate::{Figure, Row, Section, machine, pairing, rng};

const SAMPLES: usize = 15;

/// The inputs of a run.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// Use this folder of mail, one a file, instead of generated mail
    #[arg(long, value_name = "DIR")]
    pub mail: Option<PathBuf>,
    /// Use the *.log files of this folder instead of generated logs
    #[arg(long, value_name = "DIR")]
    pub logs: Option<PathBuf>,
    /// Use this folder of PDFs instead of generated ones
    #[arg(long, value_name = "DIR")]
    pub pdfs: Option<PathBuf>,
    /// Shrink the large inputs 16 times, to see that all runs; such figures prove nothing
    #[arg(long)]
    pub quick: bool,
}

/// A run of benchmarks, and the rows of the group that is running.
pub struct Bench {
    options: Options,
    criterion: Criterion,
    section: Section,
    scratch: TempDir,
    /// The binaries that have been built in this run.
    built: Vec<String>,
    pairing_test: Option<Figure>,
}

impl Bench {
    /// Starts a run that keeps its files under `target`, which should be on a real disk.
    pub fn new(options: Options, target: &Path) -> Result<Self> {
        let criterion = Criterion::default()
            .output_directory(&target.join("criterion"))
            .warm_up_time(Duration::from_millis(100))
            .measurement_time(Duration::from_millis(500))
            .sample_size(SAMPLES)
            .nresamples(2000);
        Ok(Self {
            options,
            criterion,
            section: Section::default(),
            scratch: TempDir::with_prefix_in("bench-", target)?,
            built: Vec::new(),
            pairing_test: None,
        })
    }

    /// Runs a group and returns its rows.
    pub fn group(&mut self, title: &str, run: fn(&mut Self) -> Result<()>) -> Section {
        self.section = Section::new(title);
        self.attempt("the rest of this group", run);
        mem::take(&mut self.section)
    }

    /// Runs a part of a group. If it fails, a missed row says why and the group goes on.
    pub fn attempt(&mut self, what: &str, part: impl FnOnce(&mut Self) -> Result<()>) {
        if let Err(error) = part(self) {
            self.section.fail(what, &error);
        }
    }

    /// Adds a row for our figure.
    pub fn add(&mut self, what: impl Into<String>, ours: Figure) -> &mut Row {
        self.section.add(what, ours)
    }

    /// Adds a sentence under the group's table, on its inputs or the source of a figure.
    pub fn note(&mut self, sentence: impl Into<String>) {
        self.section.note(sentence);
    }

    /// Adds a file, such as a chart, to be written beside the tables.
    pub fn attach(&mut self, name: &'static str, contents: String) {
        self.section.attach(name, contents);
    }

    /// The time of one call: the median of criterion's samples. It takes about 0.7 s, or 16 calls.
    pub fn time<T>(&mut self, name: &str, mut routine: impl FnMut() -> T) -> Figure {
        let mut samples = Vec::new();
        let mut group = self.criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat).bench_function("time", |bencher| {
            bencher.iter_custom(|calls| {
                let start = Instant::now();
                (0..calls).for_each(|_| drop(black_box(routine())));
                let time = start.elapsed();
                samples.push(Figure::from(time).per(calls as usize));
                time
            });
        });
        group.finish();
        // The warm-up comes first.
        median(samples.split_off(samples.len() - SAMPLES))
    }

    /// The cycles of one call: its [`time`](Self::time) at the measured clock rate.
    pub fn cycles<T>(&mut self, name: &str, routine: impl FnMut() -> T) -> Figure {
        Figure::cycles(self.time(name, routine).value() * machine::clock_rate())
    }

    /// The time of one Test in the pairing scheme of Boneh, Di Crescenzo, Ostrovsky and Persiano.
    pub fn pairing_test(&mut self) -> Figure {
        let time = self.pairing_test.unwrap_or_else(|| {
            let rng = &mut rng();
            let (public, secret) = pairing::keygen(rng);
            let ciphertext = pairing::peks(&public, b"urgent", rng);
            let [right, wrong] = [b"urgent", b"lunch?"].map(|w| pairing::trapdoor(&secret, w));
            assert!(pairing::test(&right, &ciphertext) && !pairing::test(&wrong, &ciphertext));
            self.time("pairing Test", || pairing::test(black_box(&right), &ciphertext))
        });
        *self.pairing_test.insert(time)
    }

    /// The size of a large input: `full`, or less under `--quick`.
    pub fn scaled(&self, full: usize) -> usize {
        if self.options.quick { full / 16 } else { full }
    }

    /// A new folder, which goes when it is dropped.
    pub fn folder(&self) -> Result<TempDir> {
        Ok(TempDir::new_in(&self.scratch)?)
    }

    /// The folder of mail, one a file.
    pub fn mail(&self) -> Result<PathBuf> {
        let count = self.scaled(4000);
        self.input(self.options.mail.as_deref(), "eml", count, Generator::mail)
    }

    /// The logs.
    pub fn logs(&self) -> Result<Vec<PathBuf>> {
        let log = |generator: &mut Generator| (0..2000).map(|_| generator.log_line()).collect();
        let mut logs = files(&self.input(self.options.logs.as_deref(), "log", 8, log)?)?;
        logs.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
        ensure!(!logs.is_empty(), "the folder of logs holds no *.log file");
        Ok(logs)
    }

    /// The folder of PDFs that the user has given, if any.
    pub fn pdfs(&self) -> Option<&Path> {
        self.options.pdfs.as_deref()
    }

    /// Where the mail came from, for a note.
    pub fn mail_origin(&self) -> String {
        origin(self.options.mail.as_deref())
    }

    /// Where the logs came from, for a note.
    pub fn logs_origin(&self) -> String {
        origin(self.options.logs.as_deref())
    }

    /// The folder that the user gave, or else one of generated files.
    fn input(
        &self,
        given: Option<&Path>,
        extension: &str,
        count: usize,
        make: fn(&mut Generator) -> String,
    ) -> Result<PathBuf> {
        if let Some(folder) = given {
            ensure!(!files(folder)?.is_empty(), "{} holds no file", folder.display());
            return Ok(folder.to_owned());
        }
        let folder = self.scratch.path().join(extension);
        let mut generator = Generator::default();
        if !folder.exists() {
            fs::create_dir(&folder)?;
            for number in 0..count {
                fs::write(folder.join(format!("{number:04}.{extension}")), make(&mut generator))?;
            }
        }
        Ok(folder)
    }

    /// The path of the release build of `peks` or `peks-server`. The first call for each builds it.
    pub fn binary(&mut self, name: &str) -> Result<PathBuf> {
        if !self.built.iter().any(|built| built == name) {
            let mut cargo = Command::new(env!("CARGO"));
            // Built by itself, `peks` is the very program that the README's command gives.
            cargo.args(["build", "--release"]);
            if name == "peks-server" {
                cargo.args(["--package", "peks-server", "--features", "cluster"]);
            }
            ensure!(cargo.status()?.success(), "{name} does not build");
            self.built.push(name.to_owned());
        }
        Ok(env::current_exe()?.with_file_name(name))
    }

    /// A command for a [`binary`](Self::binary), which sees none of the user's own settings or state.
    pub fn command(&mut self, name: &str) -> Result<Command> {
        let mut command = Command::new(self.binary(name)?);
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PEKS_") && name != "PEKS_BACKEND" {
                command.env_remove(name);
            }
        }
        for home in ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
            command.env(home, self.scratch.path().join("home"));
        }
        Ok(command)
    }
}

fn origin(folder: Option<&Path>) -> String {
    let name = |folder: &Path| folder.file_name().unwrap_or_default().display().to_string();
    folder.map_or("generated".to_owned(), |folder| format!("the folder `{}`", name(folder)))
}

/// The wall time of one call.
pub fn timed<T>(routine: impl FnOnce() -> T) -> (Figure, T) {
    let start = Instant::now();
    let result = black_box(routine());
    (start.elapsed().into(), result)
}

/// The median of each figure over some rounds. For what is too slow for criterion, and for whole
/// commands: rivals that take turns in a round meet the same noise.
pub fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut() -> Result<[Figure; N]>,
) -> Result<[Figure; N]> {
    let rounds = (0..rounds).map(|_| round()).collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|i| median(rounds.iter().map(|figures| figures[i]).collect())))
}

fn median(mut figures: Vec<Figure>) -> Figure {
    figures.sort_by(|a, b| a.value().total_cmp(&b.value()));
    figures[figures.len() / 2]
}

/// Every file in a folder and those within it, in order.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}

/// The total length of some files.
pub fn size(files: &[PathBuf]) -> Result<Figure> {
    let lengths = files.iter().map(|file| Ok(fs::metadata(file)?.len() as usize));
    Ok(Figure::bytes(lengths.sum::<Result<_>>()?))
}
