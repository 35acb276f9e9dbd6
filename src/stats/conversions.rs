//! What a fit must know of data that was not given in the type that it computes in.

use serde::{Deserialize, Serialize};

use crate::array::Real;

/// How some columns came to have their type. Over many batches, both can hold.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Conversion {
    /// From f32, so they have only its digits.
    pub is_widened: bool,
    /// To f32, so they have lost some.
    pub is_narrowed: bool,
}

impl Conversion {
    pub fn or(self, other: Self) -> Self {
        Self { is_widened: self.is_widened || other.is_widened, is_narrowed: self.is_narrowed || other.is_narrowed }
    }

    /// The spacing of the coarsest type that the columns, now `T`, have had.
    pub fn epsilon<T: Real>(self) -> f64 {
        if self.is_widened { f32::EPSILON.into() } else { T::epsilon().into_f64() }
    }
}

/// A change here needs a new version of the moments' format.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Conversions {
    pub features: Conversion,
    pub targets: Conversion,
    pub weights: Conversion,
}

impl Conversions {
    pub const WIDENED: Self = {
        let widened = Conversion { is_widened: true, is_narrowed: false };
        Self { features: widened, targets: widened, weights: widened }
    };

    pub fn or(self, other: Self) -> Self {
        Self {
            features: self.features.or(other.features),
            targets: self.targets.or(other.targets),
            weights: self.weights.or(other.weights),
        }
    }
}
