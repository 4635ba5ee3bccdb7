/*
 * bytes.c
 *		hbase.to_bytes, hbase.from_bytes and hbase.show.
 */
#include "postgres.h"

#include "schema/bytecodec.h"
#include "schema/escape.h"
#include "schema/valuecodec.h"
#include "utils/builtins.h"

PG_FUNCTION_INFO_V1(hb_sql_to_bytes);
PG_FUNCTION_INFO_V1(hb_sql_from_bytes);
PG_FUNCTION_INFO_V1(hb_sql_show);

/* For the type of an argument, which is the same at each call. */
static const HbBytesCodec *
argument_codec(FmgrInfo *function, int argument)
{
	if (function->fn_extra == NULL)
	{
		HbBytesCodec *codec = MemoryContextAlloc(function->fn_mcxt, sizeof(HbBytesCodec));

		*codec = hb_bytes_codec(get_fn_expr_argtype(function, argument), -1, false);
		function->fn_extra = codec;
	}
	return function->fn_extra;
}

Datum
hb_sql_to_bytes(PG_FUNCTION_ARGS)
{
	return hb_slice_datum(hb_bytes_from_datum(argument_codec(fcinfo->flinfo, 0),
											  PG_GETARG_DATUM(0)));
}

Datum
hb_sql_from_bytes(PG_FUNCTION_ARGS)
{
	const HbBytesCodec *codec = argument_codec(fcinfo->flinfo, 1);

	if (!PG_ARGISNULL(0))
		return hb_bytes_to_datum(codec, hb_varlena_payload(PG_GETARG_DATUM(0)));
	if (OidIsValid(codec->domain))
		domain_check(0, true, codec->domain, NULL, NULL);
	PG_RETURN_NULL();
}

Datum
hb_sql_show(PG_FUNCTION_ARGS)
{
	HbSlice bytes = hb_varlena_payload(PG_GETARG_DATUM(0));

	return hb_slice_datum(hb_string_slice(hb_escaped(bytes, hb_escape_binary)));
}
