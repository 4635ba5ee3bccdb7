/*
 * fuzz_filter.c
 *		Any bytes, read as a filter string, give well-formed terms or an error.
 */
#include "postgres_fe.h"

#include "api/term.h"
#include "context.h"

extern int LLVMFuzzerTestOneInput(const uint8 *data, size_t size);

/* What the evaluator takes for granted. */
static bool
is_complete(const HbTerm *term)
{
	switch (term->kind)
	{
		case HB_TERM_AND:
		case HB_TERM_OR:
			return term->operands != NULL && term->operands->next != NULL;
		case HB_TERM_SKIP:
		case HB_TERM_WHILE:
			return term->operands != NULL && term->operands->next == NULL;
		case HB_TERM_ROW:
		case HB_TERM_FAMILY:
		case HB_TERM_QUALIFIER:
		case HB_TERM_VALUE:
			return term->comparison.accepts != 0 && term->comparison.operand.data != NULL;
		case HB_TERM_PREFIX:
		case HB_TERM_INCLUSIVE_STOP:
		case HB_TERM_COLUMN_PREFIXES:
			return term->nstrings > 0;
		case HB_TERM_PAGE:
		case HB_TERM_COLUMN_PAGE:
			return term->nnumbers > 0 && term->numbers[term->nnumbers - 1] >= 0;
		case HB_TERM_COLUMN_VALUE:
		case HB_TERM_SINGLE_VALUE:
		case HB_TERM_SINGLE_VALUE_EXCLUDE:
			return term->nstrings == 2 && term->comparison.operand.data != NULL;
		case HB_TERM_COLUMN_RANGE:
		case HB_TERM_DEPENDENT:
			return term->nstrings == 2;
		default:
			return true;
	}
}

static void
check_terms(const HbTerm *term, int depth)
{
	for (; term != NULL; term = term->next)
	{
		/* Each pair of parentheses can hold an OR of ANDs. */
		if (depth > 2 * HB_MAX_FILTER_DEPTH + 2 || !is_complete(term))
			abort();
		for (int i = 0; i < term->nstrings; i++)
			if (term->strings[i].data[term->strings[i].len] != '\0')
				abort();
		hb_slice_copy(term->comparison.operand);
		check_terms(term->operands, depth + 1);
	}
}

int
LLVMFuzzerTestOneInput(const uint8 *data, size_t size)
{
	HbSyntaxError error;
	const HbTerm *term;

	context_begin();
	term = hb_term_parse(hb_slice((const char *) data, size), &error);
	if ((term == NULL) != (error.detail != NULL) || error.offset > size)
		abort();
	check_terms(term, 0);
	context_reset();
	return 0;
}
