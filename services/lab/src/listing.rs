//! `peks-lab sets`: the table of every scheme's parameter sets.

use crate::sets::Set;
use crate::{alwe, dot, ibe, proxy};

pub(crate) fn table() -> String {
    row(["scheme", "set", "bits", "quantum", "claimed", "status"])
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
        let [bits, quantum] = [info.security_bits, info.quantum_bits()].map(|n| n.to_string());
        rows += &row([scheme, info.name, &bits, &quantum, &claimed, &status]);
    }
    rows
}

fn row([scheme, set, bits, quantum, claimed, status]: [&str; 6]) -> String {
    let row = format!("{scheme:7} {set:18} {bits:>4} {quantum:>7} {claimed:>7}  {status}");
    row.trim_end().to_owned() + "\n"
}
