//! `peks-lab inspect`: what a file is. It needs no key, and shows no secret.

use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use peks_file::armor;
use zeroize::Zeroizing;

use crate::header::{self, Header};
use crate::input::Input;
use crate::key::{self, Key};
use crate::sets::{self, Set};
use crate::{alwe, dot, escaped, ibe, proxy};

/// More than any key takes, with the mail around it.
const HEAD_LEN: usize = 16 << 20;

/// What is known of a file, as names and values.
pub(crate) type Facts = Vec<(&'static str, String)>;

pub(crate) fn report(path: &Path) -> Result<String> {
    let facts = facts(Input::open(path)?)?;
    let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let line = |(name, value): &(&str, String)| format!("{name:width$}  {}\n", escaped(value));
    Ok(facts.iter().map(line).collect())
}

fn facts(Input { name, mut reader }: Input) -> Result<Facts> {
    // Reserved whole, since growth would leave copies of a key behind.
    let mut head = Zeroizing::new(Vec::with_capacity(HEAD_LEN + 1));
    reader.by_ref().take(HEAD_LEN as u64).read_to_end(&mut head).context(name.clone())?;
    let mut head = Cursor::new(head);
    let (kind, facts) = match header::read(&mut head).context(name.clone())? {
        Some(header) => {
            let facts = of_file(&header, Input { name, reader: Box::new(head.chain(reader)) })?;
            (header.kind, facts)
        }
        None => {
            let (kind, key) = key(&name, head.get_ref()).context(name)?;
            let facts = of_key(&kind, key)?;
            (kind, facts)
        }
    };
    Ok([vec![("Kind", kind)], facts].concat())
}

fn key(name: &str, text: &[u8]) -> Result<(String, Key)> {
    let block = match armor::decode(text) {
        Err(armor::Error::NoBlock) => bail!("peks-lab did not write it; check the path"),
        block => block?,
    };
    let Some(kind) = key::kind_of(&block.kind) else {
        bail!("it holds a {}, which is not of peks-lab; try `peks inspect`", block.kind);
    };
    let key = Key::new(name, block.data, &kind)?;
    Ok((kind, key))
}

fn of_key(kind: &str, key: Key) -> Result<Facts> {
    let name = key.name.clone();
    let set = key.set.clone();
    match scheme(kind) {
        "ibe" => with_set(ibe::SETS, &name, &set, |set| (set.describe_key)(kind, key)),
        "alwe" => with_set(alwe::SETS, &name, &set, |set| (set.describe_key)(kind, key)),
        "proxy" => with_set(proxy::SETS, &name, &set, |set| (set.describe_key)(kind, key)),
        _ => Err(unknown(&name, kind)),
    }
}

fn of_file(header: &Header, input: Input) -> Result<Facts> {
    let name = input.name.clone();
    match scheme(&header.kind) {
        // Nothing more of these two can be known without their key.
        "ibe" => with_set(ibe::SETS, &name, &header.set, |_| Ok(Facts::new())),
        "alwe" => with_set(alwe::SETS, &name, &header.set, |_| Ok(Facts::new())),
        "proxy" => with_set(proxy::SETS, &name, &header.set, |set| (set.describe_file)(input)),
        "dot" => with_set(dot::SETS, &name, &header.set, |set| (set.describe)(header, input)),
        _ => Err(unknown(&name, &header.kind)),
    }
}

fn scheme(kind: &str) -> &str {
    kind.split(' ').next().unwrap_or(kind)
}

/// The facts of a file's parameter set, and then those that the set's code finds in the file.
fn with_set<T>(
    all: &[Set<T>],
    file: &str,
    set: &str,
    describe: impl FnOnce(&T) -> Result<Facts>,
) -> Result<Facts> {
    let Set { info, operations } = sets::find(all, set).context(file.to_owned())?;
    let security = format!("{} bits ({} quantum)", info.security_bits, info.quantum_bits());
    let mut facts = vec![("Set", info.name.to_owned()), ("Estimate", security)];
    facts.extend(info.insecure.map(|why| ("Insecure", why.to_owned())));
    facts.extend(describe(operations)?);
    Ok(facts)
}

pub(crate) fn unknown(name: &str, kind: &str) -> anyhow::Error {
    anyhow!("{name}: it is a peks-lab {kind}, which this one does not know; use a newer peks-lab")
}
