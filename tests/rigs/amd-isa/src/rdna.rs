//! Rewriting RDNA 3's instructions as those that the tables in `isa` know.
//!
//! RDNA 3 renamed most instructions that it shares with gfx942, and changed the operands of a few.
//! Instructions that only RDNA 3 has keep their names, and have their own lines in the tables.

use crate::wave::HELD_RESULT;

/// Parts of mnemonics, each with what gfx942 has in its place. They apply in this order.
const RENAMED: &[(&str, &str)] = &[
    ("_nc_", "_"),
    ("v_add_co_ci_", "v_addc_co_"),
    ("v_sub_co_ci_", "v_subb_co_"),
    ("v_subrev_co_ci_", "v_subbrev_co_"),
    ("_and_not1_", "_andn2_"),
    ("_or_not1_", "_orn2_"),
    ("s_ctz_i32_", "s_ff1_i32_"),
    ("s_clz_i32_u", "s_flbit_i32_b"),
    ("s_cls_i32", "s_flbit_i32"),
    ("v_ctz_i32_b32", "v_ffbl_b32"),
    ("v_clz_i32_u32", "v_ffbh_u32"),
    ("v_cls_i32", "v_ffbh_i32"),
    ("v_cvt_floor_", "v_cvt_flr_"),
    ("v_cvt_nearest_", "v_cvt_rpi_"),
    ("v_cvt_pk_rtz_", "v_cvt_pkrtz_"),
    ("v_dot2acc_", "v_dot2c_"),
    // Every kind of memory takes the names that gfx942 has for LDS.
    ("_2addr_stride64", "2st64"),
    ("_2addr", "2"),
    ("_storexchg", "_wrxchg"),
    ("_cmpstore", "_cmpst"),
    ("_atomic_swap", "_wrxchg"),
    ("_atomic_cmpswap", "_cmpst"),
    ("_atomic_", "_"),
    ("_load", "_read"),
    ("_store", "_write"),
];

fn rename(mnemonic: &str) -> String {
    if mnemonic.starts_with("s_load_b") {
        return "s_load_dword".into();
    }
    let renamed = (RENAMED.iter()).fold(mnemonic.to_owned(), |name, (new, old)| {
        name.replacen(new, old, 1)
    });
    // `global_load_d16_hi_u8` has its type last, where `ds_load_u8_d16_hi` has it first.
    match renamed.rsplit_once('_') {
        Some((start, kind))
            if let Some((stem, half)) = start.split_once("_d16")
                && !stem.starts_with("ds_") =>
        {
            let is_load = stem.ends_with("read");
            let kind = if is_load && kind == "b16" {
                "u16"
            } else {
                kind
            };
            format!("{stem}_{kind}_d16{half}")
        }
        _ => renamed,
    }
}

/// The instructions that, run in order, do what the one with this `text` does.
pub fn rewrite(text: &str) -> Vec<String> {
    match text.split_once(" :: ") {
        Some((first, second)) => rewrite_pair(first, second),
        None => vec![rewrite_single(text)],
    }
}

fn rewrite_single(text: &str) -> String {
    let (mnemonic, rest) = text.split_once(' ').unwrap_or((text, ""));
    let mnemonic = rename(mnemonic);
    let is_dpp = rest.contains("row_mask") || rest.contains("dpp8");
    if let Some(comparison) = mnemonic.strip_prefix("v_cmpx_")
        && !is_dpp
    {
        return format!("v_cmp_{comparison} exec, {rest}");
    }
    if mnemonic.starts_with("ds_cmpst") {
        // The new value comes before the expected one, where gfx942 has it after.
        let mut words: Vec<&str> = rest.split([' ', ',']).filter(|it| !it.is_empty()).collect();
        let first = 1 + usize::from(mnemonic.contains("_rtn"));
        words.swap(first, first + 1);
        return format!("{mnemonic} {}", words.join(" "));
    }
    match (&*mnemonic, rest.split_once(", ")) {
        ("s_sendmsg", _) if rest == "sendmsg(MSG_DEALLOC_VGPRS)" => "s_nop 0".into(),
        ("s_sendmsg_rtn_b64", Some((result, "sendmsg(MSG_RTN_GET_REALTIME)"))) => {
            format!("s_memrealtime {result}")
        }
        _ => format!("{mnemonic} {rest}"),
    }
}

/// One half of a dual instruction, with all of its sources written out.
struct Operation<'a> {
    mnemonic: String,
    destination: &'a str,
    sources: Vec<&'a str>,
}

impl<'a> Operation<'a> {
    fn parse(text: &'a str) -> Self {
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty());
        let mnemonic = rename(&words.next().unwrap_or("").replace("_dual", ""));
        let destination = words.next().unwrap_or("");
        let implicit = match &*mnemonic {
            "v_cndmask_b32" => Some("vcc_lo"),
            "v_fmac_f32" | "v_dot2c_f32_f16" => Some(destination),
            _ => None,
        };
        Self {
            mnemonic,
            destination,
            sources: words.chain(implicit).collect(),
        }
    }

    fn text(&self, destination: &str) -> String {
        format!(
            "{} {destination}, {}",
            self.mnemonic,
            self.sources.join(", ")
        )
    }
}

/// Both halves of a dual instruction read their sources before either writes.
fn rewrite_pair(first: &str, second: &str) -> Vec<String> {
    let [first, second] = [first, second].map(Operation::parse);
    let last = second.text(second.destination);
    if !second.sources.contains(&first.destination) {
        return vec![first.text(first.destination), last];
    }
    let held = format!("v{HELD_RESULT}");
    let release = format!("v_mov_b32 {}, {held}", first.destination);
    vec![first.text(&held), last, release]
}
