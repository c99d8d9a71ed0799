//! Compiles experiments into a program that needs no runtime, and runs it. It prints the bytes that they leave.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ingot_abi::{LINUX, Release};
use ingot_link::bare::{self, DATA_ADDRESS, Routine};
use ingot_ssa::{
    Aux, BlockId, CallFlags, CallInfo, FuncFlags, Function, Intern, Op, Pos, RuleSet, Signature, Site, Symbol, Ty,
    ValueId,
};
use ingot_targets::{Code, Family, Options, Selector, Traits, WHEN, encode, select};

use super::Experiment;

/// A wrong instruction may loop.
const PATIENCE: Duration = Duration::from_secs(60);
const ALIGN: usize = 32;

/// For each processor, in Go's assembly: `write(1, START, SIZE)`, and then `exit(0)`.
const EXITS: [(&str, &str); 7] = [
    (
        "x86_64",
        "MOVL $1, DI; MOVL $START, SI; MOVL $SIZE, DX; MOVL $1, AX; SYSCALL; MOVL $0, DI; MOVL $60, AX; SYSCALL",
    ),
    ("aarch64", "MOVD $1, R0; MOVD $START, R1; MOVD $SIZE, R2; MOVD $64, R8; SVC; MOVD $0, R0; MOVD $93, R8; SVC"),
    ("riscv64", "MOV $1, A0; MOV $START, A1; MOV $SIZE, A2; MOV $64, A7; ECALL; MOV $0, A0; MOV $93, A7; ECALL"),
    (
        "loongarch64",
        "MOVV $1, R4; MOVV $START, R5; MOVV $SIZE, R6; MOVV $64, R11; SYSCALL; MOVV $0, R4; MOVV $93, R11; SYSCALL",
    ),
    ("ppc64", "MOVD $1, R3; MOVD $START, R4; MOVD $SIZE, R5; SYSCALL $4; MOVD $0, R3; SYSCALL $1"),
    ("s390x", "MOVD $1, R2; MOVD $START, R3; MOVD $SIZE, R4; MOVD $4, R1; SYSCALL; MOVD $0, R2; MOVD $1, R1; SYSCALL"),
    (
        "mips64",
        "MOVV $1, R4; MOVV $START, R5; MOVV $SIZE, R6; MOVV $5001, R2; SYSCALL; MOVV $0, R4; MOVV $5058, R2; SYSCALL",
    ),
];

pub(crate) struct Bench {
    family: &'static Family,
    level: usize,
    selector: Selector,
    codes: Vec<Code>,
    bytes: Vec<u8>,
}

impl Bench {
    pub(crate) fn new(family: &'static Family, level: usize) -> Result<Self, String> {
        let target = family.variants[level].back_end;
        let mut vocabulary = Selector::vocabulary(target);
        vocabulary.site_helper("is_selected", move |site: &Site, value: ValueId| {
            let op = site.func[value].op;
            op == WHEN || target.machine().def(op).is_some_and(|def| def.traits.contains(Traits::FOLDED))
        });
        let files = [&[("", "(When x) && is_selected(x) => x"), target.rules()], target.shared_rules()].concat();
        let rules = RuleSet::load_all(&files, &vocabulary).map_err(|error| error.to_string())?;
        // Instructions are to run as they stand.
        let rules = rules.filtered(|rule| rule.nodes[0].op.is_some_and(|op| op <= WHEN));
        Ok(Self { family, level, selector: Selector::with_rules(target, rules), codes: Vec::new(), bytes: Vec::new() })
    }

    /// For the next experiment, which may reach this many bytes.
    #[cfg(test)]
    pub(crate) fn layout(&self, reach: usize) -> super::Layout {
        super::Layout { base: DATA_ADDRESS + self.bytes.len() as u64, reach }
    }

    /// The number of the experiment that has made [`run`](Self::run) fail.
    #[cfg(test)]
    pub(crate) fn first_that_fails(&mut self) -> usize {
        let codes = std::mem::take(&mut self.codes);
        let numbers: Vec<usize> = (0..codes.len()).collect();
        numbers.partition_point(|&last| {
            self.codes = codes[..=last].to_vec();
            self.run().is_ok()
        })
    }

    #[cfg(test)]
    pub(crate) fn next_name(&self) -> String {
        format!("experiment{}", self.codes.len())
    }

    fn compile(&self, func: Function) -> Result<Code, String> {
        let (options, target) = (Options { verify: false, poll: &|| {} }, self.family.variants[self.level].back_end);
        let selected = select(func, &self.selector, &options);
        selected.and_then(|selected| encode(&selected, target, &options)).map_err(|fault| fault.to_string())
    }

