//! The one table of abbreviations that all units share. Whoever writes an entry follows the order of its row.

use gimli::constants::*;

use super::Out;
use crate::order::Order;

// Go's own attributes.
const KIND: (DwAt, DwForm) = (DwAt(0x2900), DW_FORM_data1);
const KEY: (DwAt, DwForm) = (DwAt(0x2901), DW_FORM_ref_addr);
const ELEMENT: (DwAt, DwForm) = (DwAt(0x2902), DW_FORM_ref_addr);
const IS_EMBEDDED: (DwAt, DwForm) = (DwAt(0x2903), DW_FORM_flag);
/// It is an offset, but delve takes only this form.
const DESCRIPTOR: (DwAt, DwForm) = (DwAt(0x2904), DW_FORM_addr);
const PACKAGE_NAME: (DwAt, DwForm) = (DwAt(0x2905), DW_FORM_string);
const CLOSURE_OFFSET: (DwAt, DwForm) = (DwAt(0x2907), DW_FORM_udata);

const NAME: (DwAt, DwForm) = (DW_AT_name, DW_FORM_string);
const TYPE: (DwAt, DwForm) = (DW_AT_type, DW_FORM_ref_addr);
const SIZE: (DwAt, DwForm) = (DW_AT_byte_size, DW_FORM_udata);
const FILE: (DwAt, DwForm) = (DW_AT_decl_file, DW_FORM_udata);
const LINE: (DwAt, DwForm) = (DW_AT_decl_line, DW_FORM_udata);
const START: (DwAt, DwForm) = (DW_AT_low_pc, DW_FORM_addr);
const LENGTH: (DwAt, DwForm) = (DW_AT_high_pc, DW_FORM_udata);
const RANGES: (DwAt, DwForm) = (DW_AT_ranges, DW_FORM_sec_offset);
const ORIGIN: (DwAt, DwForm) = (DW_AT_abstract_origin, DW_FORM_ref_addr);
/// Takes the room of an origin, and means nothing.
const NO_ORIGIN: (DwAt, DwForm) = (DW_AT_hi_user, DW_FORM_data4);
const CALL_FILE: (DwAt, DwForm) = (DW_AT_call_file, DW_FORM_udata);
const CALL_LINE: (DwAt, DwForm) = (DW_AT_call_line, DW_FORM_udata);
const FRAME_BASE: (DwAt, DwForm) = (DW_AT_frame_base, DW_FORM_exprloc);
const EXTERNAL: (DwAt, DwForm) = (DW_AT_external, DW_FORM_flag_present);
const TRAMPOLINE: (DwAt, DwForm) = (DW_AT_trampoline, DW_FORM_flag_present);
const IS_RESULT: (DwAt, DwForm) = (DW_AT_variable_parameter, DW_FORM_flag);
const LOCATION: (DwAt, DwForm) = (DW_AT_location, DW_FORM_exprloc);
const LOCATIONS: (DwAt, DwForm) = (DW_AT_location, DW_FORM_sec_offset);
const LANGUAGE: (DwAt, DwForm) = (DW_AT_language, DW_FORM_data1);
const FOLDER: (DwAt, DwForm) = (DW_AT_comp_dir, DW_FORM_string);
const PRODUCER: (DwAt, DwForm) = (DW_AT_producer, DW_FORM_string);

macro_rules! table {
    ($($name:ident: $tag:ident, $children:ident, [$($attribute:expr),*];)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(crate) enum Abbreviation { $($name,)* }

        const TABLE: &[(DwTag, DwChildren, &[(DwAt, DwForm)])] = &[$(($tag, $children, &[$($attribute),*]),)*];
    };
}

