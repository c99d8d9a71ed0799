use ingot_types::{Constant, Header};

use crate::{meaning, valid_package};

fn evaluate(expr: &str) -> (String, Constant) {
    match meaning(&valid_package(&format!("const c = {expr}")), "c") {
        Header::Const(ty, value) => (ty.to_string(), value),
        other => panic!("{expr} gave {other:?}"),
    }
}

#[test]
fn arithmetic_is_exact() {
    for (expr, expected) in [
        ("1 << 100 >> 98", "untyped int 4"),
        ("-7 / 2", "untyped int -3"),
        ("-7 % 2", "untyped int -1"),
        ("-7 >> 1", "untyped int -4"),
        ("7 / 2.0", "untyped float 3.5"),
        ("'a' + 1", "untyped rune 98"),
        ("^uint8(1)", "uint8 254"),
        ("^1 &^ 4", "untyped int -6"),
        ("1.0 << 3", "untyped int 8"),
        ("0.1 + 0.2 == 0.3", "untyped bool true"),
        ("float64(0.1) + 0.2 == 0.3", "untyped bool false"),
        ("(1 + 2i) * (3 - 1i) / 5", "untyped complex (1 + 1i)"),
        ("1e100000 / 1e99999 > 9.99", "untyped bool true"),
        ("min(3, 2.5, 'a')", "untyped float 2.5"),
        (r#"string(rune(233)) + "x""#, "string \"éx\""),
        ("len([...]int{4: 1, 2})", "int 6"),
        ("0x1.8p1 + 017i", "untyped complex (3 + 17i)"),
    ] {
        let (ty, value) = evaluate(expr);
        assert_eq!(format!("{ty} {value}"), expected, "{expr}");
    }
}

#[test]
fn floats_round_once_as_the_standard_parser_does() {
    let mut random = fastrand::Rng::with_seed(2);
    let edges = ["1.00000005960464477539062500001", "2.4703282292062328e-324", "2.4703282292062327e-324", "7.1e-46"];
    let edges = edges.into_iter().chain(["9007199254740993.0", "3.4028235677973366e38", "1.797693134862315807e308"]);
    let others = (0..600).map(|round| {
        let exponent = if round % 2 == 0 { random.i32(-345..300) } else { random.i32(-66..22) };
        format!("{}.{}e{exponent}", random.u64(..), random.u32(..))
    });
    for text in edges.map(String::from).chain(others) {
        let value = evaluate(&text).1;
        assert_eq!(value.to_f64().to_bits(), text.parse::<f64>().unwrap().to_bits(), "{text}");
        assert_eq!(value.to_f32().to_bits(), text.parse::<f32>().unwrap().to_bits(), "{text}");
    }
}

#[test]
fn bits_are_in_twos_complement() {
    assert_eq!(evaluate("-2").1.to_bits(), u64::MAX - 1);
    assert_eq!(evaluate("1<<64 - 1").1.to_bits(), u64::MAX);
}

#[test]
fn a_group_repeats_its_last_expression() {
    let env = valid_package("const (a, b uint8 = iota, 1 << iota; _, _; c, d)");
    assert!(matches!(meaning(&env, "d"), Header::Const(ty, value) if format!("{ty} {value}") == "uint8 4"));
}
