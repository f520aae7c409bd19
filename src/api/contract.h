/* What a module asks of its callers. */
#ifndef EDDY_API_CONTRACT_H
#define EDDY_API_CONTRACT_H

#include "call/call.h"
#include "ir/ir.h"

/* The constant sizes of array parameters become part of the contract. It lives in the module's
   arena, so this needs protection. */
eddy_contract eddy_contract_of(eddy_module *module);

#endif
