/*
 * attrreader.c
 *		Vectors to datums: the inner loop of every scan.
 *
 * The type is looked at once per call, not per row.  By-reference datums are
 * laid end to end in one buffer that the next call reuses, and a row whose
 * slice is that of the row before, as in a run or a dictionary, shares its
 * datum.  Only objects and the rarer key types allocate per row.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"
#include "schema/keycodec.h"
#include "schema/tuple.h"
#include "utils/memutils.h"

/* The most that a header and alignment add to a datum's bytes. */
#define DATUM_OVERHEAD (VARHDRSZ + MAXIMUM_ALIGNOF)

struct HbAttrReader
{
	const HbSchema *schema;
	int field; /* -1 for a dropped column */
	MemoryContext context;
	MemoryContext scratch; /* for datums that are palloc'd; made when needed */
	char *buffer;
	Size capacity;
};

/* The rows that one call converts. */
typedef struct Rows
{
	const HbVector *vector;
	int first;
	int count;
	Datum *values;
	const bool *isnull;
} Rows;

void
hb_attr_want(const HbSchema *schema, AttrNumber attnum, bool *wanted)
{
	int field = schema->field_of[attnum - 1];

	if (field >= schema->layout.nparts)
		wanted[field - schema->layout.nparts] = true;
	else if (field >= 0 && schema->key[field].exact_column >= 0)
		wanted[schema->key[field].exact_column] = true;
}

HbAttrReader *
hb_attr_reader_create(const HbSchema *schema, AttrNumber attnum, bool *wanted)
{
	HbAttrReader *reader = palloc(sizeof(HbAttrReader));
	int field = schema->field_of[attnum - 1];

	*reader =
		(HbAttrReader){.schema = schema, .field = field, .context = CurrentMemoryContext};
	hb_attr_want(schema, attnum, wanted);
	return reader;
}

Size
hb_attr_reader_memory(const HbAttrReader *reader)
{
	return reader->capacity;
}

/* Absent rows are converted too: any number will do, and it saves a branch. */
static void
read_numbers(const Rows *rows, HbValueKind kind, bool inverted)
{
	const int64 *nums = rows->vector->nums + rows->first;
	int64 mask = inverted ? -1 : 0;
	Datum *values = rows->values;
	int count = rows->count;

	if (kind == HB_VALUE_WORD && !inverted)
		memcpy(values, nums, count * sizeof(Datum));
	else if (kind == HB_VALUE_WORD)
		for (int i = 0; i < count; i++)
			values[i] = hb_number_to_datum(HB_VALUE_WORD, ~nums[i]);
	else if (kind == HB_VALUE_FLOAT8)
		for (int i = 0; i < count; i++)
			values[i] = hb_number_to_datum(HB_VALUE_FLOAT8, nums[i] ^ mask);
	else
		for (int i = 0; i < count; i++)
			values[i] = hb_number_to_datum(HB_VALUE_FLOAT4, nums[i] ^ mask);
}

static inline bool
same_slice(HbSlice a, HbSlice b)
{
	return (a.data == b.data) & (a.len == b.len);
}

/* Equal to no slice of a vector. */
static const HbSlice no_slice = {NULL, PG_UINT32_MAX};

/* A bit for each of up to 64 rows that is not null. */
static inline uint64
value_bits(const bool *isnull, int count)
{
	uint64 nulls = 0;
	int i = 0;

	for (; i + 8 <= count; i += 8)
		nulls |=
			hb_load_word((const char *) isnull + i) * UINT64CONST(0x0102040810204080) >>
			56 << i;
	for (; i < count; i++)
		nulls |= (uint64) isnull[i] << i;
	return ~nulls & hb_low_bits(count);
}

/*
 * List the rows that are not null, and give the others a datum of zero.  Which
 * they are cannot be predicted, so this branches only once for many of them.
 */
static inline int
list_values(const Rows *rows, uint16 *list)
{
	const bool *isnull = rows->isnull;
	int nrows = rows->count;
	int count = 0;

	for (int first = 0; first < nrows; first += 64)
		for (uint64 bits = value_bits(isnull + first, Min(nrows - first, 64)); bits != 0;
			 bits &= bits - 1)
			list[count++] = first + pg_rightmost_one_pos64(bits);
	if (count < nrows)
		memset(rows->values, 0, nrows * sizeof(Datum));
	return count;
}

