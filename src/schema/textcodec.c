/*
 * textcodec.c
 *		A value as text under the pinned settings, and back.
 *
 * Invariant: the shortcuts for common types give what the type's own functions
 * would.  Whatever they do not recognize is left to those, errors included.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "schema/escape.h"
#include "schema/settings.h"
#include "schema/textcodec.h"
#include "schema/valuecodec.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"

#define DATE_LENGTH (sizeof("2000-01-01") - 1)
#define TIMESTAMP_LENGTH (sizeof("2000-01-01 00:00:00") - 1)
#define UTC "+00"

/* The years 1 to 9999, in days from 2000-01-01. */
#define FIRST_DAY (-730119)
#define LAST_DAY 2921939

/* So many digits always fit an int64. */
#define MAX_DIGITS 18

void
hb_text_codec_init(HbTextCodec *codec, Oid type, int32 typmod)
{
	*codec = (HbTextCodec){type, typmod, CurrentMemoryContext};
}

void
hb_text_release(HbTextPin *pin)
{
	if (pin->level > 0)
		hb_settings_unpin(pin->level);
	pin->level = 0;
}

/* Of a type that we do not know, we must assume so. */
static bool
is_sensitive(Oid type, bool output)
{
	switch (type)
	{
		case BOOLOID:
		case BPCHAROID:
		case CIDROID:
		case INETOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case JSONBOID:
		case JSONOID:
		case NUMERICOID:
		case TEXTOID:
		case UUIDOID:
		case VARCHAROID:
			return false;
		case BYTEAOID:
		case FLOAT4OID:
		case FLOAT8OID:
			return output;
		default:
			if (output && type_is_array(type))
				return is_sensitive(getBaseType(get_element_type(type)), true);
			return !type_is_enum(type);
	}
}

static FmgrInfo *
prepare_call(HbTextCodec *codec, bool output, HbTextPin *pin)
{
	if (!OidIsValid(codec->function.fn_oid))
	{
		Oid function;
		bool varlena;

		if (output)
			getTypeOutputInfo(codec->type, &function, &varlena);
		else
			getTypeInputInfo(codec->type, &function, &codec->ioparam);
		codec->sensitive = is_sensitive(codec->type, output);
		fmgr_info_cxt(function, &codec->function, codec->context);
	}
	if (codec->sensitive && pin->level == 0)
		pin->level = hb_settings_pin();
	return &codec->function;
}

/* A separator and then so many digits.  Returns their end. */
static inline char *
put_digits(char *out, char separator, uint32 number, int count)
{
	out[0] = separator;
	for (int i = count; i > 0; i--, number /= 10)
		out[i] = (char) ('0' + number % 10);
	return out + 1 + count;
}

static int
format_date(HbTextCodec *codec, int64 day, char *buffer)
{
	if (day < FIRST_DAY || day > LAST_DAY)
		return 0;
	if (day != codec->day || codec->day_text[0] == '\0')
	{
		int year;
		int month;
		int mday;
		char *end;

		j2date((int) day + POSTGRES_EPOCH_JDATE, &year, &month, &mday);
		end = put_digits(codec->day_text, (char) ('0' + year / 1000), year, 3);
		put_digits(put_digits(end, '-', month, 2), '-', mday, 2);
		codec->day = day;
	}
	memcpy(buffer, codec->day_text, DATE_LENGTH);
	return DATE_LENGTH;
}

static int
format_timestamp(HbTextCodec *codec, Timestamp ts, char *buffer)
{
	int64 day = ts / USECS_PER_DAY - (ts % USECS_PER_DAY < 0);
	char *end = buffer + format_date(codec, day, buffer);
	uint32 seconds;
	uint32 usecs;

	if (end == buffer)
		return 0;
	ts -= day * USECS_PER_DAY;
	seconds = ts / USECS_PER_SEC;
	usecs = ts % USECS_PER_SEC;
	end = put_digits(end, ' ', seconds / SECS_PER_HOUR, 2);
	end = put_digits(end, ':', seconds / SECS_PER_MINUTE % MINS_PER_HOUR, 2);
	end = put_digits(end, ':', seconds % SECS_PER_MINUTE, 2);
	if (usecs > 0)
		for (end = put_digits(end, '.', usecs, MAX_TIMESTAMP_PRECISION); end[-1] == '0';)
			end--;
	if (codec->type == TIMESTAMPTZOID)
		end = put_digits(end, '+', 0, 2);
	return (int) (end - buffer);
}

int
hb_text_format_word(HbTextCodec *codec, Datum value, char *buffer)
{
	switch (codec->type)
	{
		case INT2OID:
			return pg_itoa(DatumGetInt16(value), buffer);
		case INT4OID:
			return pg_ltoa(DatumGetInt32(value), buffer);
		case INT8OID:
			return pg_lltoa(DatumGetInt64(value), buffer);
		case FLOAT4OID:
			return float_to_shortest_decimal_bufn(DatumGetFloat4(value), buffer);
		case FLOAT8OID:
			return double_to_shortest_decimal_bufn(DatumGetFloat8(value), buffer);
		case DATEOID:
			return format_date(codec, DatumGetDateADT(value), buffer);
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return format_timestamp(codec, DatumGetTimestamp(value), buffer);
		default:
			return 0;
	}
}

