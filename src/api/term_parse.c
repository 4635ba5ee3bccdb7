/*
 * term_parse.c
 *		The parser of HBase's filter language.
 *
 *		any    = all {OR all}
 *		all    = single {AND single}
 *		single = SKIP single | WHILE single | "(" any ")" | name "(" arguments ")"
 *
 * Invariant: a term that comes out has the arguments that its kind needs, and
 * the tree is shallow enough for anyone to walk by recursion.
 */
#ifdef FRONTEND
#include "postgres_fe.h"
#else
#include "postgres.h"
#endif

#include "api/term.h"

typedef struct Parser
{
	HbSlice text;
	uint32 pos;
	int depth;
	HbSyntaxError *error;
} Parser;

/*
 * A signature has a letter for each argument: s is a string, n a count, b a
 * boolean, o an operator and c a comparator.  The list may end at a |, and the
 * argument before a * may repeat.
 */
typedef struct Filter
{
	const char *name;
	HbTermKind kind;
	const char *signature;
	const char *usage;
} Filter;

#define COMPARES "operator, 'comparator'"
#define TESTS_COLUMN "'family', 'qualifier', " COMPARES
#define TESTS_ROW TESTS_COLUMN " [, filterIfMissing, latestVersionOnly]"

static const Filter filters[] = {
	{"RowFilter", HB_TERM_ROW, "oc", COMPARES},
	{"PrefixFilter", HB_TERM_PREFIX, "s", "'prefix'"},
	{"InclusiveStopFilter", HB_TERM_INCLUSIVE_STOP, "s", "'row'"},
	{"PageFilter", HB_TERM_PAGE, "n", "rows"},
	{"FamilyFilter", HB_TERM_FAMILY, "oc", COMPARES},
	{"QualifierFilter", HB_TERM_QUALIFIER, "oc", COMPARES},
	{"ColumnPrefixFilter", HB_TERM_COLUMN_PREFIXES, "s", "'prefix'"},
	{"MultipleColumnPrefixFilter", HB_TERM_COLUMN_PREFIXES, "s*", "'prefix', ..."},
	{"ColumnRangeFilter", HB_TERM_COLUMN_RANGE, "sbsb",
	 "'min', inclusive, 'max', inclusive"},
	{"ColumnCountGetFilter", HB_TERM_COLUMN_PAGE, "n", "limit"},
	{"ColumnPaginationFilter", HB_TERM_COLUMN_PAGE, "nn", "limit, offset"},
	{"FirstKeyOnlyFilter", HB_TERM_FIRST_KEY, "", ""},
	{"KeyOnlyFilter", HB_TERM_KEY_ONLY, "|b", "[lengthAsValue]"},
	{"ValueFilter", HB_TERM_VALUE, "oc", COMPARES},
	{"TimestampsFilter", HB_TERM_TIMESTAMPS, "|n*", "timestamp, ..."},
	{"ColumnValueFilter", HB_TERM_COLUMN_VALUE, "ssoc", TESTS_COLUMN},
	{"SingleColumnValueFilter", HB_TERM_SINGLE_VALUE, "ssoc|bb", TESTS_ROW},
	{"SingleColumnValueExcludeFilter", HB_TERM_SINGLE_VALUE_EXCLUDE, "ssoc|bb",
	 TESTS_ROW},
	{"DependentColumnFilter", HB_TERM_DEPENDENT, "ss|b|oc",
	 "'family', 'qualifier' [, dropDependentColumn [, " COMPARES "]]"}};

/* An operator comes before any that it starts with. */
static const struct
{
	const char *symbol;
	int accepts;
} operators[] = {{"<=", HB_LESS | HB_EQUAL},
				 {">=", HB_GREATER | HB_EQUAL},
				 {"!=", HB_LESS | HB_GREATER},
				 {"<", HB_LESS},
				 {">", HB_GREATER},
				 {"=", HB_EQUAL}};

static const char *const comparators[] = {[HB_COMPARE_BINARY] = "binary",
										  [HB_COMPARE_PREFIX] = "binaryprefix",
										  [HB_COMPARE_REGEX] = "regexstring",
										  [HB_COMPARE_SUBSTRING] = "substring"};

