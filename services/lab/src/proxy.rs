//! `peks-lab proxy`. A file is its header, an [`Envelope`] and a sealed stream; a proxy replaces
//! only the envelope.

mod three_party;

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ntru_reencrypt::insecure::{self, NtruSet};
use ntru_reencrypt::{Message, Rlwe, Scheme};
use peks_core::Encoding;
use peks_file::Access;
use rand_core::Rng;
use zeroize::Zeroizing;

use crate::input::{Input, Source, damaged};
use crate::inspect::Facts;
use crate::key::{self, Fingerprint, Key, NewPair, derive};
use crate::output::{Destination, Sink};
use crate::sets::Set;
use crate::{header, os_rng, sealed};

const PUBLIC_KEY: &str = "proxy public key";
const SECRET_KEY: &str = "proxy secret key";
const REKEY: &str = "proxy re-encryption key";
const FILE: &str = "proxy file";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a key pair
    Keygen(NewPair),
    /// Encrypt a file
    Encrypt {
        /// The recipient's public key
        #[arg(long, value_name = "A.pub")]
        to: PathBuf,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        out: Destination,
    },
    /// Make the key with which a proxy passes A's files on to B
    ///
    /// Give it to the proxy alone: with it, B can compute A's secret key.
    Rekey {
        #[command(flatten)]
        parties: Parties,
        #[command(flatten)]
        out: Destination,
    },
    /// Turn a file for A into a file for B
    ///
    /// Take files from trusted senders only: crafted ones, once re-encrypted, give B the key of A.
    Reencrypt {
        /// The re-encryption key
        #[arg(long, value_name = "REKEY")]
        with: PathBuf,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        out: Destination,
    },
    /// Decrypt a file, unless it was changed
    Decrypt {
        /// The secret key
        #[arg(long, value_name = "B.key")]
        key: PathBuf,
        #[command(flatten)]
        source: Source,
        #[command(flatten)]
        out: Destination,
    },
    #[command(flatten)]
    ThreeParty(three_party::Command),
}

#[derive(clap::Args)]
pub(crate) struct Parties {
    /// The secret key of A, who delegates
    #[arg(long, value_name = "A.key")]
    key: PathBuf,
    /// The public key of B, the delegate
    #[arg(long, value_name = "B.pub")]
    to: PathBuf,
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Keygen(pair) => (pair.choice.among(SETS)?.keygen)(&pair),
            Self::Encrypt { to, source, out } => {
                let key = Key::read(&to, PUBLIC_KEY)?;
                let out = out.sparing(&[&source.file])?;
                (key.set_among(SETS)?.encrypt)(key, source.open()?, out.open(Access::Ordinary)?)
            }
            Self::Rekey { parties, out } => rekey(parties.read()?, out.open(Access::Private)?),
            Self::Reencrypt { with, source, out } => {
                let key = Key::read(&with, REKEY)?;
                (key.set_among(SETS)?.reencrypt)(key, source.open()?, out.open(Access::Ordinary)?)
            }
            Self::Decrypt { key, source, out } => {
                let key = Key::read(&key, SECRET_KEY)?;
                (key.set_among(SETS)?.decrypt)(key, source.open()?, out.open(Access::Private)?)
            }
            Self::ThreeParty(command) => command.run(),
        }
    }
}

impl Parties {
    fn read(&self) -> Result<[Key; 2]> {
        of_one_set([Key::read(&self.key, SECRET_KEY)?, Key::read(&self.to, PUBLIC_KEY)?])
    }
}

fn of_one_set(keys: [Key; 2]) -> Result<[Key; 2]> {
    let [a, b] = keys.each_ref().map(|key| format!("{} ({})", key.name, key.set));
    ensure!(keys[0].set == keys[1].set, "{a} and {b} need the same parameter set");
    Ok(keys)
}