HbSlice
hb_text_format(HbTextCodec *codec, Datum value, HbTextPin *pin)
{
	const char *text;

	if (hb_text_is_verbatim(codec))
		return hb_varlena_payload(value);
	if (codec->type == BYTEAOID)
		return hb_bytea_text(hb_varlena_payload(value));
	text = OutputFunctionCall(prepare_call(codec, true, pin), value);
	return hb_string_slice(text);
}

/* The number that these digits spell, or -1 if they are not all digits. */
static inline int64
read_digits(const char *digits, uint32 count)
{
	int64 number = 0;

	for (uint32 i = 0; i < count; i++)
	{
		uint8 digit = (uint8) (digits[i] - '0');

		if (digit > 9)
			return -1;
		number = number * 10 + digit;
	}
	return number;
}

static bool
parse_integer(HbSlice text, int64 max, int64 *number)
{
	bool negative = text.len > 0 && text.data[0] == '-';
	uint32 count = text.len - negative;
	int64 magnitude =
		count > 0 && count <= MAX_DIGITS ? read_digits(text.data + negative, count) : -1;

	*number = negative ? -magnitude : magnitude;
	return magnitude >= 0 && magnitude <= max;
}

/* Of DATE_LENGTH bytes. */
static bool
parse_date(const char *text, int64 *days)
{
	int year = (int) read_digits(text, 4);
	int month = (int) read_digits(text + 5, 2);
	int day = (int) read_digits(text + 8, 2);

	if (text[4] != '-' || text[7] != '-' || year < 1 || month < 1 ||
		month > MONTHS_PER_YEAR || day < 1 || day > day_tab[isleap(year)][month - 1])
		return false;
	*days = date2j(year, month, day) - POSTGRES_EPOCH_JDATE;
	return true;
}

/* Nothing, or a period and up to six digits.  -1 for anything else. */
static int64
parse_microseconds(HbSlice text)
{
	static const int scale[] = {0, 100000, 10000, 1000, 100, 10, 1};

	if (text.len == 0)
		return 0;
	if (text.data[0] != '.' || text.len < 2 || text.len > lengthof(scale))
		return -1;
	return read_digits(text.data + 1, text.len - 1) * scale[text.len - 1];
}

static bool
parse_timestamp(HbSlice text, bool zoned, int64 *ts)
{
	const char *time = text.data + DATE_LENGTH;
	uint32 zone = zoned ? strlen(UTC) : 0;
	uint64 hour;
	uint64 minute;
	uint64 second;
	int64 usecs;
	int64 days;

	if (text.len < TIMESTAMP_LENGTH + zone || !parse_date(text.data, &days) ||
		time[0] != ' ' || time[3] != ':' || time[6] != ':' ||
		memcmp(text.data + text.len - zone, UTC, zone) != 0)
		return false;
	hour = read_digits(time + 1, 2);
	minute = read_digits(time + 4, 2);
	second = read_digits(time + 7, 2);
	usecs = parse_microseconds(
		hb_slice(text.data + TIMESTAMP_LENGTH, text.len - TIMESTAMP_LENGTH - zone));
	if (hour >= HOURS_PER_DAY || minute >= MINS_PER_HOUR || second >= SECS_PER_MINUTE ||
		usecs < 0)
		return false;
	*ts = days * USECS_PER_DAY + (int64) hour * USECS_PER_HOUR +
		  (int64) minute * USECS_PER_MINUTE + (int64) second * USECS_PER_SEC + usecs;
	return true;
}

static bool
parse_number(const HbTextCodec *codec, HbSlice text, int64 *number)
{
	switch (codec->type)
	{
		case INT2OID:
			return parse_integer(text, PG_INT16_MAX, number);
		case INT4OID:
			return parse_integer(text, PG_INT32_MAX, number);
		case INT8OID:
			return parse_integer(text, PG_INT64_MAX, number);
		case DATEOID:
			return text.len == DATE_LENGTH && parse_date(text.data, number);
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			/* A lower precision may have to round. */
			return (codec->typmod < 0 || codec->typmod == MAX_TIMESTAMP_PRECISION) &&
				   parse_timestamp(text, codec->type == TIMESTAMPTZOID, number);
		default:
			return false;
	}
}

Datum
hb_text_parse(HbTextCodec *codec, HbSlice text, HbTextPin *pin)
{
	FmgrInfo *input;
	int64 number;

	if (parse_number(codec, text, &number))
		return Int64GetDatum(number);
	if (hb_text_is_verbatim(codec))
		return PointerGetDatum(cstring_to_text_with_len(text.data, (int) text.len));
	input = prepare_call(codec, false, pin);
	return InputFunctionCall(input, (char *) hb_slice_copy(text).data, codec->ioparam,
							 codec->typmod);
}
