// What hand-written functions tell the garbage collector, for use where no Go is installed.
#define PCDATA_UnsafePoint 0
#define PCDATA_StackMapIndex 1
#define FUNCDATA_ArgsPointerMaps 0
#define FUNCDATA_LocalsPointerMaps 1
#define GO_ARGS FUNCDATA $0, go_args_stackmap(SB)
#define NO_LOCAL_POINTERS FUNCDATA $1, no_pointers_stackmap(SB)
#define GO_RESULTS_INITIALIZED PCDATA $1, $1
