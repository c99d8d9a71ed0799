//! Says of each loop that it is vectorized, or what stopped that.

use ingot_lower::declaration_of;
use ingot_opt::explain::{Obstacle, Verdict};
use ingot_queries::pipeline::trace::Traced;
use ingot_queries::view::View;
use ingot_ssa::Op;

use crate::explain::own_places;
use crate::explain::spot::Spot;
use crate::marks::Loop;

pub(super) fn describe_all(view: View, traced: &Traced) -> Vec<Loop> {
    let mut loops: Vec<Loop> =
        traced.control.loops.iter().filter_map(|verdict| describe(view, traced, verdict)).collect();
    loops.sort_by_key(|it| it.line);
    loops.dedup();
    loops
}

fn describe(view: View, traced: &Traced, verdict: &Verdict) -> Option<Loop> {
    let mut outer_lines: Vec<u32> = own_places(view, traced, &verdict.place).iter().map(|place| place.0).collect();
    let line = outer_lines.pop()?;
    let subject = match verdict.place.0.last() {
        Some(&(callee, _)) if declaration_of(callee) != declaration_of(traced.code.symbol) => {
            format!("the loop inlined from {callee}")
        }
        _ => "the loop".into(),
    };
    let message = match verdict.outcome {
        Ok(trips) => format!("{subject} is vectorized, {trips} trips to a vector"),
        Err(obstacle) => {
            let culprit = verdict.culprit.as_ref().and_then(|trail| Spot::last(view, trail));
            let place = culprit.map(|spot| format!(" (`{}` at {})", spot.excerpt().quote(spot.node), spot.place()));
            format!("{subject} is not vectorized: {}{}", in_words(obstacle), place.unwrap_or_default())
        }
    };
    Some(Loop { line, vectorized: verdict.outcome.is_ok(), message, outer_lines })
}

fn in_words(obstacle: Obstacle) -> String {
    let words = match obstacle {
        Obstacle::NoVectorUnit => "ingot makes vector code only for amd64 and arm64",
        Obstacle::TurnedOff => "its function is marked `//go:novectorize`, `nosplit`, `norace` or `systemstack`",
        Obstacle::NoCounter => "no variable steps by a constant on each trip",
        Obstacle::UnknownTrips => "no test of a counter against a fixed limit tells how many trips are left",
        Obstacle::TooLarge => "it is too large",
        Obstacle::InnerLoop => "it has another loop in it",
        Obstacle::Call => "it makes a call",
        Obstacle::NoElements => "it reads and writes no elements",
        Obstacle::Pointers => "it handles pointers, which vectors never hold",
        Obstacle::Scattered => "an address does not step by a constant",
        Obstacle::Stride(0) => "every trip stores to the same place; keep the value in a local variable",
        Obstacle::Stride(bytes) => {
            return format!("an access moves by {} bytes on each trip, and vectors cannot skip the rest", bytes.abs());
        }
        Obstacle::Check => "whether a check fails does not follow from the counters",
        Obstacle::ConditionalLoad => "only some trips make a load that could be out of range; load before the branch",
        Obstacle::ConditionalStore => "only some trips store, and the others may not write; store on every path",
        Obstacle::Dependence => "what one trip stores is read or overwritten too soon after",
        Obstacle::ManyOverlaps => "too many of its accesses might overlap",
        Obstacle::Carried => {
            "a variable goes from trip to trip that is not a counter, nor a total that nothing else reads"
        }
        Obstacle::FloatOrder => "a float goes from trip to trip, and another order could give another result",
        Obstacle::Operation(op) => return lacking(op),
        Obstacle::Unprofitable { vector, scalar } => {
            return format!("vectors would take {vector} operations for the trips that now take {scalar}");
        }
        Obstacle::Short { trips, needed } => {
            return format!("it makes at most {trips} trips, and vectors would pay from {needed}");
        }
        _ => "the vectorizer cannot handle it",
    };
    words.into()
}

fn lacking(op: Op) -> String {
    let what = match op {
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => "integer division",
        Op::UMulHigh | Op::SMulHigh => "the upper half of a product, which division by a constant needs",
        Op::Shl | Op::UShr | Op::SShr | Op::ShlBounded | Op::UShrBounded | Op::SShrBounded => {
            "a shift by a count that varies"
        }
        Op::Move | Op::Zero | Op::SlotDef => "copying or clearing a whole struct or array",
        Op::JumpTable => "a jump by table",
        Op::KeepAlive => "keeping a value alive",
        Op::VEq | Op::VSGt => "comparing numbers of 64 bits",
        Op::VFFloor | Op::VFCeil | Op::VFTrunc | Op::VFRoundEven | Op::FRound => "rounding a float",
        Op::VFMulAdd => "a fused multiplication and addition",
        Op::SIntToFloat | Op::UIntToFloat | Op::FloatToUInt | Op::VSIntToFloat | Op::VFloatToSInt => {
            "this conversion between integers and floats"
        }
        _ => op.generic_info().map_or("one of its operations", |info| info.name),
    };
    let whose = if op.is_vector() { "this target has" } else { "there is" };
    format!("{whose} no vector operation for {what}")
}
