//! `peks-lab sets`: the table of every scheme's parameter sets.

use crate::sets::Set;
use crate::{alwe, dot, ibe, proxy};

pub(crate) fn table() -> String {
    row(["scheme", "set", "bits", "claimed", "status"])
        + &rows("ibe", ibe::SETS)
        + &rows("alwe", alwe::SETS)
        + &rows("proxy", proxy::SETS)
        + &rows("dot", dot::SETS)
}

fn rows<T>(scheme: &str, all: &[Set<T>]) -> String {
    let mut rows = String::new();
    for (position, Set { info, .. }) in all.iter().enumerate() {
        let claimed = info.claimed_bits.map_or("-".into(), |bits| bits.to_string());
        let status = match info.insecure {
            Some(why) => format!("insecure: {why}"),
            None if position == 0 => "default".into(),
            None => String::new(),
        };
        rows += &row([scheme, info.name, &info.security_bits.to_string(), &claimed, &status]);
    }
    rows
}

fn row([scheme, set, bits, claimed, status]: [&str; 5]) -> String {
    format!("{scheme:7} {set:18} {bits:>4} {claimed:>7}  {status}").trim_end().to_owned() + "\n"
}
