//! The limits on what a stream learns and keeps, and their presets.

use etalon_core::{Error, Result};

use crate::Method;

/// A set of [`Guards`] for one kind of stream.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Preset {
    /// For a stream that stays like the labelled rows. Admitted rows count for little, so that
    /// mistakes cannot take over. It does not follow drift.
    #[default]
    Safe,
    /// For slow drift. Admitted rows count in full and each class keeps only its newest 50 rows,
    /// labelled or not. On a stream that does not drift it can lose much accuracy.
    Tracking,
    /// The procedure as published: admitted rows count in full and stay, so memory and the time
    /// per row grow without bound.
    Paper,
}

/// How many rows each class keeps. The lowest ids leave first, when a row joins the class.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Window {
    /// This many admitted rows for each row that the class was fitted on.
    AdmittedPerFitted(usize),
    /// This many admitted rows.
    Admitted(usize),
    /// This many rows of any origin, so that labelled rows expire too.
    AllRows(usize),
    /// Every admitted row.
    Unbounded,
}

/// The limits that a stream runs under: its preset, with any parameter that was set beside it.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Guards {
    /// The preset that they started from.
    pub preset: Preset,
    /// The least trust at which a row is admitted.
    pub min_trust: f64,
    /// What an admitted row weighs, where a labelled one weighs 1.
    pub admitted_weight: f64,
    /// The factor on the distance to an admitted row.
    pub stretch: f64,
    /// How many rows each class keeps.
    pub window: Window,
    /// How many rows labelled since fitting each class keeps, if that has a limit of its own.
    pub label_window: Option<usize>,
}

impl Guards {
    /// `method` is `None` for a rule of the user's own.
    pub(crate) fn new(preset: Preset, method: Option<Method>) -> Self {
        let safe = Self {
            preset,
            min_trust: match method {
                Some(Method::Bayes) => 0.7,
                Some(Method::Etalons) => 0.25,
                Some(Method::Estimates) => 0.5,
                Some(Method::Knn) | None => 0.9,
            },
            admitted_weight: if method == Some(Method::Bayes) { 0.03 } else { 0.05 },
            stretch: 1.5,
            window: Window::AdmittedPerFitted(10),
            label_window: Some(500),
        };
        let unguarded = Self {
            admitted_weight: 1.0,
            stretch: 1.0,
            window: Window::Unbounded,
            label_window: None,
            ..safe
        };
        match preset {
            Preset::Safe => safe,
            Preset::Tracking => Self { min_trust: 0.5, window: Window::AllRows(50), ..unguarded },
            Preset::Paper => unguarded,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { min_trust, admitted_weight, stretch, window, label_window, .. } = *self;
        if !(0.0..=1.0).contains(&min_trust) {
            return Err(Error::parameter("min_trust", "between 0 and 1", min_trust));
        }
        if !(admitted_weight > 0.0 && admitted_weight <= 1.0) {
            let range = "above 0 and at most 1";
            return Err(Error::parameter("admitted_weight", range, admitted_weight));
        }
        if !(1.0..=1e6).contains(&stretch) {
            return Err(Error::parameter("stretch", "between 1 and 1000000", stretch));
        }
        if let Window::AdmittedPerFitted(0) | Window::Admitted(0) | Window::AllRows(0) = window {
            return Err(Error::parameter("window", "at least 1", 0));
        }
        if label_window == Some(0) {
            return Err(Error::parameter("label_window", "at least 1", 0));
        }
        Ok(())
    }
}