/* Make the buffer large enough for the listed slices' datums, and return it. */
static pg_attribute_always_inline char *
reserve_buffer(HbAttrReader *reader, const HbSlice *slices, const uint16 *list, int count)
{
	HbSlice previous = no_slice;
	Size needed = 0;

	for (int i = 0; i < count; i++)
	{
		HbSlice slice = slices[list[i]];

		needed += same_slice(slice, previous) ? 0 : slice.len + DATUM_OVERHEAD;
		previous = slice;
	}

	if (needed > reader->capacity)
	{
		if (reader->buffer != NULL)
			pfree(reader->buffer);
		reader->buffer = NULL;
		reader->capacity = 0;
		reader->buffer = MemoryContextAllocHuge(reader->context, needed + needed / 4);
		reader->capacity = needed + needed / 4;
	}
	return reader->buffer;
}

/*
 * Build a datum at or after *next, and move that past it.  A string's bytes are
 * unescaped if they come from a terminated key part.
 */
static pg_attribute_always_inline Datum
build_datum(char **next, HbSlice bytes, HbValueKind kind, const HbKeyPart *terminated)
{
	bool is_short = kind == HB_VALUE_STRING &&
					bytes.len <= VARATT_SHORT_MAX - VARHDRSZ_SHORT;
	char *datum = is_short ? *next : (char *) MAXALIGN(*next);
	Size size = 0;

	if (kind != HB_VALUE_PLAIN)
		size = is_short ? VARHDRSZ_SHORT : VARHDRSZ;

	if (terminated != NULL)
		size += hb_keybytes_unescape(hb_slice(bytes.data, Max(bytes.len, 1) - 1),
									 terminated->terminator, datum + size);
	else
	{
		hb_slice_put(datum + size, bytes);
		size += bytes.len;
	}

	if (is_short)
		SET_VARSIZE_SHORT(datum, size);
	else if (kind != HB_VALUE_PLAIN)
		SET_VARSIZE(datum, size);
	*next = datum + size;
	return PointerGetDatum(datum);
}

/* Inlined, so that each caller gets a loop for its own kind. */
static pg_attribute_always_inline void
read_bytes(HbAttrReader *reader, const Rows *rows, HbValueKind kind,
		   const HbKeyPart *terminated)
{
	const HbSlice *slices = rows->vector->slices + rows->first;
	Datum *values = rows->values;
	uint16 list[HB_BLOCK_ROWS];
	int count = list_values(rows, list);
	char *next = reserve_buffer(reader, slices, list, count);
	HbSlice previous = no_slice;
	Datum datum = 0;

	for (int i = 0; i < count; i++)
	{
		if (!same_slice(slices[list[i]], previous))
		{
			previous = slices[list[i]];
			datum = build_datum(&next, previous, kind, terminated);
		}
		values[list[i]] = datum;
	}
}

/* Free the datums of the last call, and make room for this one's. */
static MemoryContext
switch_to_scratch(HbAttrReader *reader)
{
	if (reader->scratch == NULL)
		reader->scratch = AllocSetContextCreate(reader->context, "hbase_fdw values",
												ALLOCSET_DEFAULT_SIZES);
	MemoryContextReset(reader->scratch);
	return MemoryContextSwitchTo(reader->scratch);
}

static void
read_objects(HbAttrReader *reader, const Rows *rows)
{
	const HbSlice *slices = rows->vector->slices + rows->first;
	MemoryContext caller = switch_to_scratch(reader);

	for (int i = 0; i < rows->count; i++)
		rows->values[i] = rows->isnull[i] ? 0 : hb_wide_decode(slices[i]);
	MemoryContextSwitchTo(caller);
}

static void
read_column(HbAttrReader *reader, const Rows *rows, HbValueKind kind)
{
	if (kind == HB_VALUE_STRING)
		read_bytes(reader, rows, HB_VALUE_STRING, NULL);
	else if (kind == HB_VALUE_VARLENA)
		read_bytes(reader, rows, HB_VALUE_VARLENA, NULL);
	else if (kind == HB_VALUE_PLAIN)
		read_bytes(reader, rows, HB_VALUE_PLAIN, NULL);
	else if (kind == HB_VALUE_OBJECT)
		read_objects(reader, rows);
	else
		read_numbers(rows, kind, false);
}

