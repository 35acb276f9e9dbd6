//! The strips of whole columns that a GPU's group holds in registers while it factors a panel.

use crate::runtime::Capabilities;

/// A work-item holds `own_rows` rows of the strip's `cols` columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Strip {
    own_rows: usize,
    pub cols: usize,
}

impl Strip {
    /// The widest strip of `rows` that fits, if each row takes `spare_words` registers beside its elements.
    pub fn choose<T>(device: &Capabilities, rows: usize, spare_words: usize) -> Option<Self> {
        let own_rows = rows.div_ceil(device.group_size).next_power_of_two().max(4);
        // What is left once a step has the registers that it needs.
        let room = match device.registers {
            255.. => 160,
            128.. => 64,
            _ => 24,
        };
        let fits = |cols: &usize| own_rows * (cols * size_of::<T>() / 4 + spare_words) <= room;
        [8, 4, 2].into_iter().find(fits).filter(|_| !device.is_serial()).map(|cols| Self { own_rows, cols })
    }

    /// The most columns of a panel: about a strip for each core.
    pub fn panel_cols(self, device: &Capabilities) -> usize {
        (self.cols << device.cores.ilog2()).clamp(32, 256)
    }

    pub fn parameters(self) -> [(&'static str, usize); 2] {
        [("OWN_ROWS", self.own_rows), ("OWN_COLS", self.cols)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Variant;

    #[test]
    fn a_taller_strip_is_narrower_until_none_fits() {
        let gpu = Capabilities { registers: 255, ..Capabilities::example(Variant::NvidiaMma, 132) };
        let cols = |rows| Strip::choose::<f64>(&gpu, rows, 1).map(|strip| strip.cols);
        assert_eq!([1, 2048, 2049, 8192, 8193].map(cols), [Some(8), Some(8), Some(4), Some(2), None]);
        assert_eq!(Strip::choose::<f32>(&Capabilities::example(Variant::Cpu, 4), 2, 1), None);
    }
}