pub(crate) const SETS: &[Set<Operations>] = &[
    set::<Rlwe>(None),
    ntru::<insecure::Ntru439>(),
    ntru::<insecure::Ntru439Product>(),
    ntru::<insecure::Ntru1087>(),
    ntru::<insecure::Ntru1087Product>(),
    ntru::<insecure::Ntru1171>(),
    ntru::<insecure::Ntru1171Product>(),
    ntru::<insecure::Ntru1499>(),
    ntru::<insecure::Ntru1499Product>(),
    ntru::<insecure::Ps32>(),
    ntru::<insecure::Ps64>(),
    ntru::<insecure::Ps128>(),
    ntru::<insecure::Ps256>(),
    ntru::<insecure::Ps512>(),
    ntru::<insecure::Ps1024>(),
];

pub(crate) struct Operations {
    keygen: fn(&NewPair) -> Result<()>,
    encrypt: fn(Key, Input, Sink) -> Result<()>,
    reencrypt: fn(Key, Input, Sink) -> Result<()>,
    decrypt: fn(Key, Input, Sink) -> Result<()>,
    pub(crate) describe_key: fn(&str, Key) -> Result<Facts>,
    pub(crate) describe_file: fn(Input) -> Result<Facts>,
    three_party: Option<three_party::Steps>,
}

const fn set<S: Scheme>(three_party: Option<three_party::Steps>) -> Set<Operations> {
    let operations = Operations {
        keygen: keygen::<S>,
        encrypt: encrypt::<S>,
        reencrypt: reencrypt::<S>,
        decrypt: decrypt::<S>,
        describe_key: describe_key::<S>,
        describe_file: describe_file::<S>,
        three_party,
    };
    Set { info: S::INFO, operations }
}

const fn ntru<S: NtruSet>() -> Set<Operations> {
    set::<S>(Some(three_party::Steps::of::<S>()))
}

fn keygen<S: Scheme>(pair: &NewPair) -> Result<()> {
    let key = S::keygen(&mut os_rng());
    pair.save(S::INFO.name, (PUBLIC_KEY, S::public_key(&key)), (SECRET_KEY, &key))
}

fn encrypt<S: Scheme>(key: Key, input: Input, mut sink: Sink) -> Result<()> {
    let key = key.last()?;
    let rng = &mut os_rng();
    let mut seed = Zeroizing::new(Message::default());
    rng.fill_bytes(&mut *seed);
    let ciphertext = S::encrypt(&key, &seed, rng);
    Envelope::<S> { recipient: fingerprint::<S>(&key), ciphertext }.write(&mut sink)?;
    sealed::seal(&stream_key(&seed), input, sink)
}

fn rekey([from, to]: [Key; 2], sink: Sink) -> Result<()> {
    if from.set_among(SETS)?.three_party.is_some() {
        bail!("in the set {} this takes three parties: use offer, accept and combine", from.set);
    }
    let from = from.last()?;
    let to = to.last()?;
    // Every set but `Rlwe` takes three parties, so this is that one.
    let route = Route::between::<Rlwe>(&from, &to)?;
    route.save::<Rlwe>(sink, REKEY, &Rlwe::rekey(&from, &to, &mut os_rng()))
}

fn reencrypt<S: Scheme>(key: Key, mut input: Input, mut sink: Sink) -> Result<()> {
    let (route, key) = Route::load(key)?;
    let ciphertext = Envelope::<S>::read(&mut input, route.from)?;
    let ciphertext = S::reencrypt(&key, &ciphertext, &mut os_rng()).context(input.name.clone())?;
    Envelope::<S> { recipient: route.to, ciphertext }.write(&mut sink)?;
    sealed::copy(input, sink)
}

fn decrypt<S: Scheme>(key: Key, mut input: Input, sink: Sink) -> Result<()> {
    let key = key.last()?;
    let ciphertext = Envelope::<S>::read(&mut input, fingerprint::<S>(S::public_key(&key)))?;
    // A forged ciphertext gives a wrong seed and no error. It is the stream that then fails.
    sealed::open(&stream_key(&S::decrypt(&key, &ciphertext)), input, sink)
}