static HbCell
cell_at(const HbVector *vector, HbType type, int row)
{
	if (type == HB_NUMBER)
		return (HbCell){.num = vector->nums[row]};
	return (HbCell){.bytes = vector->slices[row]};
}

/* Any key part, a value at a time. */
static void
decode_key_part(HbAttrReader *reader, const HbBatch *batch, const Rows *rows)
{
	const HbSchema *schema = reader->schema;
	const HbKeyAttr *attr = &schema->key[reader->field];
	const HbKeyPart *part = &schema->layout.parts[reader->field];
	const HbVector *exact = NULL;
	MemoryContext caller;

	if (attr->exact_column >= 0)
		exact = hb_batch_vector(batch, schema->layout.nparts + attr->exact_column);

	caller = switch_to_scratch(reader);
	for (int i = 0; i < rows->count; i++)
	{
		int row = rows->first + i;
		bool as_given = exact != NULL && (exact->present == NULL || exact->present[row]);
		HbType type = as_given ? schema->layout.columns[attr->exact_column].type :
								 hb_part_type(part);
		HbCell cell = cell_at(as_given ? exact : rows->vector, type, row);

		if (rows->isnull[i])
			rows->values[i] = 0;
		else if (as_given)
			rows->values[i] =
				hb_value_decode(schema->columns[attr->exact_column].codec, &cell);
		else
			rows->values[i] = hb_key_decode(attr, part, &cell);
	}
	MemoryContextSwitchTo(caller);
}

static void
read_key_part(HbAttrReader *reader, const HbBatch *batch, const Rows *rows)
{
	const HbKeyAttr *attr = &reader->schema->key[reader->field];
	const HbKeyPart *part = &reader->schema->layout.parts[reader->field];
	HbKeyKind kind = attr->codec->kind;
	bool direct = !attr->reversed && !attr->nullable;

	if (direct && kind == HB_KEY_NUMBER && attr->exact_column < 0)
		read_numbers(rows, attr->codec->number, attr->descending);
	else if (direct && kind == HB_KEY_STRING && part->shape == HB_PART_TERMINATED)
		read_bytes(reader, rows, HB_VALUE_STRING, part);
	else if (direct && kind == HB_KEY_STRING)
		read_column(reader, rows, HB_VALUE_STRING);
	else if (direct && kind == HB_KEY_UUID && !attr->descending)
		read_column(reader, rows, HB_VALUE_PLAIN);
	else
		decode_key_part(reader, batch, rows);
}

static inline void
negate(const bool *from, int count, bool *to)
{
	uint64 word;
	int i = 0;

	for (; i + (int) sizeof(word) <= count; i += sizeof(word))
	{
		memcpy(&word, from + i, sizeof(word));
		word ^= UINT64CONST(0x0101010101010101);
		memcpy(to + i, &word, sizeof(word));
	}
	for (; i < count; i++)
		to[i] = !from[i];
}

void
hb_attr_read(HbAttrReader *reader, const HbBatch *batch, int first, int count,
			 Datum *values, bool *isnull)
{
	const HbSchema *schema = reader->schema;
	int column = reader->field - schema->layout.nparts;
	Rows rows = {NULL, first, count, values, isnull};
	const bool *present;

	if (reader->field < 0)
	{
		memset(isnull, true, count);
		return;
	}

	rows.vector = hb_batch_vector(batch, reader->field);
	present = rows.vector->present;
	if (column < 0 && schema->key[reader->field].nullable)
		for (int i = 0; i < count; i++)
			isnull[i] = rows.vector->slices[first + i].data[0] != HB_MARK_VALUE;
	else if (present == NULL)
		memset(isnull, false, count);
	else
		negate(present + first, count, isnull);

	if (column >= 0)
		read_column(reader, &rows, schema->columns[column].codec->kind);
	else
		read_key_part(reader, batch, &rows);
}
