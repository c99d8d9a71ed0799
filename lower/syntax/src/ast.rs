//! The kinds of node in a [`Tree`](crate::Tree). All are small and `Copy`; children are ids and lists of ids.

use crate::{List, NodeId, Text, Ustr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Expr(Expr),
    Stmt(Stmt),
    Field(Field),
    Clause(Clause),
    Spec(Spec),
    /// A closing brace, which has a line of its own.
    Brace,
}

/// An expression or a type. Declared names and labels are [`Expr::Name`] nodes too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// Stands where a syntax error was reported.
    Bad,
    Name(Ustr),
    Literal(Literal),
    /// `T{...}`; `ty` is absent in an inner literal that elides it.
    Composite {
        ty: Option<NodeId>,
        elements: List,
        close: NodeId,
    },
    /// Only an element of a composite literal.
    KeyValue {
        key: NodeId,
        value: NodeId,
    },
    /// `ty` is an [`Expr::FuncType`] and `body` a [`Stmt::Block`].
    FuncLit {
        ty: NodeId,
        body: NodeId,
    },
    Paren(NodeId),
    /// `base.name`, where `name` is an [`Expr::Name`].
    Selector {
        base: NodeId,
        name: NodeId,
    },
    /// An index or an instantiation.
    Index {
        base: NodeId,
        indices: List,
    },
    Slice {
        base: NodeId,
        low: Option<NodeId>,
        high: Option<NodeId>,
        max: Option<NodeId>,
    },
    /// `base.(ty)`; `ty` is absent in a stray `x.(type)`, which is an error.
    Assert {
        base: NodeId,
        ty: Option<NodeId>,
    },
    /// A call, conversion or use of a builtin. `spread` is a final `...`.
    Call {
        callee: NodeId,
        args: List,
        spread: bool,
    },
    /// Includes pointer types, as [`UnaryOp::Deref`].
    Unary {
        op: UnaryOp,
        operand: NodeId,
    },
    Binary {
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
    },
    /// `len` is absent in `[...]T`.
    ArrayType {
        len: Option<NodeId>,
        elem: NodeId,
    },
    SliceType(NodeId),
    /// `...T`, the type of a final parameter.
    Variadic(NodeId),
    MapType {
        key: NodeId,
        value: NodeId,
    },
    ChanType {
        dir: ChanDir,
        elem: NodeId,
    },
    /// Lists of [`Field`].
    FuncType {
        params: List,
        results: List,
    },
    /// A list of [`Field`]; embedded ones have no name.
    StructType(List),
    /// A list of [`Field`]; methods have a name, embedded elements none.
    InterfaceType(List),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    Int(u64),
    /// The digits, with any base prefix and without underscores, of an integer that needs more than 64 bits.
    BigInt(Text),
    /// The spelling in lower case, without underscores.
    Float(Text),
    /// As `Float`, and without the `i`.
    Imaginary(Text),
    Rune(u32),
    /// The bytes, with escapes decoded.
    String(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ChanDir {
    Both,
    Send,
    Receive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Plus,
    Neg,
    /// `!`
    Not,
    /// `^`
    Complement,
    Deref,
    Address,
    Receive,
    /// `~`, valid only in a constraint.
    Tilde,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    LogicalOr,
    LogicalAnd,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Add,
    Sub,
    Or,
    Xor,
    Mul,
    Div,
    Rem,
    And,
    AndNot,
    Shl,
    Shr,
}

impl UnaryOp {
    pub fn symbol(self) -> &'static str {
        ["+", "-", "!", "^", "*", "&", "<-", "~"][self as usize]
    }
}

impl BinaryOp {
    pub fn symbol(self) -> &'static str {
        ["||", "&&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "|", "^", "*", "/", "%", "&", "&^", "<<", ">>"]
            [self as usize]
    }

    /// From 1 for `||` to 5 for `*`.
    pub fn precedence(self) -> u8 {
        match self {
            Self::LogicalOr => 1,
            Self::LogicalAnd => 2,
            Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge => 3,
            Self::Add | Self::Sub | Self::Or | Self::Xor => 4,
            _ => 5,
        }
    }

    pub fn is_comparison(self) -> bool {
        self.precedence() == 3
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}

/// One parameter, result, type parameter, struct field or interface element. In `a, b T` both fields share `ty`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub name: Option<NodeId>,
    pub ty: NodeId,
    /// A string literal.
    pub tag: Option<NodeId>,
}

