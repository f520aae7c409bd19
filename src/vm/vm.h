/* The engine that needs no C compiler: a module becomes bytecode, which calls the kernels. */
#ifndef EDDY_VM_VM_H
#define EDDY_VM_VM_H

#include "ir/ir.h"

typedef struct eddy_vm_program eddy_vm_program;

/* The module must be verified, and its functions lifted. The program lives in its arena and points
   into its nodes, so the module must not change afterwards. Needs no protection. */
eddy_status eddy_vm_compile(eddy_module *module, eddy_vm_program **out_program);

/* Arguments are borrowed; each result holds a reference. A result may view an argument, or a
   constant in the module. A program may run on several threads at once, each with its own run. */
eddy_status eddy_vm_run(const eddy_vm_program *program, eddy_run *run, const eddy_slot *arguments,
                        eddy_slot *results);

/* Appends a listing of the bytecode, for people. Runs under EDDY_PROTECT. */
void eddy_vm_dump(const eddy_vm_program *program, eddy_text *text);

#endif
