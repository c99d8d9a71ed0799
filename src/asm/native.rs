//! `--syntax native`: Intel's and Arm's own syntax, from disassemblers that read the listing's bytes.

use iced_x86::{DecoderOptions, Formatter, IntelFormatter};
use ingot_db::{Failure, Instruction, Listing, Platform, Result};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

pub(super) fn require_syntax(platform: Platform) -> Result<()> {
    match platform.arch {
        "amd64" | "arm64" => Ok(()),
        other => Err(Failure::setup(format!("--syntax native knows amd64 and arm64, not {other}"))),
    }
}

/// One of Go's instructions may become several. One that the disassembler does not know keeps Go's spelling.
pub(super) fn respell(listing: &mut Listing) {
    let Ok(body) = &mut listing.body else { return };
    let mut respelled = vec![Instruction { text: format!("{}:", listing.name), ..body.instructions[0].clone() }];
    for instruction in body.instructions.iter().filter(|instruction| instruction.size > 0) {
        let bytes = body.bytes(instruction);
        let pieces = match listing.target.arch {
            _ if instruction.text.contains("WORD ") => None,
            "amd64" => intel(bytes, instruction.offset),
            _ => arm(bytes),
        };
        let pieces = pieces.unwrap_or_else(|| vec![(instruction.size, instruction.text.clone())]);
        let (mut offset, end) = (instruction.offset, instruction.offset + instruction.size);
        for (size, text) in pieces {
            let jump = instruction.jump.filter(|_| offset + size == end);
            respelled.push(Instruction {
                offset,
                size,
                text: with_symbol(text, &instruction.text),
                jump,
                ..instruction.clone()
            });
            offset += size;
        }
    }
    body.instructions = respelled;
}

/// The bytes are not relocated yet, so only Go's text knows which symbol they mean.
fn with_symbol(native: String, go: &str) -> String {
    let Some((before, _)) = go.split_once("(SB)").filter(|_| native != go) else { return native };
    let operands = before.split_once(' ').map_or(before, |(_, operands)| operands);
    let is_short = |first: &str| !first.contains(['.', ':']) || first.starts_with("$(");
    let symbol = operands.split_once(", ").filter(|(first, _)| is_short(first)).map_or(operands, |(_, last)| last);
    match native.split(' ').next() {
        Some(mnemonic @ ("call" | "jmp" | "bl" | "b")) => format!("{mnemonic} {symbol}"),
        _ => format!("{native}  ; {}", symbol.trim_start_matches('$')),
    }
}

fn intel(bytes: &[u8], offset: u32) -> Option<Vec<(u32, String)>> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_show_branch_size(false);
    options.set_branch_leading_zeros(false);
    options.set_rip_relative_addresses(true);
    options.set_space_after_operand_separator(true);
    let spell = |instruction: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        (!instruction.is_invalid()).then(|| (instruction.len() as u32, text))
    };
    iced_x86::Decoder::with_ip(64, bytes, offset.into(), DecoderOptions::NONE).into_iter().map(spell).collect()
}

fn arm(bytes: &[u8]) -> Option<Vec<(u32, String)>> {
    let spell = |word| Some((4, InstDecoder::default().decode(&mut U8Reader::new(word)).ok()?.to_string()));
    bytes.chunks(4).map(spell).collect()
}
