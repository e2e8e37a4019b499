//! The ways to get a law's left tail from a sample, and what each promises.

/// On fewer distances than this, the mode and the shape are mostly noise.
const ENOUGH_FOR_SHAPE: usize = 100;

/// An inequality: given a law's true parameters, a GUARANTEED ceiling on its left tail.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Bound {
    /// For any law.
    Chebyshev,
    /// For any law, and never above Chebyshev's.
    #[default]
    Cantelli,
    /// For a unimodal law.
    Gauss,
    /// For a unimodal law. It needs no mode, so it is as cheap as Cantelli's.
    VysochanskijPetunin,
    /// For a law whose density never falls left of the mode, and never above Gauss's.
    Symmetrised,
    /// For a unimodal law: the lower of the symmetrised and Vysochanskij-Petunin bounds.
    Unimodal,
}

/// An ESTIMATE of the left tail, which may err either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Estimate {
    /// The normal law with the sample's mean and deviation.
    Normal,
    /// The Gaussian kernel density estimate. Its stabilities are the most useful to read.
    Kde,
    /// The share of the sample.
    Empirical,
}

/// A model of the left tail. The default is Cantelli's bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Tail {
    /// A ceiling, which makes a stability a floor. That floor is often near 0.
    Bound(Bound),
    /// A best guess.
    Estimate(Estimate),
}

/// What a tail or a stability is worth when the laws' parameters come from samples. For rows newly
/// drawn from the population, each is only an ESTIMATE.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// GUARANTEED for rows that are drawn with replacement from the same samples.
    GuaranteedForResamples,
    /// It may err either way.
    Estimate,
    /// It assumes a law's shape on the evidence of fewer than 100 distances.
    Unreliable,
}

impl Tail {
    /// The status of this tail on a sample of `size` distances.
    pub fn status(self, size: usize) -> Status {
        match self {
            Self::Bound(Bound::Chebyshev | Bound::Cantelli) => Status::GuaranteedForResamples,
            Self::Bound(_) if size < ENOUGH_FOR_SHAPE => Status::Unreliable,
            _ => Status::Estimate,
        }
    }
}

impl Default for Tail {
    fn default() -> Self {
        Bound::default().into()
    }
}

impl From<Bound> for Tail {
    fn from(bound: Bound) -> Self {
        Self::Bound(bound)
    }
}

impl From<Estimate> for Tail {
    fn from(estimate: Estimate) -> Self {
        Self::Estimate(estimate)
    }
}