static HbTerm *parse_list(Parser *parser, HbTermKind kind);

static bool
fail(Parser *parser, const char *detail)
{
	return hb_syntax_fail(parser->error, parser->pos, detail);
}

static bool
looking_at(const Parser *parser, char c)
{
	return parser->pos < parser->text.len && parser->text.data[parser->pos] == c;
}

/* Each token takes the space after it. */
static void
advance(Parser *parser, uint32 len)
{
	parser->pos += len;
	while (looking_at(parser, ' ') || looking_at(parser, '\t') ||
		   looking_at(parser, '\n') || looking_at(parser, '\r'))
		parser->pos++;
}

static bool
take_symbol(Parser *parser, const char *symbol)
{
	uint32 len = strlen(symbol);

	if (parser->text.len - parser->pos < len ||
		memcmp(parser->text.data + parser->pos, symbol, len) != 0)
		return false;
	advance(parser, len);
	return true;
}

static HbSlice
peek_word(const Parser *parser)
{
	HbSlice word = {parser->text.data + parser->pos, 0};

	while (parser->pos + word.len < parser->text.len &&
		   hb_is_word_char(word.data[word.len]))
		word.len++;
	return word;
}

static bool
take_word(Parser *parser, const char *word)
{
	if (!hb_is_word(peek_word(parser), word))
		return false;
	advance(parser, strlen(word));
	return true;
}

static bool
take_string(Parser *parser, HbSlice *string)
{
	const char *text = parser->text.data;
	uint32 end = parser->pos + 1;
	uint32 len = 0;
	char *bytes;

	if (!looking_at(parser, '\''))
		return false;
	for (;; end += text[end] == '\'' ? 2 : 1)
	{
		if (end == parser->text.len)
			return fail(parser, "this string is never closed.");
		if (text[end] == '\'' && (end + 1 == parser->text.len || text[end + 1] != '\''))
			break;
	}

	bytes = palloc(end - parser->pos);
	for (uint32 i = parser->pos + 1; i < end; i += text[i] == '\'' ? 2 : 1)
		bytes[len++] = text[i];
	bytes[len] = '\0';
	*string = hb_slice(bytes, len);
	advance(parser, end + 1 - parser->pos);
	return true;
}

static bool
take_count(Parser *parser, int64 *count)
{
	HbSlice word = peek_word(parser);

	if (!hb_parse_integer(word, count))
		return false;
	advance(parser, word.len);
	return true;
}

static bool
take_operator(Parser *parser, HbComparison *comparison)
{
	for (size_t i = 0; i < lengthof(operators) && comparison->accepts == 0; i++)
		if (take_symbol(parser, operators[i].symbol))
			comparison->accepts = operators[i].accepts;
	return comparison->accepts != 0;
}

static bool
take_comparator(Parser *parser, HbComparison *comparison)
{
	uint32 start = parser->pos;
	HbSlice string = {0};
	const char *colon;

	if (!take_string(parser, &string))
		return false;
	colon = memchr(string.data, ':', string.len);
	for (size_t i = 0; colon != NULL && i < lengthof(comparators); i++)
	{
		if (!hb_is_word(hb_slice(string.data, colon - string.data), comparators[i]))
			continue;
		comparison->comparator = (HbComparator) i;
		comparison->operand = hb_slice(colon + 1, string.data + string.len - colon - 1);
		return i < HB_COMPARE_REGEX || comparison->accepts == HB_EQUAL ||
			   comparison->accepts == (HB_LESS | HB_GREATER) ||
			   hb_syntax_fail(parser->error, start,
							  "this comparator works only with = and !=.");
	}
	return hb_syntax_fail(parser->error, start,
						  "a comparator starts with binary:, binaryprefix:, regexstring: or substring:.");
}

/* An array is full whenever its length is a power of two. */
static void *
make_room(void *array, int count, size_t size)
{
	if (count == 0)
		return palloc(size);
	return (count & (count - 1)) == 0 ? repalloc(array, 2 * (size_t) count * size) : array;
}

