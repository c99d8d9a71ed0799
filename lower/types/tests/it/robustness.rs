use ingot_types::Env;

use crate::{package, valid_package};

const SAMPLE: &str = "import \"unsafe\" ; const ( a , b = iota , 2.0 << 1 ; c , d ) ; type N interface { ~ int | float64 } ; \
    type L [ T any ] struct { next * L [ T ] ; v [ c ] T ; E } ; type E struct { error } ; type A = L [ int ] ; \
    func ( l * L [ T ] ) each ( y func ( T ) bool ) { for _ , v := range l . v { y ( v ) } } ; \
    func sum [ S ~ [ ] T , T N ] ( s S , more ... T ) ( t T ) { type X struct { t T } ; t += s [ 0 ] * 2 ; return X { t } . t } ; \
    var v , ok = map [ string ] A { \"k\" : { next : nil } } [ \"k\" ] ; var n = unsafe . Sizeof ( v ) + unsafe . Offsetof ( v . v ) ; \
    func f ( x any , ch chan int ) int { T : for e := range v . each { switch y := x . ( type ) { case int : return sum ( [ ] int { y , e } ) ; \
    default : continue T } } ; select { case i := <- ch : return min ( i , len ( make ( [ ] E , a ) [ 1 : ] ) ) } }";

#[test]
fn mutated_sources_are_either_valid_or_explained() {
    valid_package(SAMPLE);
    let words: Vec<&str> = SAMPLE.split_whitespace().collect();
    let names: Vec<&str> = words.iter().copied().filter(|word| word.starts_with(char::is_alphanumeric)).collect();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let mut mutant = words.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(3..mutant.len());
            match random.u8(..16) {
                0 => mutant.truncate(at.max(8)),
                1 => drop(mutant.remove(at)),
                2 => mutant.insert(at, words[random.usize(3..words.len())]),
                _ if names.contains(&mutant[at]) => mutant[at] = names[random.usize(1..names.len())],
                _ => {}
            }
        }
        let source = mutant.join(" ");
        let env = package(&source);
        let all_valid = env.decls("p").into_iter().all(|decl| env.checked(decl).is_valid());
        assert!(!env.errors("p").is_empty() || all_valid, "{source}");
    }
}

#[test]
fn generated_code_of_great_size_is_accepted() {
    let constants: String = (0..5_000).map(|index| format!("c{index};")).collect();
    let source = format!(
        "const (first = iota; {constants}); const text = \"\"{}; var table = [...]int{{{}}}
        func sum(x int) int {{ return x{} }}
        func pick(x int) int {{ {} {{ return 0 }} }}
        func calls() {{ T(nil){} }}; type T func() T
        var deep = {}1{}",
        "+ \"piece\"".repeat(100_000),
        "c7,".repeat(100_000),
        "+x".repeat(100_000),
        "if x > 0 { return 1 } else ".repeat(100_000),
        "()".repeat(100_000),
        "func() int { return ".repeat(5_000),
        "}()".repeat(5_000),
    );
    let checker = std::thread::Builder::new().stack_size(256 << 20).spawn(move || package(&source).errors("p"));
    assert_eq!(checker.unwrap().join().unwrap(), []);
}
