//! One dual variable, and the part of the dual that depends on it alone.

/// A coefficient's target and box. The box holds 0; a row that does not count has no other value.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Variable {
    pub(crate) target: f64,
    pub(crate) lower: f64,
    pub(crate) upper: f64,
}

/// The concave function h(α) that each variable adds to the dual.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Term {
    /// −ε |α|: every piecewise-linear loss.
    Tube(f64),
    /// The box's size times the entropy of α's share of it: logistic loss.
    Entropy,
}

/// The slope of h on either side of α: −∞ and +∞ where the box ends.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Slopes {
    pub(crate) up: f64,
    pub(crate) down: f64,
}

/// The entropy's slope is held constant this near the ends of the box, where it would be infinite.
const EDGE: f64 = 1e-12;

impl Variable {
    /// For a box on one side of 0, its far end.
    #[inline(always)]
    fn size(self) -> f64 {
        self.lower + self.upper
    }

    #[inline(always)]
    fn share(self, alpha: f64) -> f64 {
        (alpha / self.size()).clamp(EDGE, 1.0 - EDGE)
    }
}

impl Term {
    #[inline(always)]
    pub(crate) fn slopes(self, variable: Variable, alpha: f64) -> Slopes {
        let (up, down) = match self {
            Self::Tube(epsilon) => (
                if alpha < 0.0 { epsilon } else { -epsilon },
                if alpha > 0.0 { -epsilon } else { epsilon },
            ),
            Self::Entropy => (entropy_slope(variable, alpha), entropy_slope(variable, alpha)),
        };
        Slopes {
            up: if alpha < variable.upper { up } else { f64::NEG_INFINITY },
            down: if alpha > variable.lower { down } else { f64::INFINITY },
        }
    }

    /// −h″(α).
    #[inline(always)]
    pub(crate) fn curvature(self, variable: Variable, alpha: f64) -> f64 {
        match self {
            Self::Tube(_) => 0.0,
            Self::Entropy => {
                let share = variable.share(alpha);
                (variable.size().abs() * share * (1.0 - share)).recip()
            }
        }
    }

    /// How far α can go in the direction of `sign` before the box ends or the slope jumps.
    #[inline(always)]
    pub(crate) fn stop(self, variable: Variable, alpha: f64, sign: f64) -> f64 {
        let end = if sign > 0.0 { variable.upper } else { variable.lower };
        if alpha * sign < 0.0 && self != Self::Tube(0.0) { 0.0 } else { end }
    }

    /// h(α).
    pub(crate) fn value(self, variable: Variable, alpha: f64) -> f64 {
        match self {
            Self::Tube(epsilon) => -epsilon * alpha.abs(),
            Self::Entropy if alpha == 0.0 => 0.0,
            Self::Entropy => {
                let p = variable.share(alpha);
                -variable.size().abs() * (p * p.ln() + (1.0 - p) * (-p).ln_1p())
            }
        }
    }

    /// The row's weighted loss: the most that α × `residual` + h(α) can be.
    pub(crate) fn loss(self, variable: Variable, residual: f64) -> f64 {
        match self {
            Self::Tube(epsilon) => (variable.upper * (residual - epsilon))
                .max(variable.lower * (residual + epsilon))
                .max(0.0),
            Self::Entropy => {
                let wrong = residual * variable.size().signum();
                variable.size().abs() * (wrong.max(0.0) + (-wrong.abs()).exp().ln_1p())
            }
        }
    }
}

pub(crate) fn entropy_slope(variable: Variable, alpha: f64) -> f64 {
    let share = variable.share(alpha);
    variable.size().signum() * ((1.0 - share) / share).ln()
}