/// Every `body` and `then` that is one id is a [`Stmt::Block`], and every `close` a [`Node::Brace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stmt {
    Empty,
    Expr(NodeId),
    Send {
        channel: NodeId,
        value: NodeId,
    },
    /// `target++` with [`BinaryOp::Add`], `target--` with [`BinaryOp::Sub`].
    IncDec {
        op: BinaryOp,
        target: NodeId,
    },
    /// `targets = values`, or `:=` if `define`.
    Assign {
        targets: List,
        values: List,
        define: bool,
    },
    /// `target op= value`
    OpAssign {
        op: BinaryOp,
        target: NodeId,
        value: NodeId,
    },
    /// A list of [`Spec`].
    Decl(List),
    Labeled {
        label: NodeId,
        stmt: NodeId,
    },
    Go(NodeId),
    Defer(NodeId),
    Return(List),
    Break(Option<NodeId>),
    Continue(Option<NodeId>),
    Goto(NodeId),
    Fallthrough,
    Block {
        stmts: List,
        close: NodeId,
    },
    /// `otherwise` is a block or another `If`.
    If {
        init: Option<NodeId>,
        cond: NodeId,
        then: NodeId,
        otherwise: Option<NodeId>,
    },
    For {
        init: Option<NodeId>,
        cond: Option<NodeId>,
        post: Option<NodeId>,
        body: NodeId,
    },
    /// `for targets := range subject`, with zero to two targets.
    Range {
        targets: List,
        define: bool,
        subject: NodeId,
        body: NodeId,
    },
    Switch {
        init: Option<NodeId>,
        tag: Option<NodeId>,
        clauses: List,
        close: NodeId,
    },
    /// `switch init; binding := subject.(type)`
    TypeSwitch {
        init: Option<NodeId>,
        binding: Option<NodeId>,
        subject: NodeId,
        clauses: List,
        close: NodeId,
    },
    Select {
        clauses: List,
        close: NodeId,
    },
}

/// A `case`, or `default` if `cases` is empty. In a `select`, `cases` is one statement: `Send`, `Expr` or `Assign`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    pub cases: List,
    pub body: List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spec {
    /// If `repeated`, `ty` and `values` are the nodes of an earlier line of the group.
    Const {
        names: List,
        ty: Option<NodeId>,
        values: List,
        iota: u32,
        repeated: bool,
    },
    Var {
        names: List,
        ty: Option<NodeId>,
        values: List,
    },
    /// `type_params` is a list of [`Field`].
    Type {
        name: NodeId,
        type_params: List,
        alias: bool,
        ty: NodeId,
    },
}

/// What a tree declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Decl {
    #[default]
    Bad,
    /// A `const`, `var` or `type` declaration: a list of [`Spec`].
    Specs(List),
    Func(FuncDecl),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FuncDecl {
    /// Its anchor is the line that gc gives the function.
    pub name: NodeId,
    /// A [`Field`].
    pub receiver: Option<NodeId>,
    /// A list of [`Field`].
    pub type_params: List,
    /// An [`Expr::FuncType`].
    pub ty: NodeId,
    pub body: Option<NodeId>,
    pub pragmas: Pragmas,
}

bitflags::bitflags! {
    /// The `//go:` directives before a function.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Pragmas: u32 {
        const NOINLINE = 1;
        const NOSPLIT = 1 << 1;
        const NOESCAPE = 1 << 2;
        const NORACE = 1 << 3;
        const NOCHECKPTR = 1 << 4;
        const UINTPTRESCAPES = 1 << 5;
        const UINTPTRKEEPALIVE = 1 << 6;
        const CGO_UNSAFE_ARGS = 1 << 7;
        const SYSTEMSTACK = 1 << 8;
        const NOWRITEBARRIER = 1 << 9;
        const NOWRITEBARRIERREC = 1 << 10;
        const YESWRITEBARRIERREC = 1 << 11;
        const NOINTERFACE = 1 << 12;
        const REGISTERPARAMS = 1 << 13;
        /// ingot's own. gc ignores it.
        const NOVECTORIZE = 1 << 14;
    }
}

/// One `//go:embed` line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Embed {
    /// The [`Spec::Var`] that follows it.
    pub spec: NodeId,
    /// Stands for the comment itself.
    pub comment: NodeId,
    pub patterns: Vec<String>,
}
