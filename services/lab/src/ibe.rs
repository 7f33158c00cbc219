//! `peks-lab ibe`. A file is its header, an SRNSG ciphertext of a random seed, and a sealed stream.
//!
//! SRNSG resists chosen plaintexts only, so this adds Fujisaki and Okamoto's transform: the coins
//! of the ciphertext derive from the seed, and decryption encrypts again and compares.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use lattice_arith::Coins;
use peks_core::Encoding;
use peks_file::Access;
use rand_core::Rng;
use srnsg_ibe::{Ciphertext, MasterKey, Nist1, Nist5, Parameters, PublicKey, UserKey, insecure};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::input::{Input, Source};
use crate::inspect::{self, Facts};
use crate::key::{self, Fingerprint, Key, NewPair, derive};
use crate::output::{Destination, Sink};
use crate::sets::Set;
use crate::{header, os_rng, sealed};

const PUBLIC_KEY: &str = "ibe public key";
const MASTER_KEY: &str = "ibe master secret key";
const USER_KEY: &str = "ibe user secret key";
const FILE: &str = "ibe file";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make an authority's key pair
    Setup(NewPair),
    /// Make the key of an identity
    Extract {
        /// The authority's secret key
        #[arg(long, value_name = "NAME.key")]
        key: PathBuf,
        /// Any text, matched exactly, letter case included
        #[arg(value_parser = NonEmptyStringValueParser::new())]
        identity: String,
        #[command(flatten)]
        out: Destination,
    },
    /// Encrypt a file to an identity
    Encrypt {
        /// The authority's public key
        #[arg(long, value_name = "NAME.pub")]
        to: PathBuf,
        /// The recipient: any text, matched exactly, letter case included
        #[arg(long, value_name = "IDENTITY", value_parser = NonEmptyStringValueParser::new())]
        id: String,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        out: Destination,
    },
    /// Decrypt a file, unless it was changed
    Decrypt {
        /// The identity's key, from `extract`
        #[arg(long, value_name = "KEY")]
        key: PathBuf,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        out: Destination,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Setup(pair) => (pair.choice.among(SETS)?.setup)(&pair),
            Self::Extract { key, identity, out } => {
                let key = Key::read(&key, MASTER_KEY)?;
                (key.set_among(SETS)?.extract)(key, &identity, out.open(Access::Private)?)
            }
            Self::Encrypt { to, id, source, out } => {
                let key = Key::read(&to, PUBLIC_KEY)?;
                let encrypt = key.set_among(SETS)?.encrypt;
                let out = out.sparing(&[&source.file])?;
                encrypt(key, &id, source.open()?, out.open(Access::Ordinary)?)
            }
            Self::Decrypt { key, source, out } => {
                let key = Key::read(&key, USER_KEY)?;
                (key.set_among(SETS)?.decrypt)(key, source.open()?, out.open(Access::Private)?)
            }
        }
    }
}

pub(crate) const SETS: &[Set<Operations>] =
    &[set::<Nist1>(), set::<Nist5>(), set::<insecure::Toy>()];

pub(crate) struct Operations {
    setup: fn(&NewPair) -> Result<()>,
    extract: fn(Key, &str, Sink) -> Result<()>,
    encrypt: fn(Key, &str, Input, Sink) -> Result<()>,
    decrypt: fn(Key, Input, Sink) -> Result<()>,
    pub(crate) describe_key: fn(&str, Key) -> Result<Facts>,
}

const fn set<P: Parameters>() -> Set<Operations> {
    let operations = Operations {
        setup: setup::<P>,
        extract: extract::<P>,
        encrypt: encrypt::<P>,
        decrypt: decrypt::<P>,
        describe_key: describe_key::<P>,
    };
    Set { info: P::INFO, operations }
}

fn setup<P: Parameters>(pair: &NewPair) -> Result<()> {
    let (public, master) = srnsg_ibe::setup::<P>(&mut os_rng());
    pair.save(P::NAME, (PUBLIC_KEY, &public), (MASTER_KEY, &master))
}

fn extract<P: Parameters>(key: Key, identity: &str, sink: Sink) -> Result<()> {
    let master: MasterKey<P> = key.last()?;
    let public = master.public_key();
    let user = master.extract(identity.as_bytes())?;
    // The identity stays out of the note, where its text could pass for a BEGIN line.
    let note = format!("issued by {}", Fingerprint::of(P::NAME, public));
    // Decryption encrypts again, for which it needs the public key and the identity.
    let parts = [&public.to_bytes()[..], &user.to_bytes(), identity.as_bytes()];
    key::save(sink, P::NAME, USER_KEY, &note, &parts)
}

fn encrypt<P: Parameters>(key: Key, identity: &str, input: Input, mut sink: Sink) -> Result<()> {
    let mut seed = Zeroizing::new([0; 32]);
    os_rng().fill_bytes(&mut *seed);
    let (ciphertext, stream_key) = encapsulate::<P>(&key.last()?, identity.as_bytes(), &seed);
    sink.write_all(&header::line(P::NAME, FILE))?;
    sink.write_all(&ciphertext)?;
    sealed::seal(&stream_key, input, sink)
}

fn decrypt<P: Parameters>(mut key: Key, mut input: Input, sink: Sink) -> Result<()> {
    let public: PublicKey<P> = key.take()?;
    let user: UserKey<P> = key.take()?;
    let identity = key.rest();
    input.expect_header(P::NAME, FILE)?;
    let ciphertext: Ciphertext<P> = input.take()?;
    // A failure to decode takes the same path as a wrong seed: telling them apart leaks the key.
    let seed = user.decrypt_unchecked(&ciphertext);
    let (expected, stream_key) = encapsulate(&public, identity, &seed);
    ensure!(
        bool::from(expected.ct_eq(&ciphertext.to_bytes())),
        "{}: it was altered, or was not made for {:?} under the authority {}; check the key",
        input.name,
        String::from_utf8_lossy(identity),
        Fingerprint::of(P::NAME, &public),
    );
    sealed::open(&stream_key, input, sink)
}

fn describe_key<P: Parameters>(kind: &str, mut key: Key) -> Result<Facts> {
    let fingerprint = |public: &PublicKey<P>| Fingerprint::of(P::NAME, public).to_string();
    Ok(match kind {
        PUBLIC_KEY => vec![("Fingerprint", fingerprint(&key.last()?))],
        MASTER_KEY => vec![("Fingerprint", fingerprint(key.last::<MasterKey<P>>()?.public_key()))],
        USER_KEY => {
            let authority = fingerprint(&key.take()?);
            key.take::<UserKey<P>>()?;
            let identity = String::from_utf8_lossy(key.rest()).into_owned();
            vec![("Authority", authority), ("Identity", identity)]
        }
        _ => return Err(inspect::unknown(&key.name, kind)),
    })
}

/// The encoded ciphertext and the stream's key that a seed determines.
fn encapsulate<P: Parameters>(
    public: &PublicKey<P>,
    identity: &[u8],
    seed: &[u8; 32],
) -> (Zeroizing<Vec<u8>>, Zeroizing<[u8; 32]>) {
    let parts = [&public.to_bytes()[..], identity, seed];
    let coins = &mut Coins::new(&derive("peks-lab 1 ibe coins", &parts));
    (public.encrypt(identity, seed, coins).to_bytes(), derive("peks-lab 1 ibe stream", &parts))
}