    /// Gives where its bytes start among those that [`run`](Self::run) gives.
    pub(crate) fn add(&mut self, experiment: &Experiment) -> Result<usize, String> {
        let start = self.bytes.len();
        let code = Some(self.compile(experiment.func.clone())?).filter(|code| code.relocs.is_empty());
        self.codes.push(code.ok_or("it refers to the runtime")?);
        self.bytes.extend_from_slice(&experiment.bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(ALIGN), 0);
        Ok(start)
    }

    fn exit(&self) -> Result<Vec<u8>, String> {
        let Family { arch, processor, variants, .. } = self.family;
        let text = EXITS.iter().find(|exit| processor.starts_with(exit.0)).map(|exit| exit.1);
        let dialect = ingot_asm::Dialect::new(LINUX, arch, variants[self.level].name, Release::OLDEST);
        let (text, dialect) = text.zip(dialect).ok_or_else(|| format!("nothing can be run on {arch}"))?;
        let text = text.replace("START", &DATA_ADDRESS.to_string()).replace("SIZE", &self.bytes.len().to_string());
        let text = format!("#include \"textflag.h\"\nTEXT exit(SB), NOSPLIT|NOFRAME, $0-0\n{text}\n");
        let source = ingot_asm::Source { path: "exit.s".into(), text: text.as_bytes().into() };
        let options = ingot_asm::Options { dialect, prefix: "main", defined: &[] };
        let file = ingot_asm::parse(source, &options, &mut ingot_asm::builtin_header);
        let code = file.functions.first().map(|function| ingot_asm::assemble(&function.text));
        let code = code.filter(|code| code.errors.is_empty() && file.errors.is_empty());
        code.map(|code| code.bytes).ok_or_else(|| format!("the exit for {arch} does not assemble"))
    }

    fn program(&self) -> Result<Vec<u8>, String> {
        let (signature, exit) = (Intern::new(Signature::default()), Symbol::func("exit"));
        let mut main = Function::new(Symbol::func("main"), signature, Pos::default());
        main.flags |= FuncFlags::NO_SPLIT;
        let mut memory = main.append(BlockId::ENTRY, Pos::default(), Op::EntryMemory, Ty::Mem, &[]);
        for callee in self.codes.iter().map(|code| code.symbol).chain([exit]) {
            memory = main.append(BlockId::ENTRY, Pos::default(), Op::Call, Ty::Mem, &[memory]);
            let call = CallInfo { callee: Some(callee), signature, leaks: None, flags: CallFlags::empty() };
            main[memory].aux = Aux::Call(Intern::new(call));
        }
        main.append(BlockId::ENTRY, Pos::default(), Op::Return, Ty::Void, &[memory]);
        let (main, exit_bytes) = (self.compile(main)?, self.exit()?);
        let codes = [&main].into_iter().chain(&self.codes);
        let routines = codes.map(|code| Routine { symbol: code.symbol, bytes: &code.bytes, relocs: &code.relocs });
        let routines: Vec<_> = routines.chain([Routine { symbol: exit, bytes: &exit_bytes, relocs: &[] }]).collect();
        bare::executable(self.family.arch, &routines, &self.bytes).map_err(|error| error.to_string())
    }

    pub(crate) fn run(&self) -> Result<Vec<u8>, String> {
        let program = self.program()?;
        let bytes = self.execute(&program).map_err(|error| match self.family.emulator() {
            Some(emulator) => format!("cannot run a program under {emulator}: {error}"),
            None => format!("cannot run a program: {error}"),
        })?;
        Some(bytes).filter(|bytes| bytes.len() == self.bytes.len()).ok_or_else(|| "the program was cut short".into())
    }

    fn execute(&self, program: &[u8]) -> std::io::Result<Vec<u8>> {
        let (folder, start) = (tempfile::tempdir()?, Instant::now());
        let [path, output] = ["program", "output"].map(|name| folder.path().join(name));
        fs::write(&path, program)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o700))?;
        let emulator = self.family.emulator();
        let mut command = Command::new(emulator.as_ref().map_or(path.as_os_str(), |emulator| emulator.as_ref()));
        command
            .args(emulator.map(|_| &path))
            .envs(self.family.variants[self.level].emulated_cpu.map(|cpu| ("QEMU_CPU", cpu)));
        command.current_dir(&folder).stdin(Stdio::null()).stdout(fs::File::create(&output)?).stderr(Stdio::null());
        let pause = || std::thread::sleep(Duration::from_millis(2));
        let mut child = loop {
            match command.spawn() {
                // Another thread's child holds the file open until it has started its own program.
                Err(error) if error.kind() == std::io::ErrorKind::ExecutableFileBusy && start.elapsed() < PATIENCE => {
                    pause()
                }
                other => break other?,
            }
        };
        while child.try_wait()?.is_none() && start.elapsed() < PATIENCE {
            pause();
        }
        _ = child.kill();
        let status = child.wait()?;
        if status.success() { fs::read(output) } else { Err(std::io::Error::other(status.to_string())) }
    }
}
