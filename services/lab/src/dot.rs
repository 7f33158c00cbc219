//! `peks-lab dot`. An offer, an answer or a state is its header and the library's encoding.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use peks_file::{Access, Output};
use scalar_product::insecure::{
    Level80, Level112, Level128, Level192, Level256, Literal, SetI, SetII, SetIII, SetIV, SetV,
    SetVI,
};
use scalar_product::{Answer, Error, Offer, Protocol, Ring, State, Terms};

use crate::header::{self, Header};
use crate::input::{Input, damaged};
use crate::inspect::{self, Facts};
use crate::output::{Destination, Sink};
use crate::sets::{self, Choice, Set};
use crate::vector::Vector;
use crate::{os_rng, remark};

const OFFER: &str = "dot offer";
const ANSWER: &str = "dot answer";
const STATE: &str = "dot state";

/// Nothing in a file tells this 0 from an entry, so it shows only as a length that is one off.
const HEADER_ADVICE: &str = " (pandas may put a 0 before the entries, as a header or an index; if \
                             either file came from it, use header=False and index=False)";

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start, as the party that learns the product: send the offer, keep the state
    Offer {
        /// Write the state, which is as secret as the vector, to this file
        #[arg(long)]
        state: PathBuf,
        /// A CSV row or column, a JSON list, one line, or a .npy file; - for standard input
        vector: PathBuf,
        /// Allow decimals: both parties' entries are multiplied by S and rounded
        ///
        /// With 10000, say, four decimal places count. The product is scaled back.
        #[arg(long, value_name = "S", default_value_t = 1, hide_default_value = true)]
        #[arg(value_parser = clap::value_parser!(u32).range(1..))]
        scale: u32,
        /// Tell the other party that no scaled entry passes N; the lower, the larger theirs may be
        ///
        /// By default both parties get the same bound, the widest that the length allows.
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        bound: Option<u32>,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        out: Destination,
    },
    /// Answer an offer
    ///
    /// Each answer reveals one linear equation in the vector, so limit how many you give.
    Answer {
        /// The other party's offer
        offer: PathBuf,
        /// A CSV row or column, a JSON list, one line, or a .npy file; - for standard input
        vector: PathBuf,
        /// Answer even if the offer's parameter set is weak
        #[arg(long)]
        insecure: bool,
        #[command(flatten)]
        out: Destination,
    },
    /// Print the product
    Result {
        /// The state that `offer` wrote
        #[arg(long)]
        state: PathBuf,
        /// The other party's answer
        answer: PathBuf,
        #[command(flatten)]
        out: Destination,
    },
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Offer { state, vector, scale, bound, choice, out } => {
                ensure!(state != Path::new("-"), "the state must be kept, so --state needs a file");
                out.apart_from(&state, "the offer and the state")?;
                let out = out.sparing(&[&vector])?;
                let offer = choice.among(SETS)?.offer;
                let x = read_vector(&vector)?;
                offer(&x, scale, bound, new_state(&state)?, out.open(Access::Ordinary)?)
            }
            Self::Answer { offer, vector, insecure, out } => {
                one_standard_input([&offer, &vector])?;
                let out = out.sparing(&[&offer, &vector])?;
                let (offer, set, scale) = open(&offer, OFFER)?;
                let answer = set.allowed(insecure)?.answer;
                answer(offer, &read_vector(&vector)?, scale, out.open(Access::Ordinary)?)
            }
            Self::Result { state, answer, out } => {
                one_standard_input([&state, &answer])?;
                let out = out.sparing(&[&state, &answer])?;
                let (state, set, scale) = open(&state, STATE)?;
                let product = (set.operations.result)(state, Input::open(&answer)?, scale)?;
                out.open(Access::Private)?
                    .save(format!("{}\n", unscaled(product, scale)).as_bytes())
            }
        }
    }
}

fn one_standard_input(paths: [&Path; 2]) -> Result<()> {
    ensure!(paths != [Path::new("-"); 2], "only one of the two files can be standard input");
    Ok(())
}

/// A file after its header, with its parameter set and its scale.
fn open(path: &Path, kind: &str) -> Result<(Input, &'static Set<Operations>, u32)> {
    let mut input = Input::open(path)?;
    let header = input.header(kind)?;
    let set = sets::find(SETS, &header.set).context(input.name.clone())?;
    Ok((input, set, header.scale))
}

/// The product of two scaled vectors, in the units of their files.
fn unscaled(product: i64, scale: u32) -> String {
    match scale {
        1 => product.to_string(),
        _ => (product as f64 / f64::from(scale).powi(2)).to_string(),
    }
}

/// A state may replace an earlier one, or the empty file that `mktemp` makes, but nothing else.
fn new_state(path: &Path) -> Result<Sink> {
    let is_spare =
        |file: std::fs::Metadata| file.is_file() && (file.len() == 0 || open(path, STATE).is_ok());
    if path.metadata().is_ok_and(is_spare) {
        Sink::file(path, Output::replace(path, Access::Private))
    } else {
        Sink::create(path, Access::Private)
    }
}

macro_rules! all_sets {
    ($($paper:ty),*) => { &[set::<Ring>(), $(set::<$paper>(),)* $(set::<Literal<$paper>>()),*] };
}

pub(crate) const SETS: &[Set<Operations>] = all_sets![
    SetI, SetII, SetIII, SetIV, SetV, SetVI, Level80, Level112, Level128, Level192, Level256
];

