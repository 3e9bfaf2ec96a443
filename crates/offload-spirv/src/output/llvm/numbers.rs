//! Arithmetic, comparisons and conversions. Each function gives the last instruction of its operation.

use super::writer::{Writer, type_name};
use crate::ir::{Estimate, FloatTest, Op, Rounding, Sign, Type, Value};

impl Writer<'_> {
    pub fn compute(&mut self, op: Op, ty: Type, args: &[Value]) -> String {
        if let Some(name) = binary_instruction(op) {
            return format!("{name} {}, {}", self.typed(args[0]), self.operand(args[1]));
        }
        if let Some(name) = intrinsic_name(op) {
            let kind = if ty.is_float() { 'f' } else { 'i' };
            let mut args = self.all_typed(args);
            // This says that the result for 0 is not poison.
            args.extend((op == Op::LeadingZeros).then(|| "i1 false".into()));
            return self.intrinsic(type_name(ty), &format!("{name}.{kind}{}", ty.bits()), &args);
        }
        match op {
            Op::MulHigh(sign) => self.high_product(sign, ty, args),
            Op::Div(sign) => self.divide(by_sign(sign, "sdiv", "udiv"), sign, args),
            Op::Rem(sign) => self.divide(by_sign(sign, "srem", "urem"), sign, args),
            Op::ShiftLeft => self.shift("shl", ty, args),
            Op::ShiftRight(sign) => self.shift(by_sign(sign, "ashr", "lshr"), ty, args),
            Op::FloatNegate => format!("fneg {}", self.typed(args[0])),
            Op::Select => format!("select {}", self.all_typed(args).join(", ")),
            _ => self.convert(op, args[0], ty),
        }
    }

    fn high_product(&mut self, sign: Sign, ty: Type, args: &[Value]) -> String {
        let (bits, extend) = (ty.bits(), by_sign(sign, "sext", "zext"));
        let wide = format!("i{}", 2 * bits);
        let [left, right] = [args[0], args[1]]
            .map(|factor| self.step(format!("{extend} {} to {wide}", self.typed(factor))));
        let product = self.step(format!("mul {wide} {left}, {right}"));
        let high = self.step(format!("lshr {wide} {product}, {bits}"));
        format!("trunc {wide} {high} to i{bits}")
    }

    /// Divides by 1 wherever LLVM's behaviour would be undefined.
    fn divide(&mut self, name: &str, sign: Sign, args: &[Value]) -> String {
        let ty = self.ty(args[0]);
        let (mut dividend, divisor) = (self.typed(args[0]), self.typed(args[1]));
        let known = self.kernel.function.constant(args[1]);
        let needs_no_division = known.is_some_and(|bits| ty == Type::I32 || bits.is_power_of_two());
        if sign == Sign::Unsigned && ty.bits() >= 32 && !needs_no_division {
            dividend = self.hide_sign_extension(args[0]);
        }
        if known.is_some_and(|bits| bits != 0 && bits != ty.mask()) {
            return format!("{name} {dividend}, {}", self.operand(args[1]));
        }
        let mut is_undefined = self.step(format!("icmp eq {divisor}, 0"));
        if sign == Sign::Signed {
            let least = ty.signed(1 << (ty.bits() - 1));
            let is_least = self.step(format!("icmp eq {dividend}, {least}"));
            let negates = self.step(format!("icmp eq {divisor}, -1"));
            let overflows = self.step(format!("and i1 {is_least}, {negates}"));
            is_undefined = self.step(format!("or i1 {is_undefined}, {overflows}"));
        }
        let ty = type_name(ty);
        let safe = self.step(format!("select i1 {is_undefined}, {ty} 1, {divisor}"));
        format!("{name} {dividend}, {safe}")
    }

    /// Before version 20, LLVM divides an unsigned number with fewer bits if it was extended from a signed one.
    /// This gives the same operand in a form that hides that, and that folds away if its top bit is known to be 0.
    fn hide_sign_extension(&mut self, value: Value) -> String {
        let (ty, operand) = (type_name(self.ty(value)), self.typed(value));
        let zero = self.hidden(ty, "0", 's');
        let top_bits = self.step(format!("ashr {operand}, {}", self.ty(value).bits() - 1));
        let zero = self.step(format!("and {zero}, {top_bits}"));
        let same = self.step(format!("xor {ty} {zero}, {}", self.operand(value)));
        format!("{ty} {same}")
    }

    /// Passes `operand` through empty assembly, in a scalar (`s`) or vector (`v`) register. Unlike
    /// `llvm.arithmetic.fence`, that never ends the compiler's process. The result has its type before it.
    fn hidden(&mut self, ty: &str, operand: &str, register: char) -> String {
        let assembly = format!("asm \"\", \"={register},0\"({ty} {operand})");
        let result = self.step(format!(
            "call {ty} {assembly} nounwind willreturn memory(none)"
        ));
        format!("{ty} {result}")
    }

    /// The hardware masks the count in the same way, so the mask mostly costs nothing.
    fn shift(&mut self, name: &str, ty: Type, args: &[Value]) -> String {
        let count = self.step(format!("and {}, {}", self.typed(args[1]), ty.bits() - 1));
        let shift = format!("{name} {}, {count}", self.typed(args[0]));
        // Clang's SPIR-V for a funnel shift by 0 shifts by the type's width less 0, and expects no bits to stay.
        if name == "ashr" || self.kernel.function[args[1]].op != Op::Sub {
            return shift;
        }
        let (shifted, ty_name) = (self.step(shift), type_name(ty));
        let fits = self.step(format!("icmp ult {}, {}", self.typed(args[1]), ty.bits()));
        format!("select i1 {fits}, {ty_name} {shifted}, {ty_name} 0")
    }

    fn convert(&mut self, op: Op, value: Value, ty: Type) -> String {
        let (from, to) = (self.typed(value), type_name(ty));
        let name = match op {
            Op::ToInteger(sign) => {
                let name = by_sign(sign, "fptosi", "fptoui");
                let poison_if_too_large = self.step(format!("{name} {from} to {to}"));
                return format!("freeze {to} {poison_if_too_large}");
            }
            Op::HalfToFloat => {
                let half = self.step(format!("bitcast {from} to half"));
                return format!("fpext half {half} to float");
            }
            Op::FloatToHalf => return self.round_to_half(value),
            Op::Extend(sign) => by_sign(sign, "sext", "zext"),
            Op::Truncate => "trunc",
            Op::ToFloat(sign) => by_sign(sign, "sitofp", "uitofp"),
            Op::FloatResize if ty == Type::F64 => "fpext",
            Op::FloatResize => "fptrunc",
            Op::CastSpace => "addrspacecast",
            _ if ty == Type::GENERIC => "inttoptr",
            _ if self.ty(value) == Type::GENERIC => "ptrtoint",
            _ => "bitcast",
        };
        format!("{name} {from} to {to}")
    }

    /// LLVM merges this with the operation before it. That is right for a sum or a product of halves. But it
    /// loses the sign of another product's zero, and before version 20 it rounds a quotient wrongly.
    fn round_to_half(&mut self, value: Value) -> String {
        let function = &self.kernel.function;
        let may_merge = matches!(
            function[value].op,
            Op::FloatAdd | Op::FloatSub | Op::FloatMul
        ) && (function[value].args.iter())
            .all(|&arg| function[arg].op == Op::HalfToFloat);
        let float = match may_merge {
            true => self.typed(value),
            false => self.hidden("float", &self.operand(value), 'v'),
        };
        let half = self.step(format!("fptrunc {float} to half"));
        format!("bitcast half {half} to i16")
    }
}

