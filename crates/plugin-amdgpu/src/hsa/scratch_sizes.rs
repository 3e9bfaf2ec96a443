//! How much scratch memory ROCr needs for a launch. It holds the work-items' stacks and spilled registers.
//!
//! ROCr first asks for enough to fill the GPU with waves. If there is not that much, it runs fewer
//! waves at a time, down to about one group on each compute unit.

/// How many waves of one compute unit can have scratch memory at once.
const WAVES_PER_UNIT: u64 = 32;
/// A wave's scratch memory is a multiple of this.
const WAVE_ALIGNMENT: u64 = 1024;
/// ROCr sets this much aside when it starts, on a GPU that has eight times as much.
const RESERVED_BYTES: u64 = 140 << 20;

/// The properties of a GPU that decide the size of its scratch memory.
#[derive(Clone, Copy, Debug)]
pub struct ScratchSizes {
    pub memory_bytes: u64,
    pub wave_items: u32,
    pub compute_units: u32,
    pub shader_engines: u32,
    /// The chiplets (XCCs) among which the engines are divided.
    pub chiplets: u32,
    /// From gfx12 on, each chiplet can address twice as much scratch memory.
    pub has_large_window: bool,
}

impl ScratchSizes {
    fn wave_bytes(&self, private_bytes: u32) -> u64 {
        (u64::from(private_bytes) * u64::from(self.wave_items)).next_multiple_of(WAVE_ALIGNMENT)
    }

    /// Whether ROCr's reserve is enough for every launch whose work-items take `private_bytes` each.
    pub fn fits_reserve(&self, private_bytes: u32) -> bool {
        let units = (self.compute_units).next_multiple_of(self.shader_engines.max(1));
        let most = self.wave_bytes(private_bytes) * u64::from(units) * WAVES_PER_UNIT;
        most == 0 || (most <= RESERVED_BYTES && self.memory_bytes > 8 * RESERVED_BYTES)
    }

    /// The most scratch memory that the GPU can address.
    pub fn window_bytes(&self) -> u64 {
        u64::from(self.chiplets.max(1)) << if self.has_large_window { 33 } else { 32 }
    }

    /// The least with which ROCr runs `groups` groups of `group_items`, which is not 0.
    pub fn least_bytes(&self, private_bytes: u32, groups: u64, group_items: u32) -> u64 {
        let engines = u64::from(self.shader_engines.max(1));
        let group_waves = u64::from(group_items.div_ceil(self.wave_items.max(1)));
        // GPUs with short waves give each engine 256 work-items, or 16 groups, before the next.
        let least_per_engine = match self.wave_items {
            32 => 256_u32.div_ceil(group_items).min(16).into(),
            _ => 1,
        };
        let per_engine = groups.div_ceil(engines).max(least_per_engine);
        let all_waves = per_engine.saturating_mul(engines * group_waves);

        let chiplet_engines = (engines / u64::from(self.chiplets.max(1))).max(1);
        let unit_waves = match group_waves.is_multiple_of(chiplet_engines) {
            true => chiplet_engines,
            false => group_waves,
        };
        all_waves.min(unit_waves * u64::from(self.compute_units)) * self.wave_bytes(private_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::ScratchSizes;

    const MI210: ScratchSizes = ScratchSizes {
        memory_bytes: 64 << 30,
        wave_items: 64,
        compute_units: 104,
        shader_engines: 8,
        chiplets: 1,
        has_large_window: false,
    };

    #[test]
    fn a_launch_needs_its_own_waves_or_a_few_on_each_unit() {
        let mebibytes = |groups, items| MI210.least_bytes(16 << 10, groups, items) >> 20;
        assert_eq!(mebibytes(1, 1), 8);
        assert_eq!(mebibytes(u64::MAX, 256), 4 * 104);
        assert_eq!(mebibytes(1000, 1024), 8 * 104);
        assert!(MI210.least_bytes(131_056, 1000, 1024) > MI210.window_bytes());
    }

    #[test]
    fn a_small_gpu_has_no_reserve() {
        assert!(MI210.fits_reserve(512) && !MI210.fits_reserve(1024));
        let small = ScratchSizes {
            memory_bytes: 512 << 20,
            ..MI210
        };
        assert!(small.fits_reserve(0) && !small.fits_reserve(16));
    }
}
