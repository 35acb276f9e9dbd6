//! What the device tells the host of a solution.
//!
//! A small fit spends much of its time waiting for downloads. So its final figures are computed before each one, and
//! come with it: if the solution then proves good enough, no further wait is needed.

use std::borrow::Cow;

use super::equations::Equations;
use super::factor::Factor;
use crate::array::{MatMut, MatRef, Real, Vector};
use crate::error::Result;
use crate::kernels::Record;
use crate::kernels::regression::Program;
use crate::kernels::shared::{Diagnosis, FeatureFigures, Progress, TargetFigures};
use crate::runtime::{Event, Queue};

/// The most figures that may be downloaded in vain: enough for one target of 128 features, with the root.
const MOST_AHEAD: usize = 18_000;

/// What the final figures depend on, beside the solution and its [`Standing`].
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    /// Whether the data is f32.
    pub is_narrow: bool,
    /// The parameters that count besides the intercept.
    pub absorbed: usize,
    pub keeps_root: bool,
}

/// What the host knows of a solution, or expects.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Standing {
    pub rank: usize,
    pub is_refined: bool,
}

/// Residuals within this many spacings of the data are rounding. f64 data is often saved to 15 digits.
pub(super) fn exact_margin(epsilon: f64) -> f64 {
    if epsilon > f64::EPSILON { 2.0 } else { 16.0 }
}

/// The final figures, on the host.
pub(super) struct Figures<'a, W> {
    pub of_targets: &'a [TargetFigures<W>],
    /// All of the first target's, and then the next one's.
    pub of_features: &'a [FeatureFigures<W>],
    /// By columns, or empty.
    pub root: &'a [W],
}

impl<'a, W: Real> Figures<'a, W> {
    /// The rows and columns of each part.
    fn shapes(equations: &Equations<'_, W>) -> [(usize, usize); 3] {
        let (features, targets) = (equations.features(), equations.targets());
        let kept = if equations.wanted.keeps_root { features } else { 0 };
        [(TargetFigures::<W>::LEN, targets), (FeatureFigures::<W>::LEN, targets * features), (kept, kept)]
    }

    fn len(equations: &Equations<'_, W>) -> usize {
        Self::shapes(equations).iter().map(|(rows, cols)| rows * cols).sum()
    }

    pub fn within(values: &'a [W], equations: &Equations<'_, W>) -> Self {
        let [first, second, _] = Self::shapes(equations).map(|(rows, cols)| rows * cols);
        let (of_features, root) = values[first..].split_at(second);
        Self { of_targets: Record::all_in(&values[..first]), of_features: Record::all_in(of_features), root }
    }
}

/// A column's elements as matrices of these shapes, end to end, each by columns.
fn parts<W: Real>(column: MatMut<'_, W>, shapes: [(usize, usize); 3]) -> Result<[MatMut<'_, W>; 3]> {
    fn shaped<W: Real>(part: MatMut<'_, W>, (rows, cols): (usize, usize)) -> Result<MatMut<'_, W>> {
        part.col(0)?.as_matrix((rows, cols), (1, rows))
    }

    let (first, rest) = column.split_at_row(shapes[0].0 * shapes[0].1)?;
    let (second, third) = rest.split_at_row(shapes[1].0 * shapes[1].1)?;
    Ok([shaped(first, shapes[0])?, shaped(second, shapes[1])?, shaped(third, shapes[2])?])
}

/// What the figures are computed from.
pub(super) struct Solved<'a, W> {
    pub equations: &'a Equations<'a, W>,
    pub factor: &'a Factor<W>,
    pub slopes: MatRef<'a, W>,
}