fn describe_key<S: Scheme>(kind: &str, mut key: Key) -> Result<Facts> {
    let public = match kind {
        PUBLIC_KEY => key.last()?,
        SECRET_KEY => S::public_key(&key.last()?).clone(),
        // A re-encryption key, and each step towards one, begins with its route.
        _ => {
            let Route { from, to } = Route::take(&mut key)?;
            return Ok(vec![("From", from.to_string()), ("To", to.to_string())]);
        }
    };
    Ok(vec![("Fingerprint", fingerprint::<S>(&public).to_string())])
}

fn describe_file<S: Scheme>(mut input: Input) -> Result<Facts> {
    let Envelope::<S> { recipient, ciphertext } = Envelope::take(&mut input)?;
    let hops = format!("{} of {}", S::hops(&ciphertext), S::MAX_HOPS);
    Ok(vec![("For", recipient.to_string()), ("Hops", hops)])
}

fn stream_key(seed: &Message) -> Zeroizing<[u8; 32]> {
    derive("peks-lab 1 proxy stream", &[seed])
}

fn fingerprint<S: Scheme>(key: &S::PublicKey) -> Fingerprint {
    Fingerprint::of(S::INFO.name, key)
}

/// The encrypted seed of a file's stream.
///
/// A proxy cannot see that it has the wrong key or a damaged ciphertext, and would make a file that
/// nobody can open. Hence the recipient, and a checksum.
struct Envelope<S: Scheme> {
    recipient: Fingerprint,
    ciphertext: S::Ciphertext,
}

impl<S: Scheme> Envelope<S> {
    fn write(&self, sink: &mut Sink) -> Result<()> {
        sink.write_all(&header::line(S::INFO.name, FILE))?;
        sink.write_all(&self.recipient.0)?;
        sink.write_all(&self.ciphertext.to_bytes())?;
        sink.write_all(&self.checksum().0)?;
        Ok(())
    }

    fn read(input: &mut Input, expected: Fingerprint) -> Result<S::Ciphertext> {
        input.expect_header(S::INFO.name, FILE)?;
        // The checksum comes first, so that damage is not reported as a wrong key.
        let envelope = Self::take(input)?;
        ensure!(
            envelope.recipient == expected,
            "{}: it is for the key {}, not {expected}; check the key, or re-encrypt it first",
            input.name,
            envelope.recipient,
        );
        Ok(envelope.ciphertext)
    }

    /// Reads what follows the header, and checks it.
    fn take(input: &mut Input) -> Result<Self> {
        let envelope = Self { recipient: input.take()?, ciphertext: input.take()? };
        ensure!(envelope.checksum() == input.take()?, damaged(&input.name));
        Ok(envelope)
    }

    fn checksum(&self) -> Fingerprint {
        let parts = [S::INFO.name.as_bytes(), &self.recipient.0, &self.ciphertext.to_bytes()];
        Fingerprint::over("peks-lab 1 proxy envelope", &parts)
    }
}

/// The two keys that a re-encryption key, or a step towards one, connects.
#[derive(Clone, Copy)]
struct Route {
    from: Fingerprint,
    to: Fingerprint,
}

impl Route {
    fn between<S: Scheme>(from: &S::SecretKey, to: &S::PublicKey) -> Result<Self> {
        let from = fingerprint::<S>(S::public_key(from));
        let to = fingerprint::<S>(to);
        ensure!(from != to, "--key and --to are one key pair; give --to the delegate's public key");
        Ok(Self { from, to })
    }

    fn save<S: Scheme>(self, sink: Sink, kind: &str, value: &impl Encoding) -> Result<()> {
        let note = format!("from {} to {}", self.from, self.to);
        key::save(sink, S::INFO.name, kind, &note, &[&self.from.0, &self.to.0, &value.to_bytes()])
    }

    fn load<T: Encoding>(mut key: Key) -> Result<(Self, T)> {
        Ok((Self::take(&mut key)?, key.last()?))
    }

    fn take(key: &mut Key) -> Result<Self> {
        Ok(Self { from: key.take()?, to: key.take()? })
    }
}
