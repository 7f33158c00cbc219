//! `peks-lab dot`. An offer, an answer or a state is its header and the library's encoding.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use peks_file::{Access, Output};
use scalar_product::insecure::{
    Level80, Level112, Level128, Level192, Level256, Literal, SetI, SetII, SetIII, SetIV, SetV,
    SetVI,
};
use scalar_product::{Answer, Error, Offer, Protocol, Ring, State, Terms};
use zeroize::Zeroizing;

use crate::input::{Input, damaged};
use crate::output::{Destination, Sink};
use crate::sets::{self, Choice, Set};
use crate::vector::Vector;
use crate::{header, os_rng, remark};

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
        /// Whole numbers: a CSV row or column, a JSON list, or one line; - for standard input
        vector: PathBuf,
        /// Tell the other party that no entry is larger than N; the lower, the larger theirs may be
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
        /// Whole numbers: a CSV row or column, a JSON list, or one line; - for standard input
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
            Self::Offer { state, vector, bound, choice, out } => {
                ensure!(state != Path::new("-"), "the state must be kept, so --state needs a file");
                out.apart_from(&state, "the offer and the state")?;
                let out = out.sparing(&[&vector])?;
                let offer = choice.among(SETS)?.offer;
                let x = read_vector(&vector)?;
                offer(&x, bound, new_state(&state)?, out.open(Access::Ordinary)?)
            }
            Self::Answer { offer, vector, insecure, out } => {
                one_standard_input([&offer, &vector])?;
                let out = out.sparing(&[&offer, &vector])?;
                let (offer, set) = open(&offer, OFFER)?;
                let answer = set.allowed(insecure)?.answer;
                answer(offer, &read_vector(&vector)?, out.open(Access::Ordinary)?)
            }
            Self::Result { state, answer, out } => {
                one_standard_input([&state, &answer])?;
                let out = out.sparing(&[&state, &answer])?;
                let (state, set) = open(&state, STATE)?;
                let product = (set.operations.result)(state, Input::open(&answer)?)?;
                out.open(Access::Private)?.save(format!("{product}\n").as_bytes())
            }
        }
    }
}

fn one_standard_input(paths: [&Path; 2]) -> Result<()> {
    ensure!(paths != [Path::new("-"); 2], "only one of the two files can be standard input");
    Ok(())
}

fn open(path: &Path, kind: &str) -> Result<(Input, &'static Set<Operations>)> {
    let mut input = Input::open(path)?;
    let set = sets::find(SETS, &input.header(kind)?).context(input.name.clone())?;
    Ok((input, set))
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
    offer: fn(&Vector, Option<u32>, Sink, Sink) -> Result<()>,
    answer: fn(Input, &Vector, Sink) -> Result<()>,
    result: fn(Input, Input) -> Result<i64>,
}

const fn set<P: Protocol>() -> Set<Operations> {
    let operations = Operations { offer: offer::<P>, answer: answer::<P>, result: result::<P> };
    Set { info: P::INFO, operations }
}

fn offer<P: Protocol>(
    x: &Vector,
    bound: Option<u32>,
    mut state_sink: Sink,
    mut sink: Sink,
) -> Result<()> {
    let len = x.entries.len();
    let terms = match bound {
        Some(bound) => Terms::<P>::widest_for(len, bound),
        None => Terms::widest(len),
    };
    let (state, offer) = terms
        .and_then(|terms| terms.offer(&x.entries, &mut os_rng()))
        .map_err(|error| explain(error, x, "raise --bound, or scale the vector down"))?;
    // The offer goes first, so that a refusal to write it spares an earlier state.
    sink.write_all(&header::line(P::INFO.name, OFFER))?;
    sink.save(&offer.to_bytes())?;
    state_sink.write_all(&header::line(P::INFO.name, STATE))?;
    state_sink.save(&state.to_bytes())?;
    let (min, max) = offer.terms().y_range().into_inner();
    remark(&format!(
        "The offer is for {len} entries. The other party's may run from {min} to {max}."
    ));
    Ok(())
}

fn answer<P: Protocol>(mut input: Input, y: &Vector, mut sink: Sink) -> Result<()> {
    let offer = Offer::<P>::from_bytes(&input.rest()?).context(damaged(&input.name))?;
    let answer = offer.answer(&y.entries, &mut os_rng()).map_err(|error| {
        explain(error, y, "ask for an offer with a lower --bound, or scale the vector down")
    })?;
    sink.write_all(&header::line(P::INFO.name, ANSWER))?;
    sink.save(&answer.to_bytes())
}

fn result<P: Protocol>(mut state: Input, mut input: Input) -> Result<i64> {
    let state = State::<P>::from_bytes(&state.rest()?).context(damaged(&state.name))?;
    input.expect_header(P::INFO.name, ANSWER)?;
    let answer = Answer::from_bytes(&input.rest()?).context(damaged(&input.name))?;
    state.result(&answer).context(input.name)
}

/// Words a refusal in terms of the vector's file.
fn explain(error: Error, vector: &Vector, how_to_widen: &str) -> anyhow::Error {
    let explained = match error {
        Error::OutOfRange { index, min, max } => {
            let advice = if min == 0 { "this parameter set takes only bits" } else { how_to_widen };
            let line = vector.lines[index];
            let entry = index + 1;
            let value = vector.entries[index];
            anyhow!(
                "line {line}: entry {entry} is {value}, outside the range {min} to {max}; {advice}"
            )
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
    // `decode` obeys a byte order mark, so this also reads the UTF-16 that Windows programs save.
    let text = Zeroizing::new(encoding_rs::UTF_8.decode(&input.rest()?).0.into_owned());
    Vector::parse(&input.name, &text).context(input.name)
}