pub(crate) struct Operations {
    offer: fn(&Vector, u32, Option<u32>, Sink, Sink) -> Result<()>,
    answer: fn(Input, &Vector, u32, Sink) -> Result<()>,
    result: fn(Input, Input, u32) -> Result<i64>,
    pub(crate) describe: fn(&Header, Input) -> Result<Facts>,
}

const fn set<P: Protocol>() -> Set<Operations> {
    let operations = Operations {
        offer: offer::<P>,
        answer: answer::<P>,
        result: result::<P>,
        describe: describe::<P>,
    };
    Set { info: P::INFO, operations }
}

fn offer<P: Protocol>(
    x: &Vector,
    scale: u32,
    bound: Option<u32>,
    mut state_sink: Sink,
    mut sink: Sink,
) -> Result<()> {
    let entries = x.scaled(scale).context(x.name.clone())?;
    let terms = match bound {
        Some(bound) => Terms::<P>::widest_for(entries.len(), bound),
        None => Terms::widest(entries.len()),
    };
    let (state, offer) = terms
        .and_then(|terms| terms.offer(&entries, &mut os_rng()))
        .map_err(|error| explain(error, x, scale, "raise --bound"))?;
    // The offer goes first, so that a refusal to write it spares an earlier state.
    sink.write_all(&header::with_scale(P::INFO.name, OFFER, scale))?;
    sink.save(&offer.to_bytes())?;
    state_sink.write_all(&header::with_scale(P::INFO.name, STATE, scale))?;
    state_sink.save(&state.to_bytes())?;
    let range = shown(offer.terms().y_range(), scale);
    let len = entries.len();
    remark(&format!("The offer is for {len} entries. The other party's may run from {range}."));
    Ok(())
}

fn answer<P: Protocol>(mut input: Input, y: &Vector, scale: u32, mut sink: Sink) -> Result<()> {
    let offer = Offer::<P>::from_bytes(&input.rest()?).context(damaged(&input.name))?;
    let entries = y.scaled(scale).context(y.name.clone())?;
    let answer = offer
        .answer(&entries, &mut os_rng())
        .map_err(|error| explain(error, y, scale, "ask for an offer with a lower --bound"))?;
    sink.write_all(&header::with_scale(P::INFO.name, ANSWER, scale))?;
    sink.save(&answer.to_bytes())
}

fn result<P: Protocol>(mut state: Input, mut input: Input, scale: u32) -> Result<i64> {
    let state = State::<P>::from_bytes(&state.rest()?).context(damaged(&state.name))?;
    let header = input.expect_header(P::INFO.name, ANSWER)?;
    let answer = Answer::from_bytes(&input.rest()?).context(damaged(&input.name))?;
    let product = state.result(&answer).context(input.name.clone())?;
    // No checksum covers the scale, so this is what shows damage to it in any of the three files.
    ensure!(header.scale == scale, "{}: its scale is not the state's; start again", input.name);
    Ok(product)
}

fn describe<P: Protocol>(header: &Header, mut input: Input) -> Result<Facts> {
    let bytes = input.rest()?;
    let terms = match &header.kind[..] {
        OFFER => Offer::<P>::from_bytes(&bytes).map(|offer| offer.terms()),
        ANSWER => Answer::from_bytes(&bytes).map(|answer| answer.terms()),
        STATE => State::from_bytes(&bytes).map(|state| state.terms()),
        other => return Err(inspect::unknown(&input.name, other)),
    };
    let terms = terms.context(damaged(&input.name))?;
    Ok(vec![
        ("Entries", terms.entries().to_string()),
        ("Scale", header.scale.to_string()),
        ("First vector", shown(terms.x_range(), header.scale)),
        ("Second vector", shown(terms.y_range(), header.scale)),
    ])
}

/// A range of scaled entries, in the units of the files.
fn shown(range: RangeInclusive<i32>, scale: u32) -> String {
    let [min, max] = [range.start(), range.end()].map(|&end| f64::from(end) / f64::from(scale));
    format!("{min} to {max}")
}

/// Words a refusal in terms of the vector's file.
fn explain(error: Error, vector: &Vector, scale: u32, how_to_widen: &str) -> anyhow::Error {
    let explained = match error {
        Error::OutOfRange { index, min, max } => {
            let value = vector.values[index];
            let advice = if min == 0 && value < 0.0 {
                "this parameter set takes no negative entries".to_owned()
            } else if scale > 1 {
                format!("{how_to_widen}, or make the offer with a lower --scale")
            } else {
                format!("{how_to_widen}, or scale the vector down")
            };
            let range = shown(min..=max, scale);
            anyhow!("{} is {value}, outside the range {range}; {advice}", vector.place(index))
        }
        Error::UnequalLengths { expected, found } => {
            let advice = if found.abs_diff(expected) == 1 { HEADER_ADVICE } else { "" };
            anyhow!(
                "its length is {found}, but the offer's is {expected}; the lengths must agree{advice}"
            )
        }
        Error::Bounds => anyhow!("--bound is too large for a vector of this length; lower it"),
        other => other.into(),
    };
    explained.context(vector.name.clone())
}

fn read_vector(path: &Path) -> Result<Vector> {
    let mut input = Input::open(path)?;
    Vector::read(&input.name.clone(), &input.rest()?).context(input.name)
}
