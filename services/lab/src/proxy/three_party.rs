//! How the NTRU schemes make a re-encryption key: A, B and the proxy take one step each.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ntru_reencrypt::insecure::{Mask, NtruSet, SecretKey};
use peks_file::Access;

use super::{Parties, REKEY, Route, SECRET_KEY, SETS, fingerprint, of_one_set};
use crate::key::Key;
use crate::os_rng;
use crate::output::{Destination, Sink};

const OFFER: &str = "proxy offer";
const MASK: &str = "proxy mask";
const REPLY: &str = "proxy reply";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// NTRU sets, in place of rekey: A makes an offer for B alone, and a mask for the proxy alone
    Offer {
        #[command(flatten)]
        parties: Parties,
        /// Write the mask to this file, which must not exist
        #[arg(long)]
        mask: PathBuf,
        #[command(flatten)]
        out: Destination,
    },
    /// NTRU sets: B turns the offer into a reply, for the proxy alone
    Accept {
        /// The secret key of B
        #[arg(long, value_name = "B.key")]
        key: PathBuf,
        /// The offer from A
        offer: PathBuf,
        #[command(flatten)]
        out: Destination,
    },
    /// NTRU sets: the proxy turns mask and reply into the re-encryption key
    Combine {
        /// The mask from A
        mask: PathBuf,
        /// The reply from B
        reply: PathBuf,
        #[command(flatten)]
        out: Destination,
    },
}

impl Command {
    pub(super) fn run(self) -> Result<()> {
        match self {
            Self::Offer { parties, mask, out } => {
                out.apart_from(&mask, "the offer and the mask")?;
                let keys = parties.read()?;
                let mask = Sink::create(&mask, Access::Private)?;
                (Steps::for_keys(&keys)?.offer)(keys, out.open(Access::Private)?, mask)
            }
            Self::Accept { key, offer, out } => {
                let keys = of_one_set([Key::read(&key, SECRET_KEY)?, Key::read(&offer, OFFER)?])?;
                let accept = Steps::for_keys(&keys)?.accept;
                accept(keys, out.sparing(&[&offer])?.open(Access::Private)?)
            }
            Self::Combine { mask, reply, out } => {
                let keys = of_one_set([Key::read(&mask, MASK)?, Key::read(&reply, REPLY)?])?;
                let combine = Steps::for_keys(&keys)?.combine;
                combine(keys, out.sparing(&[&reply])?.open(Access::Private)?)
            }
        }
    }
}

pub(super) struct Steps {
    offer: fn([Key; 2], Sink, Sink) -> Result<()>,
    accept: fn([Key; 2], Sink) -> Result<()>,
    combine: fn([Key; 2], Sink) -> Result<()>,
}

impl Steps {
    pub(super) const fn of<S: NtruSet>() -> Self {
        Self { offer: offer::<S>, accept: accept::<S>, combine: combine::<S> }
    }

    fn for_keys([key, _]: &[Key; 2]) -> Result<&'static Self> {
        let steps = key.set_among(SETS)?.three_party.as_ref();
        steps.with_context(|| format!("in the set {} A needs no help: use rekey", key.set))
    }
}

fn offer<S: NtruSet>([from, to]: [Key; 2], offer_sink: Sink, mask_sink: Sink) -> Result<()> {
    let from: SecretKey<S> = from.last()?;
    let route = Route::between::<S>(&from, &to.last()?)?;
    let (offer, mask) = from.offer(&mut os_rng());
    // The mask comes last, as it alone refuses to replace a file.
    route.save::<S>(offer_sink, OFFER, &offer)?;
    route.save::<S>(mask_sink, MASK, &mask)
}

fn accept<S: NtruSet>([key, offer]: [Key; 2], sink: Sink) -> Result<()> {
    let key: SecretKey<S> = key.last()?;
    let name = offer.name.clone();
    let (route, offer) = Route::load(offer)?;
    let own = fingerprint::<S>(<S as ntru_reencrypt::Scheme>::public_key(&key));
    ensure!(route.to == own, "{name}: it is for the key {}, not {own}; check the key", route.to);
    route.save::<S>(sink, REPLY, &key.accept(&offer))
}

fn combine<S: NtruSet>([mask, reply]: [Key; 2], sink: Sink) -> Result<()> {
    let (route, mask): (_, Mask<S>) = Route::load(mask)?;
    // `combine` checks that the reply is to this mask's offer, so its route is the same.
    let (_, reply) = Route::load(reply)?;
    route.save::<S>(sink, REKEY, &mask.combine(&reply)?)
}
