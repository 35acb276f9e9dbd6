//! Fitted components.

use std::path::Path;

use ndarray::{Array1, Array2, ArrayView1, ArrayView2};

use super::record::{FORMAT, Record};
use crate::array::Real;
use crate::error::{CallSite, Error, Result};

/// The result of a [`Pca`](super::Pca) or a [`TruncatedSvd`](super::TruncatedSvd). It lives on the host, so any queue
/// can apply it.
#[derive(Clone, Debug)]
pub struct PcaModel<T> {
    pub(super) record: Record,
    components: Array2<T>,
    mean: Array1<T>,
}

impl<T: Real> PcaModel<T> {
    pub(super) fn new(record: Record) -> Self {
        let shape = (record.components.len(), record.mean.len());
        let components = Array2::from_shape_fn(shape, |(c, j)| T::from_f64(record.components[c][j]));
        Self { mean: record.mean.iter().copied().map(T::from_f64).collect(), components, record }
    }

    /// An orthonormal row for each component, by falling singular value. Each one's largest entry is positive.
    pub fn components(&self) -> ArrayView2<'_, T> {
        self.components.view()
    }

    /// What is taken off each feature: its mean, or zero for a truncated SVD.
    pub fn mean(&self) -> ArrayView1<'_, T> {
        self.mean.view()
    }

    /// What each feature is then divided by: its standard deviation with [`scale`](super::Pca::scale), or else 1. That
    /// of a constant feature is 1.
    pub fn scales(&self) -> Array1<f64> {
        self.record.scales.clone().into()
    }

    /// An estimate of the correct digits in each squared singular value. It is 0 for a component that is no more than
    /// rounding, of the data or of the sums.
    pub fn digits(&self) -> Array1<f64> {
        self.record.digits.clone().into()
    }

    /// The singular values of the data less [`mean`](Self::mean), with each row scaled by the root of its weight.
    pub fn singular_values(&self) -> Array1<f64> {
        self.record.singular_values.clone().into()
    }

    /// The variance along each component. As in scikit-learn, PCA divides by one less than the rows, and a truncated
    /// SVD by the rows. Weights count in proportion to their mean.
    pub fn explained_variance(&self) -> Array1<f64> {
        self.record.deviations.iter().map(|deviation| deviation * deviation).collect()
    }

    /// Each component's share of the data's whole variance. NaN if there is none.
    pub fn explained_variance_ratio(&self) -> Array1<f64> {
        self.record.shares.clone().into()
    }

    /// The mean variance of the components that were left out, or 0 if none was. NaN for a truncated SVD.
    pub fn noise_variance(&self) -> f64 {
        self.record.noise_variance
    }

    /// The rows fitted, not counting those of weight zero.
    pub fn rows(&self) -> usize {
        self.record.rows
    }

    /// Whether it is a PCA, and not a truncated SVD.
    pub fn is_centred(&self) -> bool {
        self.record.is_centred
    }

    /// Whether [`transform`](Self::transform) scales each component to a variance of 1.
    pub fn is_whitened(&self) -> bool {
        self.record.is_whitened
    }

    /// Names the features. The names are saved with the model.
    #[track_caller]
    pub fn with_names(mut self, features: Vec<String>) -> Result<Self> {
        if features.len() != self.mean.len() {
            let message = format!("there are {} names for {} features", features.len(), self.mean.len());
            return Err(CallSite::here("with_names").shape(message));
        }
        self.record.names = Some(features);
        Ok(self)
    }

    /// The features' names, if they were given.
    pub fn feature_names(&self) -> Option<&[String]> {
        self.record.names.as_deref()
    }

    /// A model that transforms with other `components` and another `mean`. They may be fewer, and take the leading
    /// variances.
    #[track_caller]
    pub fn with_components(&self, components: ArrayView2<'_, T>, mean: ArrayView1<'_, T>) -> Result<Self> {
        let (at, (count, features)) = (CallSite::here("with_components"), self.components.dim());
        if !(1..=count).contains(&components.nrows()) || [components.ncols(), mean.len()] != [features; 2] {
            let ((rows, cols), means) = (components.dim(), mean.len());
            return Err(at.shape(format!(
                "the components are {rows}×{cols} and there are {means} means, but the model has {count}×{features}"
            )));
        }
        if !components.iter().chain(&mean).all(|value| value.is_finite()) {
            return Err(Error::NonFinite { message: "a component or a mean is NaN or infinite".into(), at });
        }
        let list = |values: ArrayView1<'_, T>| values.mapv(T::into_f64).to_vec();
        let mut record = Record { mean: list(mean), ..self.record.clone() };
        record.components = components.rows().into_iter().map(list).collect();
        record.keep(components.nrows());
        Ok(Self::new(record))
    }

    /// The same model, for data of another type.
    pub fn cast<U: Real>(&self) -> PcaModel<U> {
        PcaModel::new(self.record.clone())
    }

    /// Saves the model exactly. An old file at `path` stays whole until the new one is.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        FORMAT.save::<T>(path.as_ref(), &self.record)
    }

    /// Loads a model that was saved with the same `T`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        FORMAT.load::<T, _>(path.as_ref()).map(Self::new)
    }

    /// What [`save`](Self::save) would write.
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.encode::<T>(&self.record)
    }

    /// As [`load`](Self::load), from a file's contents.
    #[track_caller]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        FORMAT.parse::<T, _>(bytes).map(Self::new)
    }
}
