/*
 * format.c
 *		The methods of HBase's class Bytes by which the shell can show a cell.
 *
 * Invariant: what comes out is text in the database's encoding.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "schema/escape.h"
#include "shell/shell.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#define BYTES_CLASS "c(org.apache.hadoop.hbase.util.Bytes)."

struct HbFormatter
{
	const char *name;
	HbEscaper write; /* or else, */
	Oid type;		 /* as a value of this type */
};

static const HbFormatter formatters[] = {
	{"toStringBinary", hb_escape_binary},
	{"toString", hb_escape_text},
	{"toHex", hb_escape_hex},
	{"toBoolean", .type = BOOLOID},
	{"toShort", .type = INT2OID},
	{"toInt", .type = INT4OID},
	{"toLong", .type = INT8OID},
	{"toFloat", .type = FLOAT4OID},
	{"toDouble", .type = FLOAT8OID},
	{"toBigDecimal", .type = NUMERICOID}};

const HbFormatter *
hb_formatter_find(HbSlice name)
{
	size_t skip = strlen(BYTES_CLASS);

	if (name.len > skip && memcmp(name.data, BYTES_CLASS, skip) == 0)
		name = hb_slice(name.data + skip, name.len - skip);
	for (size_t i = 0; i < lengthof(formatters); i++)
		if (hb_is_word(name, formatters[i].name))
			return &formatters[i];
	return NULL;
}

/* As Ruby shows it. */
static void
write_value(Oid type, HbSlice bytes, StringInfo out)
{
	Datum value = hb_bytes_to_datum(&(HbBytesCodec){type, -1}, bytes);
	const char *text;
	Oid output;
	bool varlena;

	if (type == BOOLOID)
	{
		appendStringInfoString(out, DatumGetBool(value) ? "true" : "false");
		return;
	}
	getTypeOutputInfo(type, &output, &varlena);
	text = OidOutputFunctionCall(output, value);
	appendStringInfoString(out, text);
	if ((type == FLOAT4OID || type == FLOAT8OID) &&
		text[strspn(text, "-0123456789")] == '\0')
		appendStringInfoString(out, ".0");
}

void
hb_formatter_apply(const HbFormatter *formatter, HbSlice bytes, StringInfo out)
{
	if (formatter == NULL)
		hb_escape_binary(bytes, out);
	else if (formatter->write != NULL)
		formatter->write(bytes, out);
	else
		write_value(formatter->type, bytes, out);
}