impl<W: Real> Solved<'_, W> {
    fn infer(
        &self,
        queue: &Queue,
        Standing { rank, is_refined }: Standing,
        progress: MatRef<'_, W>,
        figures: MatMut<'_, W>,
        ready: &Event,
    ) -> Result<Event> {
        let Self { equations, factor, slopes } = self;
        let [mut of_targets, mut of_features, mut root] = parts(figures, Figures::shapes(equations))?;
        let (targets, kept, Wanted { is_narrow, absorbed, .. }) = (equations.targets(), root.ncols(), equations.wanted);
        let (inverse, means) = (factor.inverse()?, factor.whitened(equations.features() + targets..)?);
        Program::new(queue, &[])?
            .infer(
                equations.centred,
                is_narrow,
                is_refined,
                W::from_f64(exact_margin(equations.epsilon)),
                rank + absorbed,
                equations.columns(),
                &inverse,
                &means,
                slopes,
                &progress,
                &factor.root()?,
                &mut of_features,
                &mut of_targets,
                &mut root,
            )
            .run(queue, targets + if queue.capabilities().is_serial() { kept.div_ceil(256) } else { kept }, &[ready])
    }
}

/// Each target's, on the host.
pub(super) struct Records<'a, W> {
    pub progress: &'a [Progress<W>],
    pub diagnoses: &'a [Diagnosis<W>],
}

/// One buffer with each target's `Progress`, each one's `Diagnosis`, and the final figures if they are few.
pub(super) struct Report<W> {
    buffer: Vector<W>,
    shapes: [(usize, usize); 3],
    /// The last download, and what its figures took for granted.
    read: Vec<W>,
    assumed: Option<Standing>,
}

impl<W: Real> Report<W> {
    pub fn new(queue: &Queue, equations: &Equations<'_, W>, ready: &Event) -> Result<Self> {
        let (targets, ahead) = (equations.targets(), Some(Figures::len(equations)).filter(|&len| len <= MOST_AHEAD));
        let shapes = [(Progress::<W>::LEN, targets), (Diagnosis::<W>::LEN, targets), (ahead.unwrap_or(0), 1)];
        let buffer = Vector::workspace(queue, shapes.iter().map(|(rows, cols)| rows * cols).sum(), &[ready])?;
        Ok(Self { buffer, shapes, read: Vec::new(), assumed: None })
    }

    /// The progress and the diagnoses, for kernels to write. The last download then no longer counts.
    pub fn records(&mut self) -> Result<[MatMut<'_, W>; 2]> {
        self.assumed = None;
        let [progress, diagnoses, _] = parts(self.buffer.view_mut().as_col(), self.shapes)?;
        Ok([progress, diagnoses])
    }

    /// Waits for `ready`. Any figures that come along are those for the `expected` standing.
    pub fn read(
        &mut self,
        queue: &Queue,
        solved: Solved<'_, W>,
        expected: Standing,
        ready: &Event,
    ) -> Result<Records<'_, W>> {
        let [progress, _, figures] = parts(self.buffer.view_mut().as_col(), self.shapes)?;
        let is_ahead = figures.nrows() > 0;
        let inferred = is_ahead.then(|| solved.infer(queue, expected, progress.view(), figures, ready)).transpose()?;
        self.read = self.buffer.to_ndarray(queue, &[inferred.as_ref().unwrap_or(ready)])?.into_raw_vec_and_offset().0;
        self.assumed = is_ahead.then_some(expected);
        let [first, second, _] = self.shapes.map(|(rows, cols)| rows * cols);
        let (progress, diagnoses) = self.read[..first + second].split_at(first);
        Ok(Records { progress: Record::all_in(progress), diagnoses: Record::all_in(diagnoses) })
    }

    /// The values of the final [`Figures`]. It waits, unless the last download expected this `standing`.
    pub fn figures(
        &self,
        queue: &Queue,
        solved: Solved<'_, W>,
        standing: Standing,
        ready: &Event,
    ) -> Result<Cow<'_, [W]>> {
        let (len, (rows, targets)) = (Figures::len(solved.equations), self.shapes[0]);
        if self.assumed == Some(standing) {
            return Ok(self.read[self.read.len() - len..].into());
        }
        let progress = self.buffer.view().as_col().block(..rows * targets, ..)?.col(0)?;
        let mut figures = Vector::workspace(queue, len, &[ready])?;
        let progress = progress.as_matrix((rows, targets), (1, rows))?;
        let inferred = solved.infer(queue, standing, progress, figures.view_mut().as_col(), ready)?;
        Ok(figures.to_ndarray(queue, &[&inferred])?.into_raw_vec_and_offset().0.into())
    }
}
