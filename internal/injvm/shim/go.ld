/* Keeps the Go runtime from starting when the library is loaded. runtime.c starts it. */
SECTIONS {
    .jprof_go_constructor : ALIGN(8) {
        jprof_go_constructor = .;
        KEEP(*go.o(.init_array))
    }
} INSERT BEFORE .init_array;
