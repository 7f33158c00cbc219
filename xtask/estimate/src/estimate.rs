//! The attacks on each problem of a parameter set, and the cheapest of them.

use peks_core::{Info, Problem};

use crate::attacks::{self, CLASSICAL, QUANTUM};

pub(crate) struct Estimate {
    pub(crate) info: Info,
    pub(crate) costs: Vec<Costs>,
}

/// The attacks on one problem, with their costs in classical bits.
pub(crate) struct Costs {
    pub(crate) problem: Problem,
    pub(crate) block_size: usize,
    pub(crate) dual: Option<f64>,
    pub(crate) hybrid: Option<f64>,
}

impl Estimate {
    pub(crate) fn of(info: Info) -> Self {
        Self { info, costs: (info.problems)().into_iter().map(Costs::of).collect() }
    }

    /// The cost of the primal or the hybrid attack on the easiest problem, or 0 if the set is broken.
    ///
    /// The dual attack is left out, as in ML-KEM's specification: it treats a sieve's vectors as
    /// independent and as short as the shortest, which they are not.
    pub(crate) fn classical(&self) -> f64 {
        let costs = self.costs.iter().flat_map(|costs| [Some(costs.primal()), costs.hybrid]);
        costs.flatten().reduce(f64::min).unwrap_or(0.0)
    }

    pub(crate) fn quantum(&self) -> f64 {
        self.classical() * QUANTUM / CLASSICAL
    }

    /// Whether the whole numbers that the set's crate states are these figures, to within a bit.
    pub(crate) fn is_as_stated(&self) -> bool {
        let is_near = |stated: u16, found: f64| (f64::from(stated) - found).abs() < 1.0;
        is_near(self.info.security_bits, self.classical())
            && is_near(self.info.quantum_bits(), self.quantum())
    }
}

impl Costs {
    fn of(problem: Problem) -> Self {
        match &problem {
            Problem::Lwe(_, lwe) => Self {
                problem,
                block_size: attacks::primal(lwe),
                dual: Some(attacks::dual(lwe)),
                hybrid: lwe.entropy.map(|entropy| attacks::hybrid(lwe, entropy)),
            },
            Problem::Preimage(_, preimage) => {
                Self { problem, block_size: attacks::preimage(preimage), dual: None, hybrid: None }
            }
        }
    }

    pub(crate) fn primal(&self) -> f64 {
        CLASSICAL * self.block_size as f64
    }
}
