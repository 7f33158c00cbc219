//! The choice of instruction set, made once for the whole process.
//!
//! The fastest back end is used unless another is forced. Since all give the same results, a
//! switch is safe at any moment, even while other threads compute.
//!
//! ```
//! use lattice_arith::backend::{self, Backend};
//!
//! backend::force("portable".parse()?)?;
//! assert_eq!(backend::current(), Backend::Portable);
//! # Ok::<(), backend::Error>(())
//! ```

use core::fmt;
use core::str::FromStr;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Implements operators on a vector type, each by one intrinsic.
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")))]
macro_rules! operators {
    ($vector:ident: $($operator:ident $method:ident $intrinsic:ident),*) => {$(
        impl core::ops::$operator for $vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: a vector exists only if the processor has its instructions.
                Self(unsafe { $intrinsic(self.0, other.0) })
            }
        }
    )*};
}

/// Implements `Vector` for a wrapped register, given the file's `exchange` on raw `$bits`.
#[cfg(any(target_arch = "x86_64", all(target_arch = "aarch64", target_feature = "neon")))]
macro_rules! vector {
    ($vector:ident($register:ty): [$element:ty; $len:literal], $lanes:ty, $bits:ty) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $vector($register);

        impl Vector for $vector {
            type Lanes = $lanes;
            type Element = $element;
            const LEN: usize = $len;

            #[inline(always)]
            fn splat(lanes: $lanes, x: $element) -> Self {
                Self::load(lanes, &[x; $len])
            }

            #[inline(always)]
            fn load(_: $lanes, from: &[$element]) -> Self {
                // SAFETY: the slice is as large as the register, for which any bits are valid.
                Self(unsafe { from[..$len].as_ptr().cast::<$register>().read_unaligned() })
            }

            #[inline(always)]
            fn load_bytes(_: $lanes, bytes: &[u8]) -> Self {
                let bytes = &bytes[..size_of::<$register>()];
                // SAFETY: the slice is as large as the register, for which any bits are valid.
                Self(unsafe { bytes.as_ptr().cast::<$register>().read_unaligned() })
            }

            #[inline(always)]
            fn store(self, to: &mut [$element]) {
                // SAFETY: the slice is as large as the register, and any bits are valid elements.
                unsafe { to[..$len].as_mut_ptr().cast::<$register>().write_unaligned(self.0) }
            }

            #[inline(always)]
            #[allow(clippy::useless_transmute, reason = "some registers already are raw bits")]
            fn exchange(self, other: Self, run: usize) -> (Self, Self) {
                use core::mem::transmute;
                // SAFETY: a vector exists only if the processor has its instructions, and any
                // bits are valid in a register of any type.
                unsafe {
                    let [a, b] = transmute::<[$register; 2], [$bits; 2]>([self.0, other.0]);
                    let swapped = exchange(a, b, run * size_of::<$element>());
                    let [a, b] = transmute::<[$bits; 2], [$register; 2]>(swapped);
                    (Self(a), Self(b))
                }
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub(crate) mod avx2;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub(crate) mod avx512;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
#[allow(unsafe_code)]
pub(crate) mod neon;
pub(crate) mod portable;

/// An instruction set that the arithmetic can run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// Plain Rust, for any processor.
    Portable,
    /// 128-bit vectors on aarch64.
    Neon,
    /// 256-bit vectors on x86-64.
    Avx2,
    /// 512-bit vectors on x86-64, with the F, BW, DQ and VL extensions.
    Avx512,
}

impl Backend {
    const SLOWEST_FIRST: [Self; 4] = [Self::Portable, Self::Neon, Self::Avx2, Self::Avx512];

    /// Its name in lower case, which `parse` accepts.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Neon => "neon",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }

    fn is_available(self) -> bool {
        match self {
            Self::Portable => true,
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Self::Neon => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => avx2::Avx2::detect().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => avx512::Avx512::detect().is_some(),
            _ => false,
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let named = |backend: &Self| backend.name().eq_ignore_ascii_case(name.trim());
        Self::SLOWEST_FIRST.into_iter().find(named).ok_or(Error::Unknown)
    }
}

/// A back end cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No back end has that name.
    #[error("no such back end: choose portable, neon, avx2 or avx512")]
    Unknown,
    /// This processor lacks its instructions.
    #[error("this processor cannot run the {0} back end: portable runs everywhere")]
    Unavailable(Backend),
}

/// The position of the back end in `SLOWEST_FIRST`, or a larger number until one is chosen.
static CHOSEN: AtomicU8 = AtomicU8::new(u8::MAX);

/// The back ends that this processor can run, slowest first.
pub fn available() -> impl Iterator<Item = Backend> {
    Backend::SLOWEST_FIRST.into_iter().filter(|backend| backend.is_available())
}

/// The back end in use.
#[inline]
pub fn current() -> Backend {
    let chosen = usize::from(CHOSEN.load(Relaxed));
    Backend::SLOWEST_FIRST.get(chosen).copied().unwrap_or_else(choose_fastest)
}

#[cold]
fn choose_fastest() -> Backend {
    let fastest = available().last().unwrap_or(Backend::Portable);
    // Failure means that another thread has just chosen, and its choice stands.
    let _ = CHOSEN.compare_exchange(u8::MAX, fastest as u8, Relaxed, Relaxed);
    current()
}

/// Makes every thread use `backend` from now on. ChaCha20 and BLAKE2b come from other crates,
/// which choose their own instructions.
pub fn force(backend: Backend) -> Result<(), Error> {
    if !backend.is_available() {
        return Err(Error::Unavailable(backend));
    }
    CHOSEN.store(backend as u8, Relaxed);
    Ok(())
}

/// A back end with the proof that it can run.
pub(crate) enum Selected {
    Portable(portable::Portable),
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    Neon(neon::Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
}

/// The current back end, or a narrower one if its vectors are larger than `max_bytes`.
#[inline(always)]
pub(crate) fn select(max_bytes: usize) -> Selected {
    let vectors = match (current(), max_bytes) {
        #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
        (Backend::Neon, 16..) => Some(Selected::Neon(neon::Neon)),
        #[cfg(target_arch = "x86_64")]
        (Backend::Avx512, 64..) => avx512::Avx512::detect().map(Selected::Avx512),
        #[cfg(target_arch = "x86_64")]
        (Backend::Avx512 | Backend::Avx2, 32..) => avx2::Avx2::detect().map(Selected::Avx2),
        _ => None,
    };
    vectors.unwrap_or(Selected::Portable(portable::Portable))
}

/// Compiles an expression for every back end and evaluates it on the selected one:
/// `dispatch!(|lanes| ...)`, or `dispatch!(max_bytes, |lanes| ...)` to limit the vectors' size.
macro_rules! dispatch {
    (|$lanes:ident| $body:expr) => {
        dispatch!(usize::MAX, |$lanes| $body)
    };
    ($max_bytes:expr, |$lanes:ident| $body:expr) => {{
        use $crate::backend::Selected;
        match $crate::backend::select($max_bytes) {
            Selected::Portable(proof) => proof.run(
                #[inline(always)]
                |$lanes| $body,
            ),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Selected::Neon(proof) => proof.run(
                #[inline(always)]
                |$lanes| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Selected::Avx2(proof) => proof.run(
                #[inline(always)]
                |$lanes| $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Selected::Avx512(proof) => proof.run(
                #[inline(always)]
                |$lanes| $body,
            ),
        }
    }};
}
pub(crate) use dispatch;

/// Runs plain loops with the current back end's instructions enabled, so that the compiler can
/// vectorise them. Mark the closure, and all that it calls, `#[inline(always)]`.
#[inline]
pub fn vectorised<R>(kernel: impl FnOnce() -> R) -> R {
    dispatch!(|_lanes| kernel())
}