pub(super) fn by_sign(sign: Sign, signed: &'static str, unsigned: &'static str) -> &'static str {
    match sign {
        Sign::Signed => signed,
        Sign::Unsigned => unsigned,
    }
}

fn binary_instruction(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "add",
        Op::Sub => "sub",
        Op::Mul => "mul",
        Op::And => "and",
        Op::Or => "or",
        Op::Xor => "xor",
        Op::Equal => "icmp eq",
        Op::NotEqual => "icmp ne",
        Op::Less(sign) => by_sign(sign, "icmp slt", "icmp ult"),
        Op::LessEqual(sign) => by_sign(sign, "icmp sle", "icmp ule"),
        Op::FloatAdd => "fadd",
        Op::FloatSub => "fsub",
        Op::FloatMul => "fmul",
        Op::FloatDiv => "fdiv",
        Op::FloatCompare(FloatTest::Equal) => "fcmp oeq",
        Op::FloatCompare(FloatTest::Different) => "fcmp one",
        Op::FloatCompare(FloatTest::Less) => "fcmp olt",
        Op::FloatCompare(FloatTest::LessEqual) => "fcmp ole",
        Op::FloatCompare(FloatTest::Unordered) => "fcmp uno",
        _ => return None,
    })
}

/// The intrinsic whose operands and result all have one type, without the suffix for that type.
fn intrinsic_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Min(sign) => by_sign(sign, "smin", "umin"),
        Op::Max(sign) => by_sign(sign, "smax", "umax"),
        Op::CountOnes => "ctpop",
        Op::LeadingZeros => "ctlz",
        Op::FloatAbs => "fabs",
        Op::FloatMin => "minnum",
        Op::FloatMax => "maxnum",
        Op::Sqrt => "sqrt",
        Op::Round(Rounding::Nearest) => "rint",
        Op::Round(Rounding::TowardsZero) => "trunc",
        Op::Round(Rounding::Up) => "ceil",
        Op::Round(Rounding::Down) => "floor",
        Op::Fma => "fma",
        Op::MulAdd => "fmuladd",
        Op::Estimate(Estimate::Exp2) => "amdgcn.exp2",
        Op::Estimate(Estimate::Log2) => "amdgcn.log",
        // For AMD these two become the hardware's instruction, with the angle scaled as that needs.
        Op::Estimate(Estimate::Sin) => "sin",
        Op::Estimate(Estimate::Cos) => "cos",
        Op::Estimate(Estimate::Reciprocal) => "amdgcn.rcp",
        Op::Estimate(Estimate::Sqrt) => "amdgcn.sqrt",
        Op::Estimate(Estimate::ReciprocalSqrt) => "amdgcn.rsq",
        _ => return None,
    })
}
