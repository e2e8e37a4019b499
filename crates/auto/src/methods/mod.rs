//! Tuning and fitting each method on encoded rows.

mod knn;

use etalon_confidence::{Blend, CrossFit, CrossFitted, Evaluation};
use etalon_core::{Groups, Labels, Result, Scores};
use etalon_density::Multiscale;

use crate::member::{Machine, Member, Rows};
use crate::{Auto, Method, Trial};

/// One fit's inputs.
#[derive(Clone)]
pub(crate) struct Job<'a> {
    pub(crate) auto: &'a Auto,
    pub(crate) rows: Rows<'a>,
    pub(crate) labels: &'a Labels,
    pub(crate) groups: Option<&'a Groups>,
    pub(crate) cross_fit: CrossFit,
}

/// A tuned method, with probabilities that are honest about the tuning too.
pub(crate) struct Candidate {
    member: Member,
    held_out: Scores,
    notes: Vec<String>,
}

pub(crate) struct Outcome {
    pub(crate) members: Vec<Member>,
    pub(crate) blend: Option<Blend>,
    pub(crate) held_out: Scores,
    pub(crate) trials: Vec<Trial>,
    pub(crate) notes: Vec<String>,
}

impl Candidate {
    fn new(description: String, machine: Machine, fitted: CrossFitted) -> Self {
        let member = Member { description, machine, calibration: fitted.calibration };
        Self { member, held_out: fitted.probabilities, notes: Vec::new() }
    }
}

impl Job<'_> {
    pub(crate) fn run(&self) -> Result<Outcome> {
        let Candidate { member, held_out, notes } = match self.auto.method {
            Method::Knn => self.knn(),
            Method::Density => self.density(),
        }?;
        let trials = vec![self.trial(&member.description, &held_out)?];
        Ok(Outcome { members: vec![member], blend: None, held_out, trials, notes })
    }

    fn trial(&self, description: &str, held_out: &Scores) -> Result<Trial> {
        let Evaluation { error, log_loss, .. } = Evaluation::new(held_out, self.labels, None)?;
        Ok(Trial {
            description: description.into(),
            n_rows: error.rows(),
            error: error.rate(),
            log_loss,
        })
    }

    fn density(&self) -> Result<Candidate> {
        let Auto { class_weights, memory, progress, .. } = self.auto;
        let method = Multiscale::new().class_weights(class_weights.clone());
        let method = method.memory(memory / 4).progress(progress.clone());
        let (model, scores) = method.fit_with_held_out(self.rows.x, self.labels, self.groups)?;
        let fitted = self.cross_fit.calibrate(&scores, self.labels, self.groups)?;
        Ok(Candidate::new("multiscale kernel densities".into(), Machine::Density(model), fitted))
    }
}
