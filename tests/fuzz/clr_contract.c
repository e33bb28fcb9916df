/* The input is the JSON text of CoreCLR's contract descriptor. */
#include "format/dotnet/clr_contract.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pp_clr_contract contract;

	pp_clr_contract_parse((struct pp_bytes){ data, size }, &contract);
	return 0;
}
