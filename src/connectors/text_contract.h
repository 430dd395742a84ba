/* connectors/text_contract.h: refuses a contract with a type that no text is converted into. */
#pragma once

#include "connectors/connector.h"

/* For a read whose values all come as text. */
void text_contract_check(Diag *diag, const ReadSpec *spec);

/* For a read of files, unless it is known that their format has types. */
void text_contract_check_files(Diag *diag, const ReadSpec *spec, bool is_bucket);