table! {
    Unit: DW_TAG_compile_unit, DW_CHILDREN_yes,
        [NAME, LANGUAGE, FOLDER, PRODUCER, PACKAGE_NAME, (DW_AT_stmt_list, DW_FORM_sec_offset), RANGES];
    UnitWithoutCode: DW_TAG_compile_unit, DW_CHILDREN_yes, [NAME, LANGUAGE, FOLDER, PRODUCER, PACKAGE_NAME];
    Padding: DW_TAG_dwarf_procedure, DW_CHILDREN_no, [(DW_AT_const_value, DW_FORM_block4)];

    FunctionWithOrigin: DW_TAG_subprogram, DW_CHILDREN_yes,
        [ORIGIN, NAME, START, LENGTH, FRAME_BASE, FILE, LINE, EXTERNAL];
    Function: DW_TAG_subprogram, DW_CHILDREN_yes,
        [NO_ORIGIN, NAME, START, LENGTH, FRAME_BASE, FILE, LINE, EXTERNAL];
    BareFunctionWithOrigin: DW_TAG_subprogram, DW_CHILDREN_no,
        [ORIGIN, NAME, START, LENGTH, FRAME_BASE, FILE, LINE, EXTERNAL];
    BareFunction: DW_TAG_subprogram, DW_CHILDREN_no,
        [NO_ORIGIN, NAME, START, LENGTH, FRAME_BASE, FILE, LINE, EXTERNAL];
    WrapperWithOrigin: DW_TAG_subprogram, DW_CHILDREN_yes,
        [ORIGIN, NAME, START, LENGTH, FRAME_BASE, FILE, LINE, TRAMPOLINE];
    Wrapper: DW_TAG_subprogram, DW_CHILDREN_yes,
        [NO_ORIGIN, NAME, START, LENGTH, FRAME_BASE, FILE, LINE, TRAMPOLINE];
    BareWrapperWithOrigin: DW_TAG_subprogram, DW_CHILDREN_no,
        [ORIGIN, NAME, START, LENGTH, FRAME_BASE, FILE, LINE, TRAMPOLINE];
    BareWrapper: DW_TAG_subprogram, DW_CHILDREN_no,
        [NO_ORIGIN, NAME, START, LENGTH, FRAME_BASE, FILE, LINE, TRAMPOLINE];
    InlinedFunction: DW_TAG_subprogram, DW_CHILDREN_no, [NAME, (DW_AT_inline, DW_FORM_data1), EXTERNAL];
    Call: DW_TAG_inlined_subroutine, DW_CHILDREN_yes, [START, LENGTH, ORIGIN, CALL_FILE, CALL_LINE];
    CallWithRanges: DW_TAG_inlined_subroutine, DW_CHILDREN_yes, [RANGES, ORIGIN, CALL_FILE, CALL_LINE];
    BareCall: DW_TAG_inlined_subroutine, DW_CHILDREN_no, [START, LENGTH, ORIGIN, CALL_FILE, CALL_LINE];
    BareCallWithRanges: DW_TAG_inlined_subroutine, DW_CHILDREN_no, [RANGES, ORIGIN, CALL_FILE, CALL_LINE];
    Block: DW_TAG_lexical_block, DW_CHILDREN_yes, [START, LENGTH];
    BlockWithRanges: DW_TAG_lexical_block, DW_CHILDREN_yes, [RANGES];

    Local: DW_TAG_variable, DW_CHILDREN_no, [NAME, LINE, TYPE, LOCATION];
    MovingLocal: DW_TAG_variable, DW_CHILDREN_no, [NAME, LINE, TYPE, LOCATIONS];
    Captured: DW_TAG_variable, DW_CHILDREN_no, [NAME, LINE, TYPE, CLOSURE_OFFSET, LOCATION];
    MovingCaptured: DW_TAG_variable, DW_CHILDREN_no, [NAME, LINE, TYPE, CLOSURE_OFFSET, LOCATIONS];
    Parameter: DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, LINE, TYPE, IS_RESULT, LOCATION];
    MovingParameter: DW_TAG_formal_parameter, DW_CHILDREN_no, [NAME, LINE, TYPE, IS_RESULT, LOCATIONS];
    Global: DW_TAG_variable, DW_CHILDREN_no, [NAME, TYPE, LOCATION, EXTERNAL];
    Constant: DW_TAG_constant, DW_CHILDREN_no, [NAME, TYPE, (DW_AT_const_value, DW_FORM_sdata)];

    Number: DW_TAG_base_type, DW_CHILDREN_no, [NAME, KIND, DESCRIPTOR, SIZE, (DW_AT_encoding, DW_FORM_data1)];
    Pointer: DW_TAG_pointer_type, DW_CHILDREN_no, [NAME, KIND, DESCRIPTOR, TYPE];
    UnsafePointer: DW_TAG_pointer_type, DW_CHILDREN_no, [NAME, KIND, DESCRIPTOR];
    Array: DW_TAG_array_type, DW_CHILDREN_yes, [NAME, KIND, DESCRIPTOR, SIZE, TYPE];
    ArrayLength: DW_TAG_subrange_type, DW_CHILDREN_no, [(DW_AT_count, DW_FORM_udata)];
    Struct: DW_TAG_structure_type, DW_CHILDREN_yes, [NAME, KIND, DESCRIPTOR, SIZE];
    EmptyStruct: DW_TAG_structure_type, DW_CHILDREN_no, [NAME, KIND, DESCRIPTOR, SIZE];
    Slice: DW_TAG_structure_type, DW_CHILDREN_yes, [NAME, KIND, DESCRIPTOR, SIZE, ELEMENT];
    Field: DW_TAG_member, DW_CHILDREN_no, [NAME, (DW_AT_data_member_location, DW_FORM_udata), TYPE, IS_EMBEDDED];
    Func: DW_TAG_subroutine_type, DW_CHILDREN_yes, [NAME, KIND, DESCRIPTOR, SIZE];
    EmptyFunc: DW_TAG_subroutine_type, DW_CHILDREN_no, [NAME, KIND, DESCRIPTOR, SIZE];
    FuncParameter: DW_TAG_formal_parameter, DW_CHILDREN_no, [TYPE, IS_RESULT];
    Interface: DW_TAG_typedef, DW_CHILDREN_no, [NAME, KIND, DESCRIPTOR, TYPE];
    Map: DW_TAG_typedef, DW_CHILDREN_no, [NAME, KIND, DESCRIPTOR, TYPE, KEY, ELEMENT];
    Chan: DW_TAG_typedef, DW_CHILDREN_no, [NAME, KIND, DESCRIPTOR, TYPE, ELEMENT];
    TypeName: DW_TAG_typedef, DW_CHILDREN_no, [NAME, TYPE];
}

impl Abbreviation {
    pub(crate) fn code(self) -> u8 {
        self as u8 + 1
    }
}

/// The content of `.debug_abbrev`.
pub(crate) fn abbreviations() -> Vec<u8> {
    let mut out = Out::new(Order::Little);
    for (code, (tag, children, attributes)) in (1_u8..).zip(TABLE) {
        out.unsigned(code).unsigned(tag.0).byte(children.0);
        for (attribute, form) in *attributes {
            out.unsigned(attribute.0).unsigned(form.0);
        }
        out.bytes(&[0, 0]);
    }
    out.byte(0).fragment().bytes.to_vec()
}
