//! `--syntax native`: Intel's and Arm's own syntax, from disassemblers that read the listing's bytes.

use iced_x86::{DecoderOptions, Formatter, IntelFormatter, MemorySizeOptions};
use ingot_db::{Body, Failure, Instruction, Listing, Platform, Result};
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::InstDecoder;

pub(super) fn require_syntax(platform: Platform) -> Result<()> {
    match platform.arch {
        "amd64" | "arm64" => Ok(()),
        other => Err(Failure::setup(format!("--syntax native knows amd64 and arm64, not {other}"))),
    }
}

pub(super) fn respell(listing: &mut Listing) {
    let Ok(body) = &mut listing.body else { return };
    let mut respelled = vec![Instruction { text: format!("{}:", listing.name), ..body.instructions[0].clone() }];
    respelled.extend(body.instructions.iter().flat_map(|it| pieces(listing.target.arch, body, it)));
    body.instructions = respelled;
}

/// One of Go's instructions may become several. One that the disassembler does not know keeps Go's spelling.
pub(super) fn pieces(arch: &str, body: &Body, instruction: &Instruction) -> Vec<Instruction> {
    let texts = decode(arch, body, instruction, MemorySizeOptions::Default);
    let (mut offset, end) = (instruction.offset, instruction.offset + instruction.size);
    let piece = |(size, native): (u32, String)| {
        let text = match (symbol(&instruction.text).filter(|_| native != instruction.text), native.split(' ').next()) {
            (Some(symbol), Some(mnemonic)) if CALLS.contains(&mnemonic) => format!("{mnemonic} {symbol}"),
            (Some(symbol), _) => format!("{native}  ; {symbol}"),
            (None, _) => native,
        };
        offset += size;
        Instruction {
            offset: offset - size,
            size,
            text,
            jump: instruction.jump.filter(|_| offset == end),
            ..instruction.clone()
        }
    };
    texts.unwrap_or_else(|| vec![(instruction.size, instruction.text.clone())]).into_iter().map(piece).collect()
}

/// As LLVM's assembler reads them, each with the symbol that it means. `label` is where the instruction jumps.
pub(super) fn for_assembler(
    arch: &str,
    body: &Body,
    instruction: &Instruction,
    label: Option<String>,
) -> Vec<(String, Option<String>)> {
    let Some(texts) = decode(arch, body, instruction, MemorySizeOptions::Always) else {
        let bytes: Vec<String> = body.bytes(instruction).iter().map(|byte| format!("{byte:#04x}")).collect();
        return vec![(format!(".byte {}", bytes.join(", ")), Some(instruction.text.clone()))];
    };
    let (symbol, count) = (symbol(&instruction.text), texts.len());
    let spell = |(number, (_, text)): (usize, (u32, String))| {
        let (start, last) = text.rsplit_once(' ').unwrap_or((&text, ""));
        match (&label, symbol) {
            (Some(label), _) if number + 1 == count => (format!("{start} {label}"), None),
            (_, Some(symbol)) if CALLS.contains(&start) && !last.contains('[') => {
                let is_plain = symbol.chars().all(|letter| letter.is_ascii_alphanumeric() || "._".contains(letter));
                let quote = if is_plain { "" } else { "\"" };
                (format!("{start} {quote}{}{quote}", symbol.replace(['"', '\\'], "'")), None)
            }
            _ => (text.replace("$+", "#").replace("$-", "#-"), symbol.map(str::to_owned)),
        }
    };
    texts.into_iter().enumerate().map(spell).collect()
}

const CALLS: [&str; 4] = ["call", "jmp", "bl", "b"];

/// The bytes are not relocated yet, so only Go's text knows which symbol they mean.
fn symbol(go: &str) -> Option<&str> {
    let (before, _) = go.split_once("(SB)")?;
    let operands = before.split_once(' ').map_or(before, |(_, operands)| operands);
    let is_short = |first: &str| !first.contains(['.', ':']) || first.starts_with("$(");
    Some(
        operands
            .split_once(", ")
            .filter(|(first, _)| is_short(first))
            .map_or(operands, |(_, last)| last)
            .trim_start_matches('$'),
    )
}

/// Each piece's size and text.
fn decode(arch: &str, body: &Body, instruction: &Instruction, sizes: MemorySizeOptions) -> Option<Vec<(u32, String)>> {
    match arch {
        _ if instruction.size > 0 && instruction.text.contains("WORD ") => None,
        "amd64" => intel(body.bytes(instruction), instruction.offset, sizes),
        _ => arm(body.bytes(instruction)),
    }
}

fn intel(bytes: &[u8], offset: u32, sizes: MemorySizeOptions) -> Option<Vec<(u32, String)>> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_memory_size_options(sizes);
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
    let spell = |word| {
        let text = InstDecoder::default().decode(&mut U8Reader::new(word)).ok()?.to_string();
        // The disassembler calls a copy of one lane to all lanes `mov`, which Arm does not.
        let is_dup = text.starts_with("mov v") && text.ends_with(']') && text.matches('[').count() == 1;
        Some((4, if is_dup { text.replacen("mov", "dup", 1) } else { text }))
    };
    bytes.chunks(4).map(spell).collect()
}