static bool
take_argument(Parser *parser, char type, HbTerm *term)
{
	switch (type)
	{
		case 's':
			term->strings = make_room(term->strings, term->nstrings, sizeof(HbSlice));
			return take_string(parser, &term->strings[term->nstrings++]);
		case 'n':
			term->numbers = make_room(term->numbers, term->nnumbers, sizeof(int64));
			return take_count(parser, &term->numbers[term->nnumbers++]);
		case 'b':
			term->flags[term->nflags] = take_word(parser, "true");
			return term->flags[term->nflags++] || take_word(parser, "false");
		case 'o':
			return take_operator(parser, &term->comparison);
		case 'c':
			return take_comparator(parser, &term->comparison);
		default:
			return false;
	}
}

static bool
take_arguments(Parser *parser, const char *signature, HbTerm *term)
{
	for (bool first = true;; first = false)
	{
		if ((*signature == '\0' || *signature == '|' || *signature == '*') &&
			take_symbol(parser, ")"))
			return true;
		signature += (*signature == '|') - (*signature == '*');
		if ((!first && !take_symbol(parser, ",")) ||
			!take_argument(parser, *signature++, term))
			return false;
	}
}

static HbTerm *
make_term(HbTermKind kind, HbTerm *operands)
{
	HbTerm *term = palloc(sizeof(HbTerm));

	*term = (HbTerm){.kind = kind, .operands = operands};
	return term;
}

static HbTerm *
parse_filter(Parser *parser)
{
	for (const Filter *filter = filters; filter < filters + lengthof(filters); filter++)
	{
		HbTerm *term;

		if (!take_word(parser, filter->name))
			continue;
		term = make_term(filter->kind, NULL);
		if (take_symbol(parser, "(") && take_arguments(parser, filter->signature, term))
			return term;
		fail(parser, psprintf("expected %s(%s).", filter->name, filter->usage));
		return NULL;
	}
	fail(parser, "expected the name of a filter, such as PrefixFilter or ValueFilter.");
	return NULL;
}

static HbTerm *
parse_single(Parser *parser)
{
	bool skip = take_word(parser, "SKIP");
	bool wraps = skip || take_word(parser, "WHILE");
	HbTerm *term;

	if (!wraps && !take_symbol(parser, "("))
		return parse_filter(parser);
	if (++parser->depth > HB_MAX_FILTER_DEPTH)
	{
		hb_syntax_exceed(parser->error, parser->pos,
						 "A filter can be nested " CppAsString2(HB_MAX_FILTER_DEPTH) " deep.");
		return NULL;
	}
	term = wraps ? parse_single(parser) : parse_list(parser, HB_TERM_OR);
	parser->depth--;

	if (term != NULL && wraps)
		return make_term(skip ? HB_TERM_SKIP : HB_TERM_WHILE, term);
	if (term != NULL && take_symbol(parser, ")"))
		return term;
	fail(parser, "expected AND, OR or \")\".");
	return NULL;
}

static HbTerm *
parse_list(Parser *parser, HbTermKind kind)
{
	HbTerm *first = NULL;
	HbTerm **link = &first;

	do
	{
		*link = kind == HB_TERM_OR ? parse_list(parser, HB_TERM_AND) : parse_single(parser);
		if (*link == NULL)
			return NULL;
		link = &(*link)->next;
	} while (take_word(parser, kind == HB_TERM_OR ? "OR" : "AND"));
	return first->next != NULL ? make_term(kind, first) : first;
}

HbTerm *
hb_term_parse(HbSlice text, HbSyntaxError *error)
{
	Parser parser = {text, .error = error};
	HbTerm *term;

	*error = (HbSyntaxError){0};
	if (text.len > HB_MAX_FILTER_BYTES)
	{
		hb_syntax_exceed(error, HB_MAX_FILTER_BYTES,
						 "A filter can have " CppAsString2(HB_MAX_FILTER_BYTES) " bytes.");
		return NULL;
	}
	advance(&parser, 0);
	term = parse_list(&parser, HB_TERM_OR);
	if (term != NULL && parser.pos == text.len)
		return term;
	fail(&parser, "expected AND, OR or the end of the filter.");
	return NULL;
}
